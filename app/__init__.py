"""Ways in: the command line, the web page and HTTP API, and MCP."""
