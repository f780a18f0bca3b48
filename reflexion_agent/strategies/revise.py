"""`revise`: reflect, and also show the answer that failed, to be improved."""

from reflexion_agent.core.state import Memory
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.strategies.base import guidance_from
from reflexion_agent.strategies.reflect import Reflect

MAX_REVISED_CHARS = 20_000


class Revise(Reflect):
    def guidance(self, memory: Memory) -> str:
        return guidance_from(memory, answer=previous_answer(memory))


def previous_answer(memory: Memory) -> str:
    previous = memory.previous
    return cut(as_text(previous.answer), MAX_REVISED_CHARS) if previous and previous.answered else ""
