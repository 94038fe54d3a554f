import json
import os

import pytest
from jupyter_client.manager import run_kernel

from askdir.agent.testing import calls, says


@pytest.fixture(scope="module")
def kernel(office):
    environment = os.environ | {"ASKDIR_BASE_URL": office.model.url, "ASKDIR_MODEL": "m"}
    with run_kernel(cwd=str(office.root / "notebooks"), env=environment) as client:
        yield client


@pytest.fixture
def run(kernel, office):
    """Run a notebook from an empty namespace, and give the outputs of the cell that holds some code."""

    def run_notebook(name, typed="y"):
        cells = json.loads((office.root / "notebooks" / name).read_text())["cells"]
        assert not any(cell.get("outputs") for cell in cells)
        outputs = {}
        for source in ["%reset -f", *("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")]:
            messages = []
            reply = kernel.execute_interactive(
                source, allow_stdin=True, stdin_hook=lambda _: kernel.input(typed), output_hook=messages.append
            )
            assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
            outputs[source] = [shown for message in messages if (shown := _shown(message["content"]))]
        return lambda code: next(shown for source, shown in outputs.items() if code in source)

    return run_notebook


def _shown(content):
    data = content.get("data", {})
    return data.get("text/html", data.get("text/plain", content.get("text")))


def test_the_tour(run, model):
    model.script(
        says("The limit is 150 EUR per night [1]."),
        says("In Paris the hotel limit is 225 EUR per night.", delay=0.06),
        calls("ticket_status", {"ticket_id": "T-101"}),
        says("T-101 is open. After 5 working days it is escalated to the support lead."),
        calls("close_ticket", {"ticket_id": "T-101"}),
        says("Ticket T-101 is now closed."),
        calls("ticket_status", {"ticket_id": "T-102"}),
        says("T-102 is closed."),
    )
    cell = run("tour.ipynb")
    assert "<table" in cell("ingest(")[-1]
    assert "policies/travel.md" in cell("index.search")[-1]
    assert "[1]</span> policies/travel.md" in cell("hotel limit per night")[-1]
    *drafts, final = cell("And in Paris")
    assert any("In Paris the" in draft and "per night" not in draft for draft in drafts)
    assert ">225</mark>" in final
    assert "policies/support.md" in cell("Is ticket T-101 open")[-1]
    assert 'ticket_id = "T-101"' in "".join(cell("def close_ticket"))
    assert "Ticket T-101 is now closed." in model.requests[5]["messages"][-1]["content"]
    assert "ticket_status {'ticket_id': 'T-102'} ->" in "".join(cell("agent.worker.run"))


def test_tables_and_extraction(run, model):
    def receipt(request):
        known = {"TAXI": (14.5, "travel"), "Gasthaus Anker": (31.5, "meals"), "Fjord Lodge": (119, "hotel")}
        vendor = next(vendor for vendor in known if vendor in request["messages"][-1]["content"])
        amount, category = known[vendor]
        fields = {"amount": amount, "currency": "EUR", "vendor": vendor, "category": category}
        return calls(request["tools"][0]["function"]["name"], fields)

    count = calls("query_tables", {"sql": "SELECT count(*) AS pending FROM expenses WHERE status = 'pending'"})
    model.script(count, says("5 expenses are pending."), receipt, receipt, receipt)
    cell = run("tables.ipynb")
    assert "1322.80" in cell("spent = ")[-1]
    assert "<td> 5 </td>" in cell("How many")[-1]
    assert "amount=14.5" in cell("TAXI")[-1]
    assert "Fjord Lodge" in cell("NOT IN")[-1]
    assert "Anker" not in cell("NOT IN")[-1]


def test_testing_ones_own_tools(run, model):
    assert "denied" in run("testing_tools.ipynb")("call.flagged")[-1]
    assert not model.requests
