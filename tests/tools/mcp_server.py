"""An MCP server, on standard input and output, with one tool for each kind of result."""

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("kinds", log_level="CRITICAL")
calls = []


@server.tool()
def fail() -> str:
    """Fails."""
    calls.append("fail")
    raise ValueError("The mailbox is full.")


@server.tool(structured_output=False)
def quiet():
    """Gives no content."""
    calls.append("quiet")


@server.tool(structured_output=False)
def three():
    """Gives three items."""
    return ["one", "two", "three"]


@server.tool()
def greet(name: str, greeting: str = "Hello", times: int | None = None) -> str:
    """Has optional arguments."""
    return " ".join([f"{greeting}, {name}"] * (times or 1))


@server.tool(annotations=ToolAnnotations(readOnlyHint=True), structured_output=False)
def count(name: str) -> str:
    """Says how often a tool was called."""
    return str(calls.count(name))


server.run()
