"""Asking a model for a verdict, and once more if its reply cannot be read."""

from collections.abc import Callable
from typing import TypeVar

from smolagents import ChatMessage, Model

from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.models.chat import message, text_of, was_cut_off
from reflexion_agent.prompts import render

T = TypeVar("T")


def ask_twice(ask: Callable[[str], str], question: str, read: Callable[[str], T]) -> T:
    """Read the reply to `question`. If that fails, ask afresh and say why; a second failure raises `Unreadable`."""
    try:
        return read(ask(question))
    except Unreadable as problem:
        return read(ask(render("judge.again", question=question, problem=problem)))


def reply_of(model: Model, system: str, question: str) -> str:
    reply = model.generate([message("system", system), message("user", question)])
    refuse_if_cut_off(reply)
    return text_of(reply)


def refuse_if_cut_off(reply: ChatMessage | None) -> None:
    """Even a readable remnant proves nothing: "Yes" may be the start of "Yes, but"."""
    if was_cut_off(reply):
        raise Unreadable("it was cut off at the model's max_tokens")
