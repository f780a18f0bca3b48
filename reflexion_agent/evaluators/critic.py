"""A critic: a model or an agent that scores an answer by its own instructions and says what to change."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from smolagents import AgentGenerationError, AgentMaxStepsError, MultiStepAgent

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.text import MAX_CRITERIA_CHARS, as_text, cut
from reflexion_agent.core.verdicts import PASS_MARK, Verdict
from reflexion_agent.evaluators.judge import MAX_REASON_CHARS, judge_for
from reflexion_agent.evaluators.judge.asking import refuse_unless_whole
from reflexion_agent.evaluators.judge.evidence import Unseen, whole_text
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import Review
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.prompts import render
from reflexion_agent.small.odds import NoOdds

# Not attributes, so that agents can still be copied and pickled.
_agent_locks: WeakKeyDictionary[MultiStepAgent, Any] = WeakKeyDictionary()


class Critic:
    """Scores an answer from 0 to 1, and passes it at `threshold`.

    Args:
        instructions: What to look for. For the embedded model, write one statement that a good answer makes true.
        model: Default: the run's judge model.
        agent: A smolagents agent that reviews in place of a model, so that it can use tools.
        decoy_test: First see that it rejects answers that are known to fail. The embedded model is always tested.
    """

    def __init__(
        self,
        instructions: str,
        *,
        model: ModelLike | None = None,
        agent: MultiStepAgent | None = None,
        threshold: float = PASS_MARK,
        name: str = "Critic",
        decoy_test: bool = False,
    ) -> None:
        if not isinstance(instructions, str) or not 0 < len(instructions.strip()) <= MAX_CRITERIA_CHARS:
            raise ValueError(f"instructions must say what to look for, in 1 to {MAX_CRITERIA_CHARS:,} characters.")
        if isinstance(model, MultiStepAgent) or not (model is None or callable(model)):
            raise TypeError("model must be a smolagents model or a function of messages. Pass an agent as agent=.")
        if agent is not None and (model is not None or not isinstance(agent, MultiStepAgent)):
            raise TypeError("agent must be a smolagents agent, and cannot be combined with model=.")
        if not isinstance(threshold, int | float) or not 0 < threshold <= 1:
            raise ValueError(f"threshold must be a number above 0 and at most 1, not {threshold!r}.")
        self.instructions = instructions
        self.model = model
        self.agent = agent
        self.threshold = threshold
        self.name = name
        self.decoy_test = decoy_test

    def __repr__(self) -> str:
        reviewer = self.agent.model if self.agent else self.model
        model_id = getattr(reviewer, "model_id", None) or getattr(reviewer, "__name__", None)
        tools = f", tools={sorted(self.agent.tools)}" if self.agent else ""
        return (
            f"Critic({self.instructions!r}, model={model_id!r}{tools}, threshold={self.threshold}, "
            f"name={self.name!r}, decoy_test={self.decoy_test})"
        )

    @property
    def needs_judge(self) -> bool:
        return self.model is None and self.agent is None

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        try:
            text = whole_text(answer)
            model = context.judge(self.agent.model if self.agent else self.model)
            writer = partial(_report_of, self.agent, context) if self.agent else None
            judge = judge_for(model, context, self.decoy_test, writer)
            review = judge.review(self.instructions, self.threshold, text, repr(self))
        except (Unreadable, NoOdds) as problem:
            review = Review(None, f"The critic's reply could not be used: {problem}.")
        except (Unseen, ModelError, RunStopped) as error:
            review = Review(None, str(error))
        if review.score is None:
            return Verdict(None, review.feedback, criterion=self.name, decider="critic", unsure=review.unsure)
        passed = None if review.unsure else review.score >= self.threshold
        reason = f"Scored {review.score:g}; {self.threshold:g} passes. {cut(review.feedback, MAX_REASON_CHARS)}"
        findings = () if passed else review.issues
        return Verdict(passed, reason.strip(), review.score, findings, self.name, "critic", unsure=review.unsure)


def _report_of(agent: MultiStepAgent, context: Context, system: str, question: str, images: Sequence[Any]) -> str:
    task = render("critic.for_agent", system=system, question=question)
    with _lent_to_the_run(agent, context):
        try:
            result = agent.run(task, images=list(images) or None, return_full_result=True)
        except AgentGenerationError as error:
            if isinstance(error.__cause__, ModelError | RunStopped):
                raise error.__cause__ from error.__cause__.__cause__
            raise ModelError(f"The critic's model failed: {error}") from error
        last_step = next(reversed(agent.memory.steps), None)
    if isinstance(getattr(last_step, "error", None), AgentMaxStepsError):
        raise Unreadable("the agent ran out of steps before it gave a review")
    if getattr(result, "success", True) is False:
        raise Unreadable("the agent's review did not pass the agent's own checks")
    if reply := getattr(last_step, "model_output_message", None):
        refuse_unless_whole(reply)
    return as_text(result.output)


@contextmanager
def _lent_to_the_run(agent: MultiStepAgent, context: Context) -> Iterator[None]:
    """Counts the calls of the agent, and of those it manages, as the judge's. It reviews one answer at a time."""
    with _agent_locks.setdefault(agent, threading.RLock()), ExitStack() as stack:
        for managed in agent.managed_agents.values():
            stack.enter_context(_lent_to_the_run(managed, context))
        stack.callback(setattr, agent, "model", agent.model)
        agent.model = context.judge(agent.model)
        yield
