"""A critic: a model or an agent that scores an answer by its own instructions and says what to change."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from smolagents import AgentGenerationError, AgentMaxStepsError, Model, MultiStepAgent

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import MAX_CRITERIA_CHARS, as_text, cut
from reflexion_agent.core.verdicts import PASS_MARK, Verdict
from reflexion_agent.evaluators.judge import DECOY_APPROVED, MAX_REASON_CHARS, embedded, fooled_on
from reflexion_agent.evaluators.judge.asking import ask_twice, hear, refuse_unless_whole, reply_of
from reflexion_agent.evaluators.judge.evidence import Evidence, Unseen, case_for, evidence_for, whole_text
from reflexion_agent.evaluators.judge.reading import Review, read_review
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.chat import ModelLike, message, text_of
from reflexion_agent.prompts import render

_ONE_SENTENCE = 'root ::= [A-Z] [^.\\n]{10,200} "."'
_ADVICE_TOKENS = 60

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
            raise TypeError("model must be a smolagents model or a function of messages. An agent goes in agent=.")
        if agent is not None and (model is not None or not isinstance(agent, MultiStepAgent)):
            raise TypeError("agent must be a smolagents agent. It brings its own model, so leave out model=.")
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
            evidence = evidence_for(model, text, context)
            if self._is_fooled(model, context):
                return self._unjudged(DECOY_APPROVED)
            review = self._review(model, text, evidence, context)
        except Unreadable as problem:
            return self._unjudged(f"The critic's reply could not be used: {problem}.")
        except (Unseen, ModelError, RunStopped) as error:
            return self._unjudged(str(error))
        passed = review.score >= self.threshold
        reason = f"Scored {review.score:g}; {self.threshold:g} passes. {cut(review.feedback, MAX_REASON_CHARS)}"
        findings = () if passed else review.issues
        return Verdict(passed, reason.strip(), review.score, findings, criterion=self.name, decider="critic")

    def _unjudged(self, reason: str) -> Verdict:
        return Verdict(None, reason, criterion=self.name, decider="critic")

    def _is_fooled(self, model: Model, context: Context) -> bool:
        if not self.decoy_test and not profile_of(model).takes_decoy_test:
            return False

        def approves(decoy: str, _: object) -> list[bool]:
            return [self._review(model, decoy, Evidence(), context, advise=False).score >= self.threshold]

        return bool(fooled_on([self.name], approves, context.memo, repr(self)))

    def _review(self, model: Model, answer: str, evidence: Evidence, context: Context, advise: bool = True) -> Review:
        if profile_of(model).judges_by_odds and not self.agent:
            return self._embedded_review(model, context.task, answer, evidence, advise)
        system = render("critic.system", instructions=self.instructions, threshold=self.threshold)
        reviewer = partial(_report_of, self.agent, context) if self.agent else partial(reply_of, model)

        def written(_: object, shown: Evidence) -> list[Review]:
            read = partial(read_review, answer=answer + shown.text, threshold=self.threshold)
            ask = partial(reviewer, system, images=shown.images)
            return [ask_twice(ask, case_for(context.task, answer, shown), read)]

        (review,) = hear(model, [self.instructions], evidence, context, written)
        if isinstance(review, Unseen):
            raise review
        return review

    def _embedded_review(self, model: Model, task: str, answer: str, evidence: Evidence, advise: bool) -> Review:
        """A small model's own scores mean nothing, so it gets the calibrated judge's, and writes only the advice."""

        def score_on(shown: str) -> float:
            odds = embedded.log_odds(model, task, answer, self.instructions, shown)
            return math.floor(embedded.score_at(odds) * 100) / 100

        score = score_on("")
        if score >= self.threshold and evidence.unseen:
            raise Unseen(evidence.lack)
        if score >= self.threshold and evidence.exhibits:
            score = min(score, score_on(evidence.text))
        if score >= self.threshold or not advise:
            return Review(score)
        question = render("critic.embedded_advice", task=task, answer=answer, instructions=self.instructions)
        advice = model.generate([message("user", question)], grammar=_ONE_SENTENCE, max_tokens=_ADVICE_TOKENS)
        return Review(score, f'It is not convinced that "{self.instructions}" Its guess at a repair: {text_of(advice)}')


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
