"""A scripted model, for tests and cost counts. It says nothing about the quality of a real one."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from smolagents import ChatMessage, MessageRole, Model, TokenUsage

from reflexion_agent.models.chat import text_of

__all__ = ["ScriptedModel", "answer", "code", "cut_off"]

Reply = str | ChatMessage | BaseException | None


class ScriptedModel(Model):
    """Gives its replies in order, then repeats the last.

    An exception is raised, and a function is called with the prompt. A token is counted as four characters.
    """

    def __init__(self, *replies: Reply | Callable[[str], Reply], model_id: str = "scripted") -> None:
        if not replies:
            raise ValueError("ScriptedModel needs at least one reply.")
        super().__init__(model_id=model_id)
        self.replies = replies
        self.calls: list[list[ChatMessage]] = []
        self.options: list[dict[str, Any]] = []
        self._lock = threading.Lock()

    @property
    def prompts(self) -> list[str]:
        """The whole text of each call so far."""
        return [_prompt(messages) for messages in self.calls]

    def generate(self, messages: list[ChatMessage], *args: Any, **kwargs: Any) -> ChatMessage:
        with self._lock:
            scripted = self.replies[min(len(self.calls), len(self.replies) - 1)]
            self.calls.append(list(messages))
            self.options.append(kwargs)
        prompt = _prompt(messages)
        reply = scripted(prompt) if callable(scripted) else scripted
        if isinstance(reply, BaseException):
            raise reply
        if not isinstance(reply, ChatMessage):
            reply = ChatMessage(role=MessageRole.ASSISTANT, content=reply)
        usage = reply.token_usage or TokenUsage(len(prompt) // 4, len(text_of(reply)) // 4)
        return replace(reply, token_usage=usage)


def code(source: str) -> str:
    """An actor's reply that runs `source`."""
    return f"<code>\n{source}\n</code>"


def answer(value: object) -> str:
    """An actor's reply that gives `value` as its final answer."""
    return code(f"final_answer({value!r})")


def cut_off(text: str | None) -> ChatMessage:
    """A reply that ended at the token limit."""
    return ChatMessage(role=MessageRole.ASSISTANT, content=text, raw={"choices": [{"finish_reason": "length"}]})


def _prompt(messages: list[ChatMessage]) -> str:
    return "\n\n".join(text_of(each) for each in messages)
