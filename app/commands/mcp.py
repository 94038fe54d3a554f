"""The command that offers a folder to other agents."""

from typing import Any

import click

from ...storage.errors import needs_extra
from ..memory import return_large_blocks
from ..options import folder_options, open_index


@click.command("mcp")
@folder_options
def mcp_command(**options: Any) -> None:
    """Offer the folder to other agents as an MCP server.

    It speaks on stdin and stdout, and has tools for search, reading and SQL.
    """
    import asyncio

    with needs_extra("mcp", "askdir mcp"):
        from ..mcp_server import serve

    return_large_blocks()
    asyncio.run(serve(open_index(options | {"no_sync": True}), follow=not options["no_sync"]))
