"""Editing a text that nearly passed. Code and a model propose, the rules choose, and a judge has the last word."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from smolagents import ChatMessage, Model

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.seams import Brief
from reflexion_agent.core.state import Trial
from reflexion_agent.evaluators.inspection import rules_in
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.evaluators.rules import AllOf, Rule
from reflexion_agent.models.chat import message
from reflexion_agent.prompts import render
from reflexion_agent.strategies.editing.distance import distance, gap
from reflexion_agent.strategies.editing.draft import Draft
from reflexion_agent.strategies.editing.meaning import verdict_on
from reflexion_agent.strategies.editing.prose import is_prose
from reflexion_agent.strategies.editing.rewording import Request, requests_for
from reflexion_agent.strategies.editing.tidying import tidied

logger = logging.getLogger(__name__)

MAX_CALLS = 6
MAX_MISSES = 3
"""Replies that bring the draft no closer, after which a trial stops editing."""
SENTENCE_TOKENS = 60


class Editor:
    def __init__(self, evaluators: Iterable[Evaluator], *, has_judge: bool, decoy_test: bool) -> None:
        self._rules = {criterion: list(_parts(rules)) for criterion, rules in rules_in(evaluators).items()}
        self._has_judge, self._decoy_test = has_judge, decoy_test

    def propose(self, trial: Trial, model: Model | None, sampling: Mapping[str, Any]) -> Draft | None:
        """The trial's answer, edited to keep the rules. None if a fresh attempt is the better use of a trial."""
        attempt = trial.attempt
        failed = self._rules.keys() if trial.verdicts is None else {each.criterion for each in trial.failures}
        # Calls that are queued with a text may hold it as it was.
        if attempt.queued or attempt.rejection or not failed <= self._rules.keys() or not is_prose(attempt.answer):
            return None
        draft = Draft.of(attempt.answer)
        # A rule that is broken in a verdict that passed was outvoted in a panel.
        rules = [rule for name, each in self._rules.items() for rule in each if name in failed or not gap(draft, rule)]
        draft = tidied(draft, rules)
        if model:
            draft = _reworded(draft, rules, model, sampling)
        return draft if draft.edits and not distance(draft, rules).broken_rules else None

    def confirmed(self, draft: Draft, attempt: Attempt, brief: Brief) -> Attempt | None:
        """The attempt with the draft as its answer, if that is known to mean the same."""
        is_same = draft.is_only_quoted or self._judge_confirms(draft, brief)
        return replace(attempt, answer=draft.text, edits=draft.edits) if is_same else None

    def _judge_confirms(self, draft: Draft, brief: Brief) -> bool:
        if not self._has_judge:
            return False
        verdict = verdict_on(draft, brief.models.judge(brief.trial), decoy_test=self._decoy_test)
        if verdict.passed is None:
            logger.warning("An edit was dropped, with no verdict on whether it keeps the meaning. %s", verdict.reason)
        return verdict.passed is True


def _reworded(best: Draft, rules: Sequence[Rule], model: Model, sampling: Mapping[str, Any]) -> Draft:
    misses = 0
    for call in range(MAX_CALLS):
        plans = [requests_for(best, rule) for rule in rules if gap(best, rule)]
        requests = [request for plan in plans for request in plan]
        if not plans or not all(plans) or len(requests) > MAX_CALLS - call or misses == MAX_MISSES:
            break
        request = requests[misses % len(requests)]
        drafts = (tidied(draft, rules) for draft in request.drafts(_ask(model, request, sampling, call)))
        closer = [draft for draft in drafts if distance(draft, rules) < distance(best, rules)]
        misses += not closer
        best = min(closer, key=lambda draft: (distance(draft, rules), draft.words_changed), default=best)
    return best


def _ask(model: Model, request: Request, sampling: Mapping[str, Any], call: int) -> ChatMessage:
    options = dict(sampling)
    if isinstance(options.get("seed"), int):
        options["seed"] += call  # Or a request that is made again would get the same reply.
    if profile_of(model).rambles:
        options["max_tokens"] = SENTENCE_TOKENS
    messages = [message("system", render("repair.system")), message("user", request.prompt)]
    return model.generate(messages, **options)


def _parts(rules: Iterable[Rule]) -> Iterator[Rule]:
    for rule in rules:
        yield from _parts(rule.rules) if isinstance(rule, AllOf) else [rule]
