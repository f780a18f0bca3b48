"""Letting a judge rule on those items for which it has the evidence, and on no others."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from smolagents import Model

from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.evaluators.judge.asking import ask_twice, reply_of
from reflexion_agent.evaluators.judge.evidence import Evidence, Unseen
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.failures import diagnose
from reflexion_agent.prompts import render

T = TypeVar("T")


def hear(
    model: Model,
    items: Sequence[str],
    evidence: Evidence,
    context: Context,
    rule_on: Callable[[Sequence[str], Evidence], Sequence[T]],
) -> list[T | Unseen]:
    """What `rule_on` says of each item. Evidence that the provider refuses, for its size or kind, is left out."""
    heard = _decidable(model, items, evidence, context) if evidence.unseen else items
    try:
        rulings = dict(zip(heard, rule_on(heard, evidence), strict=True)) if heard else {}
    except ModelError as error:
        was_refused = error.__cause__ and diagnose(error.__cause__).kind in ("context", "request")
        if not was_refused or not (evidence.exhibits or evidence.images):
            raise
        again = hear(model, items, evidence.reduced(), context, rule_on)
        return [Unseen(f"{each} {error}") if isinstance(each, Unseen) else each for each in again]
    return [rulings.get(item, Unseen(evidence.lack)) for item in items]


def _decidable(model: Model, items: Sequence[str], evidence: Evidence, context: Context) -> list[str]:
    """The items that need nothing unseen. The judge says which, once a run, with no answer in sight to sway it."""
    from reflexion_agent.evaluators.judge.reading import read_decidable  # It loads pydantic.

    keys = {item: f"{model.model_id} can do without {sorted(evidence.unseen)}: {item}" for item in items}
    if profile_of(model).takes_decoy_test:  # A small model's word on this cannot be believed.
        return []
    if asked := [item for item, key in keys.items() if key not in context.memo]:
        question = render("judge.needs", task=context.task, unseen=evidence.unseen, items=asked)
        with suppress(Unreadable):
            numbers = ask_twice(partial(reply_of, model, render("judge.needs_system")), question, read_decidable)
            context.memo.update({keys[item]: number in numbers for number, item in enumerate(asked, start=1)})
    return [item for item, key in keys.items() if context.memo.get(key)]
