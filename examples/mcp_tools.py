"""Use an MCP server's tools. However many trials it takes, a look-up is made once, and so is the booking.

It needs `pip install "smolagents[mcp]" "mcp>=1.21.1,<2"`.
"""

import sys
from pathlib import Path
from tempfile import mkdtemp

from mcp import StdioServerParameters
from smolagents import MCPClient, Model

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.tools import once, reused

TASK = "Find the free time on Friday, and book a table then. Say what you booked."


def main(model: Model, log: Path) -> ReflexionResult:
    def is_booked(answer: object) -> tuple[bool, str]:
        return "booked friday 19:30" in log.read_text(encoding="utf-8").lower(), "Book Friday's free time."

    log.touch()
    server = StdioServerParameters(
        command=sys.executable, args=[str(Path(__file__).with_name("mcp_server.py")), str(log)]
    )
    with MCPClient(server, structured_output=False) as offered:
        named = {tool.name: tool for tool in offered}
        tools = [reused(named["free_time"]), once(named["book"])]
        agent = ReflexionAgent(
            tools, model, success_criteria="At most 8 words.", evaluators=[is_booked], max_trials=3, max_steps=4
        )
        result = agent.run(TASK)
    show_result(result)
    print(f"The server's log:\n{log.read_text(encoding='utf-8')}")
    return result


if __name__ == "__main__":
    main(choose_model(), Path(mkdtemp(prefix="restaurant-"), "log.txt"))
