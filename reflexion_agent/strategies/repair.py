"""`repair`: edit a text that has nearly passed, and give the findings to a fresh attempt at anything else."""

from reflexion_agent.core.moves import Afresh, Edit, Move
from reflexion_agent.core.state import Progress
from reflexion_agent.strategies.feedback import Feedback


class Repair(Feedback):
    rewords = True

    def move(self, state: Progress) -> Move:
        afresh = Afresh(self.guidance(state.memory))
        return Edit(otherwise=afresh) if state.trials else afresh
