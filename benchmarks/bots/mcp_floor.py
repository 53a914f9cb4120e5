"""An MCP server whose one tool does nothing."""

from mcp.server import MCPServer

server = MCPServer("floor", log_level="WARNING")


@server.tool()
def status() -> dict[str, str]:
    return {}


if __name__ == "__main__":
    server.run()
