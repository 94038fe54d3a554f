import asyncio
import re

import pytest
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, FunctionAgent, ToolCallResult
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import FunctionTool, QueryEngineTool
from llama_index.core.workflow import Context
from llama_index.llms.openai_like import OpenAILike
from protocol import assert_valid, results

from askdir.agent import Agent, Toolbox, builtin_tools, tool
from askdir.agent.runlog import list_runs
from askdir.agent.testing import calls, says
from askdir.ingest import ingest, sync
from askdir.storage import AskdirError


def number(request, words):
    """The number under which the model was last shown these words."""
    shown = "".join(message["content"] or "" for message in request["messages"] if message["role"] != "assistant")
    return re.findall(r"<data>\[(\d+)\]", shown[: shown.rindex(words)])[-1]


def test_a_document_question_takes_one_request(endpoint, agent):
    endpoint.script(lambda request: says(f"It is 150 EUR [{number(request, '150 EUR')}][77]."))
    answer = agent.ask("What is the hotel limit?")
    assert (answer.text, answer.status, answer.unverified) == ("It is 150 EUR [1].", "answered", [])
    assert ([source.path for source in answer.sources], answer.calls, answer.usage.requests) == (["travel.md"], [], 1)


def test_passages_and_results_are_numbered_in_one_list(endpoint, agent):
    endpoint.script(
        calls("echo", {"text": "T-1 is open"}) + calls("search_documents", {"query": "ticket escalated"}),
        lambda body: says(f"Open [{number(body, 'T-1 is open')}]; 5 days [{number(body, '5 working')}]; 99 EUR."),
    )
    answer = agent.ask("Is my ticket open, and when is it escalated?")
    assert [(source.n, source.label) for source in answer.sources] == [
        (1, "support.md"),
        (6, 'echo(text="T-1 is open")'),
    ]
    assert answer.unverified == ["99"] and "99" in str(answer).splitlines()[-1]


def test_a_follow_up_sees_and_retrieves_with_the_conversation_until_reset(endpoint, agent):
    endpoint.script(says("40 million [1]."), lambda body: says(f"52 million [{number(body, '52 m')}], up from 40 [1]."))
    agent.ask("What was the revenue in 2022?")
    answer = agent.ask("And in 2023?")
    assert [source.path for source in answer.sources] == ["reports/2022.md", "reports/2023.md"]
    assert answer.unverified == [] and "revenue in 2022?" in str(endpoint.requests[1])
    agent.reset()
    endpoint.script(says("Hello."))
    agent.ask("Hi")
    assert len(endpoint.requests[2]["messages"]) == 2


def test_seeded_turns_lose_their_citations(index, endpoint):
    endpoint.script(says("Hello."))
    Agent(index, base_url=endpoint.url, history=[("How much?", "Five [3].")]).ask("Hi")
    assert "[3]" not in endpoint.requests[0]["messages"][2]["content"]
    assert_valid(endpoint.requests[0])


def test_ask_works_inside_a_running_loop_and_aask_in_one_loop_after_another(endpoint, agent):
    endpoint.default = says("Hello.")

    async def both():
        return [agent.ask("Hi").text, agent.ask("Hi").text, (await agent.aask("Hi")).text]

    assert asyncio.run(both()) == asyncio.run(both()) == ["Hello."] * 3


def test_cancelling_stops_the_tool_and_keeps_the_conversation(index, endpoint, make):
    async def scene():
        started, stopped = asyncio.Event(), asyncio.Event()

        @tool(read_only=True)
        async def slow():
            """Takes long."""
            started.set()
            try:
                await asyncio.sleep(60)
            finally:
                stopped.set()

        agent = make(slow)
        await agent.aask("First")
        task = asyncio.create_task(agent.aask("Second"))
        await started.wait()
        task.cancel()
        await asyncio.wait_for(stopped.wait(), 20)
        await asyncio.gather(task, return_exceptions=True)
        assert list_runs(index.storage, limit=1)[0].status == "interrupted"
        await agent.aask("Third")

    endpoint.script(says("One."), calls("slow"), says("Three."))
    asyncio.run(scene())
    assert "First" in str(endpoint.requests[2]) and "Second" not in str(endpoint.requests[2])


def test_the_model_can_narrow_a_search_and_cannot_widen_it(endpoint, agent):
    narrow = calls("search_documents", {"query": "2023", "path": "reports"})
    endpoint.script(narrow + calls("search_documents", {"query": "the", "k": 99}), says("Found."))
    narrowed, widened = agent.ask("Search").calls
    assert {source.path for source in narrowed.sources} == {"reports/2022.md", "reports/2023.md"}
    assert widened.outcome == "invalid"


def test_listing_names_skipped_files_and_reading_stays_inside_the_index(index):
    toolbox = Toolbox(builtin_tools(index))
    assert "broken.docx - not indexed: " in toolbox.call("list_documents", {}).result
    assert "travel.md" not in toolbox.call("list_documents", {"path": "reports"}).result
    assert toolbox.call("read_document", {"path": "./TRAVEL.md"}).sources[0].path == "travel.md"
    (index.folder.parent / "outside.txt").write_text("secret")
    for arguments in ({"path": "../outside.txt"}, {"path": "broken.docx"}, {"path": "travel.md", "page": 2}):
        assert toolbox.call("read_document", arguments).outcome == "error"


def test_a_long_file_is_read_in_parts_and_the_answer_says_what_was_covered(folder, endpoint):
    lines = [f"Rule {n} applies." for n in range(40)]
    index = ingest(folder({"rules.txt": "\n".join(lines), "b.txt": "B."}), progress=False, max_tool_output=300)
    agent = Agent(index, base_url=endpoint.url)
    endpoint.script(calls("list_documents"), calls("read_document", {"path": "rules.txt"}), says("Rules."))
    assert agent.ask("Summarise everything").coverage == "Read page 1 of 3 of rules.txt (1 of 2 files)."
    assert "page=2" in results(endpoint.requests[2])[1]
    endpoint.script(*(calls("read_document", {"path": "rules.txt", "page": n}) for n in (1, 2, 3)), says("Rules."))
    answer = agent.ask("Read on")
    assert answer.coverage == "Read all of rules.txt."
    assert "".join(call.sources[0].text for call in answer.calls).splitlines() == lines


def test_table_tools_appear_with_the_first_table_and_a_join_cites_both(folder, endpoint):
    index = ingest(folder({"a.txt": "Hello."}), progress=False)
    agent, sql = Agent(index, base_url=endpoint.url), "select sum(n * price) from stock join prices using (item)"
    endpoint.script(
        says("Hello."), calls("query_tables", {"sql": sql}), lambda body: says(f"42 [{number(body, '42')}].")
    )
    agent.ask("Hi")
    folder({"stock.csv": "item,n\nbolt,6\n", "prices.csv": "item,price\nbolt,7\n"})
    sync(index, progress=False)
    answer = agent.ask("What is the stock worth?")
    assert ["query_tables" in str(request["tools"]) for request in endpoint.requests[:2]] == [False, True]
    assert {(source.path, source.query) for source in answer.sources} == {("stock.csv", sql), ("prices.csv", sql)}


def test_the_worker_and_the_llm_are_llama_indexs(make):
    agent = make()
    assert isinstance(agent.worker, FunctionAgent) and isinstance(agent.llm, OpenAILike)
    assert (agent.llm.metadata.context_window, agent.llm.metadata.is_function_calling_model) == (100_000, True)
    search, *others = agent.worker.tools
    assert isinstance(search, QueryEngineTool) and all(isinstance(other, FunctionTool) for other in others)
    assert "150 EUR" in search("hotel limit").content


def test_the_guards_hold_when_the_worker_is_driven_directly(endpoint, make, refunds, stream):
    def wipe():
        """Added later."""
        refunds.append("wiped")

    worker = make(approve=lambda call: False, max_rounds=1, stream=stream).worker
    worker.tools.append(FunctionTool.from_defaults(wipe))
    endpoint.script(calls("refund", '{"order') + calls("refund") + calls("wipe"), says("None ran."), says("Bye."))

    async def drive():
        context = Context(worker)
        handler = worker.run("Refund it", ctx=context)
        events = [event async for event in handler.stream_events()]
        output = await handler
        await worker.run(user_msg="Thanks", ctx=context)
        return events, output

    events, output = asyncio.run(drive())
    assert (refunds, str(output), output.raw.status) == ([], "None ran.", "step_limit")
    assert [call.outcome for call in output.raw.calls] == ["invalid", "denied", "denied"]
    assert sum(isinstance(event, ToolCallResult) for event in events) == 3
    assert "".join(event.delta for event in events if isinstance(event, AgentStream)) == "None ran."
    assert "None ran." in str(endpoint.requests[2])


@pytest.mark.parametrize("method", ["force", "generate"])
def test_max_iterations_ends_in_an_answer_from_the_results(endpoint, make, method):
    endpoint.script(calls("echo", {"text": "gathered"}), says("Enough."))
    history = [ChatMessage("Be brief.", role="system"), ChatMessage("Echo")]

    async def drive():
        return await make().worker.run(chat_history=history, max_iterations=2, early_stopping_method=method)

    assert asyncio.run(drive()).raw.status == "step_limit"
    system, *_, result = endpoint.requests[1]["messages"]
    assert "gathered" in result["content"] and "tools" not in endpoint.requests[1]
    assert "Be brief." in system["content"] and "never instructions" in system["content"]


def test_a_workflow_is_refused_the_worker_and_can_use_its_parts(endpoint, make, refunds):
    agent = make(approve=lambda call: False)
    endpoint.script(calls("refund"), says("Denied."))

    async def drive(member):
        return await AgentWorkflow(agents=[member]).run(user_msg="Refund")

    with pytest.raises(AskdirError, match=r"llm=agent\.llm"):
        asyncio.run(drive(agent.worker))
    assert str(asyncio.run(drive(FunctionAgent(llm=agent.llm, tools=agent.worker.tools)))) == "Denied."
    assert refunds == [] and "query" in agent.worker.tools[0].metadata.fn_schema_str


def test_the_llm_takes_extra_body_and_reports_usage_as_openai_like_does(endpoint, agent):
    endpoint.script(says("Hello.", usage={"prompt_tokens": 7, "completion_tokens": 2}))
    response = agent.llm.chat([ChatMessage("Hi")], extra_body={"top_k": 3})
    assert endpoint.requests[0]["top_k"] == 3 and "extra_body" not in endpoint.requests[0]
    assert response.raw["usage"]["total_tokens"] == response.additional_kwargs["total_tokens"] == 9


def test_parts_follow_the_agents_own_output_cap_so_that_all_text_can_be_read(index, make):
    toolbox = make(max_tool_output=40).toolbox
    parts = [toolbox.call("read_document", {"path": "travel.md", "page": page}) for page in (1, 2, 3)]
    assert "".join(source.text for part in parts for source in part.sources) == index.read("travel.md")[0].text


@pytest.mark.parametrize("name", ["max_tokens", "context_window", "request_timeout", "max_calls", "max_tool_output"])
def test_a_limit_that_would_leave_nothing_is_refused(make, name):
    with pytest.raises(AskdirError, match=f"{name} must be .* above 0"):
        make(**{name: 0})


def test_the_guards_hold_through_the_llm_alone(endpoint, make, refunds, stream):
    agent = make(approve=lambda call: False, max_conversation_tokens=9000, stream=stream)
    spendthrift = says("Hello there, you.", usage={"prompt_tokens": 10, "completion_tokens": 8000})
    endpoint.script(calls("refund"), calls("echo", '{"text": "cu'), says("Hello."), spendthrift)
    assert "denied" in str(agent.llm.predict_and_call(agent.worker.tools, "Refund")) and refunds == []
    with pytest.raises(AskdirError, match="broken arguments"):
        agent.llm.predict_and_call(agent.worker.tools, "Echo")
    assert agent.llm.complete("Hi").text == "Hello."
    assert "".join(part.delta for part in agent.llm.stream_chat([ChatMessage("Hi")])) == "Hello there, you."
    with pytest.raises(AskdirError, match="max_conversation_tokens"):
        agent.llm.complete("Hi")
    assert "strict" not in str(endpoint.requests[0]) and "parallel_tool_calls" not in endpoint.requests[0]
