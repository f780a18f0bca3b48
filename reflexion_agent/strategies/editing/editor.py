"""Turning an attempt that nearly passed into the next: edits are proposed, and the rules choose among them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from smolagents import ChatMessage, Model

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.state import Trial
from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.evaluators.rules import AllOf, Rule
from reflexion_agent.models.chat import message
from reflexion_agent.prompts import render
from reflexion_agent.strategies.editing.distance import distance, gap
from reflexion_agent.strategies.editing.draft import Draft
from reflexion_agent.strategies.editing.replies import lines_of
from reflexion_agent.strategies.editing.rewording import Request, requests_for
from reflexion_agent.strategies.editing.tidying import tidied
from reflexion_agent.strategies.editing.wording import is_prose

MAX_CALLS = 6
MAX_MISSES = 3
"""Replies that bring the draft no closer, after which a trial stops editing."""
MAX_PROPOSALS = 8
"""From one reply."""


class Editor:
    def __init__(self, task: str, evaluators: Iterable[Evaluator]) -> None:
        by_criterion = dict(pair for evaluator in evaluators for pair in _rules_of(evaluator))
        self._task = task
        self._criteria = by_criterion.keys()
        self._rules = [part for rule in by_criterion.values() for part in _parts(rule)]

    def tidy(self, attempt: Attempt) -> Attempt:
        """The attempt, with any edits that need no model."""
        draft = self._draft(attempt)
        if draft and (better := tidied(draft, self._rules)).edits:
            return replace(attempt, answer=better.text, edits=better.edits)
        return attempt

    def repair(self, failed: Trial, model: Model | None, sampling: Mapping[str, Any]) -> Attempt | None:
        """The failed trial's answer, edited. None if a fresh attempt is the better use of a trial."""
        draft = self._draft(failed.attempt)
        if not draft or any(verdict.criterion not in self._criteria for verdict in failed.failures):
            return None
        tidy = tidied(draft, self._rules)
        best = self._reworded(tidy, model, sampling) if model else tidy
        # What code alone achieves can be had again at any time, so it is worth a trial only if it is enough.
        is_enough, was_paid_for = not self._broken(best), best is not tidy
        if best.edits and (is_enough or was_paid_for):
            return replace(failed.attempt, answer=best.text, steps=(), edits=best.edits)
        return None

    def _draft(self, attempt: Attempt) -> Draft | None:
        editable = self._rules and not attempt.rejection and is_prose(attempt.answer)
        return Draft.of(attempt.answer) if editable else None

    def _reworded(self, best: Draft, model: Model, sampling: Mapping[str, Any]) -> Draft:
        misses = 0
        for call in range(MAX_CALLS):
            requests = self._requests(best, calls_left=MAX_CALLS - call)
            if not requests or misses == MAX_MISSES:
                break
            request = requests[misses % len(requests)]
            try:
                reply = _ask(model, request, sampling, call)
            except RunStopped as stop:
                if stop.reason == "interrupted":
                    raise  # The run can be resumed, and this trial with it.
                break  # The edits so far are kept, and the run stops at its next call.
            closest = self._closest(best, request.drafts(lines_of(reply)))
            misses += closest is best
            best = closest
        return best

    def _requests(self, draft: Draft, calls_left: int) -> list[Request]:
        """The list is empty once the draft keeps every rule, or if it is too far from that."""
        plans = [requests_for(draft, rule, self._task) for rule in self._broken(draft)]
        requests = [request for plan in plans for request in plan]
        return requests if all(plans) and len(requests) <= calls_left else []

    def _closest(self, best: Draft, proposals: Iterable[Draft]) -> Draft:
        """Of two that are as close, the one with fewer edits."""
        drafts = (tidied(each, self._rules) for each in islice(proposals, MAX_PROPOSALS))
        candidates = [best, *(draft for draft in drafts if not draft.is_gutted)]
        return min(candidates, key=lambda draft: (distance(draft, self._rules), len(draft.edits)))

    def _broken(self, draft: Draft) -> list[Rule]:
        return [rule for rule in self._rules if gap(draft, rule)]


def _ask(model: Model, request: Request, sampling: Mapping[str, Any], call: int) -> ChatMessage:
    options = dict(sampling)
    if isinstance(options.get("seed"), int):
        options["seed"] += call  # Or a request that is made again would get the same reply.
    if profile_of(model).rambles:
        options["max_tokens"] = request.max_tokens
    messages = [message("system", render("repair.system")), message("user", request.prompt)]
    return model.generate(messages, **options)


def _rules_of(evaluator: Evaluator) -> Iterable[tuple[str, Rule]]:
    """Each with the name that its verdict carries."""
    if isinstance(evaluator, Criteria):
        return evaluator.rules.items()
    return [(evaluator.requirement, evaluator)] if isinstance(evaluator, Rule) else []


def _parts(rule: Rule) -> Iterator[Rule]:
    if isinstance(rule, AllOf):
        yield from (part for each in rule.rules for part in _parts(each))
    else:
        yield rule
