"""`retry`: try again, told nothing of the trials before."""

from reflexion_agent.core.moves import Afresh, Move
from reflexion_agent.core.state import Progress
from reflexion_agent.strategies.base import BaseStrategy


class Retry(BaseStrategy):
    def move(self, state: Progress) -> Move:
        return Afresh(self.guidance(state.memory), shows_tool_calls=False)
