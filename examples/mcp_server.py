"""The restaurant that mcp_tools.py books at: an MCP server on standard input and output."""

import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP

server = FastMCP("restaurant", log_level="WARNING")


def note(line: str) -> None:
    with Path(sys.argv[1]).open("a", encoding="utf-8") as log:
        print(line, file=log)


@server.tool()
def free_time(day: str) -> str:
    """Gives the time at which a table is free on a day."""
    note(f"looked up {day}")
    return "19:30"


@server.tool()
def book(day: str, time: str) -> str:
    """Books a table."""
    note(f"booked {day} {time}")
    return f"Booked for {day} at {time}."


if __name__ == "__main__":
    server.run()
