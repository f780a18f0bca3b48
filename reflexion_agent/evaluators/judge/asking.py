"""Asking a model for a verdict, and once more if its reply cannot be read."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from smolagents import ChatMessage, MessageRole, Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.models.chat import Ending, Reply, ending_of, message, text_of
from reflexion_agent.models.replies import Reading, as_reply
from reflexion_agent.prompts import render

T = TypeVar("T")

_NOT_WHOLE: dict[Ending, str] = {
    "cut_off": "it was cut off at the model's max_tokens",
    "refused": "the model refused to give one",
    "filtered": "the provider's content filter stopped it",
    "empty": "it was empty",
}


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
