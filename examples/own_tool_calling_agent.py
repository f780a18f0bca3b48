"""Put the loop round a smolagents ToolCallingAgent. Its tokens and tool calls are counted with no help."""

import re

from smolagents import Model, ToolCallingAgent, tool

from reflexion_agent import Reflexion, ReflexionResult, choose_model, show_result
from reflexion_agent.tools import read_only

TASK = "How many bells are in stock?"


@tool
def stock(item: str) -> int:
    """Gives how many of an item are in stock.

    Args:
        item: The item, such as bell.
    """
    return {"bell": 12, "pump": 3}.get(item.lower().removesuffix("s"), 0)


def gives_the_stock(answer: object) -> tuple[bool, str]:
    return re.findall(r"\d+", str(answer)) == [str(stock("bell"))], "Look up the stock, and give it in digits."


def main(model: Model) -> ReflexionResult:
    agent = ToolCallingAgent([read_only(stock)], model, max_steps=4)
    result = Reflexion(agent, success_criteria="At most 3 words.", evaluators=[gives_the_stock], max_trials=3).run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
