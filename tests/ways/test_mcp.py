import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from askdir.agent import Agent
from askdir.agent.testing import calls, says
from askdir.ingest import ingest
from askdir.storage import AskdirError, Index, Settings

DESK = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_desk.py"))]}


def test_the_sdks_client_searches_reads_and_queries(office, folder):
    root = folder({"rules.md": "The limit is 50.", "parts.csv": "item,price\nbolt,5\nnut,2\n"})
    start = StdioServerParameters(command=office.command, args=["mcp", str(root)], env=dict(os.environ))

    async def session():
        async with Client(start) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return ("Error: " if result.is_error else "") + result.content[0].text

            tools = (await client.list_tools()).tools
            assert all(tool.annotations.read_only_hint for tool in tools)
            assert "rules.md\nThe limit is 50." in await call("search_documents", query="limit")
            assert "parts (parts.csv, 2 rows)" in await call("list_tables")
            assert "| 7 |" in await call("query_tables", sql="SELECT sum(price) FROM parts")
            (root / "rules.md").write_text("The limit is 60.")
            assert "The limit is 60." in await call("read_document", path="rules.md")
            (root.parent / "outside.txt").write_text("private")
            assert (await call("read_document", path="../outside.txt")).startswith("Error: ")
            assert (await call("query_tables", sql="DROP TABLE parts")).startswith("Error: ")
            assert "Nothing ran" in await call("search_documents", words="limit")

    asyncio.run(session())


@pytest.fixture
def agent_with(office, model):
    def make(config, **options):
        return Agent(ingest(office.folder, mcp_servers={"desk": config}), base_url=model.url, **options)

    return make


def test_a_servers_tools_pass_the_guards_and_its_own_hint_waives_nothing(agent_with, model):
    verdicts, asked = [False, True], []
    agent = agent_with(
        DESK | {"read_only": ["status"]}, approve=lambda call: asked.append(call.name) or verdicts.pop(0)
    )
    look, close = calls("desk_status", {"ticket": 7}), calls("desk_tickets_close", {"ticket": 7})
    model.script(
        calls("desk_status", {"ticket": "x"}) + calls("desk_status", {"ticket": 999}) + close + look, says("No.")
    )
    first = agent.ask("Close ticket 7").calls
    assert [call.outcome for call in first] == ["invalid", "error", "denied", "ok"]
    assert ("No such ticket." in first[1].result, first[3].result) == (True, "open")
    model.script(close + look, says("Done."))
    assert asyncio.run(agent.aask("Please do")).calls[1].result == "closed"
    assert asked == ["desk_tickets_close"] * 2


def test_a_server_that_dies_fails_one_call_and_is_started_again(agent_with, model):
    model.script(calls("desk_crash"), calls("desk_status", {"ticket": 8}), says("It is open."))
    crashed, after = agent_with(DESK | {"read_only": ["status"]}, approve=lambda _: True).ask("Is 8 open?").calls
    assert (crashed.outcome, "The MCP server desk has stopped" in crashed.result) == ("error", True)
    assert after.result == "open"


def test_a_server_over_http(agent_with, model):
    with subprocess.Popen([DESK["command"], *DESK["args"], "http"], stdout=subprocess.PIPE, text=True) as desk:
        try:
            agent = agent_with({"url": f"http://127.0.0.1:{int(desk.stdout.readline())}/mcp", "read_only": True})
            assert agent.toolbox.call("desk_status", {"ticket": 7}).result == "open"
        finally:
            desk.kill()
    assert "The MCP server desk" in agent.toolbox.call("desk_status", {"ticket": 7}).result


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"command": "/no/such/program"}, r"desk is not available: .*No such file.*\[mcp_servers.desk\]"),
        ({"command": "sleep", "args": ["5"], "timeout": 0.2}, "no answer in 0.2 seconds"),
        ({"url": "CLOSED"}, "desk is not available"),
        ({}, "either a command or a url"),
        ({"command": "x", "readonly": True}, "mcp_servers.desk.readonly is wrong"),
        ({"command": "x", "read_only": "yes"}, "mcp_servers.desk.read_only is wrong"),
    ],
)
def test_a_dead_or_misconfigured_server_is_named(office, config, expected):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = config | ({"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"} if "url" in config else {})
        with pytest.raises(AskdirError, match=expected):
            Agent(Index(office.folder, settings=Settings(mcp_servers={"desk": config})))


def test_the_command_line_gives_a_dead_servers_last_words_in_one_line(askdir, office, tmp_path):
    # The server must not be found in the working directory, which may be a downloaded folder.
    (tmp_path / "desk_server.py").write_text("raise SystemExit('ran from the working directory')")
    config = tmp_path / "config.toml"
    config.write_text(f'[mcp_servers.desk]\ncommand = {json.dumps(sys.executable)}\nargs = ["-m", "desk_server"]\n')
    done = askdir("ask", office.folder, "Hello?", "--config", config, *office.options, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No module named desk_server. Mend or remove [mcp_servers.desk]" in done.stderr
