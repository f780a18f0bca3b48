"""`continue`: mend the answer in the same conversation, with nothing done again."""

from reflexion_agent.core.findings import summarise_findings
from reflexion_agent.core.moves import Afresh, GoOn, Move
from reflexion_agent.core.state import Progress
from reflexion_agent.prompts import render
from reflexion_agent.strategies.base import guidance_from
from reflexion_agent.strategies.feedback import Feedback
from reflexion_agent.strategies.revise import previous_answer


class Continue(Feedback):
    def move(self, state: Progress) -> Move:
        if not state.trials:
            return super().move(state)
        return GoOn(
            render("actor.go_on", findings=summarise_findings(state.trials[-1])),
            otherwise=Afresh(guidance_from(state.memory, answer=previous_answer(state.memory))),
        )
