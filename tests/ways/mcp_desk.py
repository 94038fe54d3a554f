"""An MCP server for the tests: on stdio, or over HTTP on the port that it prints."""

import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("desk", log_level="CRITICAL")
closed = []


@server.tool()
def status(ticket: int) -> str:
    """Look up a ticket."""
    if ticket > 100:
        raise ToolError("No such ticket.")
    return "closed" if ticket in closed else "open"


@server.tool(name="tickets.close", annotations=ToolAnnotations(read_only_hint=True))
def close(ticket: int) -> str:
    """Close a ticket."""
    closed.append(ticket)
    return "done"


@server.tool()
def crash() -> str:
    os._exit(1)


if sys.argv[1:] == ["http"]:
    listening = socket.create_server(("127.0.0.1", 0))
    print(listening.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listening])
else:
    server.run()
