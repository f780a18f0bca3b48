"""Asking a model for a verdict: only where it has the evidence, and once more if its reply cannot be read."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from smolagents import ChatMessage, MessageRole, Model

from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.evaluators.judge.evidence import Evidence, Unseen
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.chat import Ending, Reply, ending_of, message, text_of
from reflexion_agent.models.failures import diagnose
from reflexion_agent.models.reliable import forget_last_reply
from reflexion_agent.models.replies import Reading, as_reply
from reflexion_agent.prompts import render

T = TypeVar("T")

_NOT_WHOLE: dict[Ending, str] = {
    "cut_off": "it was cut off at the model's max_tokens",
    "refused": "the model refused to give one",
    "filtered": "the provider's content filter stopped it",
    "empty": "it was empty",
}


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
    except Unreadable:
        forget_last_reply(model)
        raise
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


def ask_twice(ask: Callable[[str], str], question: str, read: Callable[[str], T]) -> T:
    """Read the reply to `question`. If that fails, ask afresh and say why; a second failure raises `Unreadable`."""
    try:
        return read(ask(question))
    except Unreadable as problem:
        return read(ask(render("judge.again", question=question, problem=problem)))


def reply_of(model: Model, system: str, question: str, images: Sequence[Any] = ()) -> str:
    parts = [{"type": "text", "text": question}, *({"type": "image", "image": image} for image in images)]
    reply = model.generate([message("system", system), ChatMessage(role=MessageRole.USER, content=parts)])
    if not isinstance(reply, Reply):  # Outside a run, nothing has taken out its thinking yet.
        reply = Reading(question, (), profile_of(model).thinking_tags).read(as_reply(reply))
    refuse_unless_whole(reply)
    return text_of(reply)


def refuse_unless_whole(reply: ChatMessage) -> None:
    """Even a readable remnant proves nothing: "Yes" may be the start of "Yes, but"."""
    if (ending := ending_of(reply)) != "complete":
        raise Unreadable(_NOT_WHOLE[ending])
