"""The one reading of a model's reply, for every role: its text without thinking, and why it ended."""

import copy
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from smolagents import ChatMessage, ChatMessageToolCall, MessageRole

from reflexion_agent.models.chat import Ending, Reply, ending_of, field
from reflexion_agent.models.thinking import (
    Mark,
    Tags,
    after_thinking,
    is_still_thinking,
    json_objects,
    quoted_in_prose,
)
from reflexion_agent.prompts import render

STEP_STOPS = ("Observation:", "Calling tools:")
"""smolagents' agents end the reply of a step at these."""


@dataclass(frozen=True)
class Reading:
    """How the reply to one call is read. This class reads prose; a caller that expects code passes a subclass."""

    prompt: str
    stops: Sequence[str]
    thinking_tags: Tags

    takes_any_reply: ClassVar[bool] = False
    """It makes what it can of whatever comes back, so nothing is held back from the request or asked for again."""

    @property
    def is_step(self) -> bool:
        """Whether an agent will act on the reply, as against a plan, a verdict or a closing answer."""
        return STEP_STOPS[0] in self.stops

    def stops_to_send(self) -> Sequence[str]:
        return self.stops

    def quoting(self, text: str) -> Callable[[Mark], bool]:
        """Tells which of the text's thinking tags are only quoted."""
        in_prose, objects = quoted_in_prose(text, self.prompt, self.thinking_tags), list(json_objects(text))
        return lambda mark: any(mark.start() in span for span in objects) or in_prose(mark)

    def is_unfinished(self, text: str) -> bool:
        """Whether the text breaks off in a way that a stop sequence would explain."""
        return False

    def runs_on(self, text: str) -> bool:
        """Whether the text goes on after it has said its piece, so that it does not matter how it ends."""
        return False

    def mended(self, text: str) -> str:
        """The text with what a server is known to leave off."""
        return text

    def usable(self, text: str, ending: Ending) -> str:
        """What the caller is given of the text."""
        if self.is_step and ending != "complete":
            return f"[{render(f'replies.{ending}')}]"
        return text[: _first_stop(text, self.stops)]

    def read(self, given: ChatMessage) -> Reply:
        text, ending, calls = self.mended(self._said(given)), ending_of(given), given.tool_calls
        if ending in ("refused", "filtered"):
            text = ""
        elif any(map(_breaks_off, calls or ())):
            ending = "cut_off"
        elif ending == "complete" and not (text.strip() or calls):
            ending = "empty"
        elif ending == "cut_off" and self.runs_on(text):
            ending = "complete"
        content = self.usable(text, ending) or (None if given.content is None else "")
        cached = isinstance(given, Reply) and given.cached
        calls = calls if ending == "complete" else None
        return Reply(given.role, content, calls, given.raw, given.token_usage, ending=ending, cached=cached)

    def shows_thinking(self, given: ChatMessage) -> bool:
        apart = (field(given.raw, "choices", 0, "message", name) for name in ("reasoning_content", "reasoning"))
        return any(apart) or self._said(given) != (given.content or "")

    def seems_stopped_early(self, given: ChatMessage, *, hides_thinking: bool) -> bool:
        """Whether a stop sequence may have struck in the thinking, or in the middle of an answer."""
        if ending_of(given) not in ("complete", "empty") or given.tool_calls:
            return False
        text = self.mended(self._said(given))
        return self.is_unfinished(text) if text.strip() else hides_thinking or self.shows_thinking(given)

    def preview(self, text: str) -> str:
        """What may be shown of a reply that is still being written."""
        # smolagents' planner adds up its text as it comes, so nothing could be taken back from it.
        if "<end_plan>" in self.stops or is_still_thinking(text, self.thinking_tags):
            return ""
        text = after_thinking(text, self.thinking_tags)
        held = (size for stop in self.stops for size in range(1, len(stop)) if text.endswith(stop[:size]))
        return text[: min(_first_stop(text, self.stops), len(text) - max(held, default=0))]

    def _said(self, given: ChatMessage) -> str:
        return after_thinking(str(given.content or ""), self.thinking_tags, self.quoting)


def as_reply(reply: object, stops: Sequence[str] = ()) -> ChatMessage:
    """The reply as a message whose content is text or None, and ends before the first of `stops`."""
    if reply is None or isinstance(reply, str):
        reply = ChatMessage(role=MessageRole.ASSISTANT, content=reply)
    if not isinstance(reply, ChatMessage):
        raise TypeError(f"A model must return a ChatMessage, a string or None, not {type(reply).__name__}.")
    # CodeAgent appends to the content of a reply, so a model that reuses its message must not be handed the original.
    tidy = copy.copy(reply)
    if reply.content is not None:
        text = joined(reply.content)
        tidy.content = text[: _first_stop(text, stops)]
    return tidy


def joined(content: object) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError(f"A reply's content must be text, a list of parts or None, not {type(content).__name__}.")
    said = (part for part in content if isinstance(part, str) or part.get("type") not in ("thinking", "reasoning"))
    return "".join(part if isinstance(part, str) else part.get("text") or "" for part in said)


def _breaks_off(call: ChatMessageToolCall) -> bool:
    """Some servers report a call that was cut off as finished, and smolagents would pass the stump as its argument."""
    arguments = call.function.arguments
    if not (isinstance(arguments, str) and arguments.lstrip().startswith("{")):
        return False
    try:
        json.JSONDecoder(strict=False).raw_decode(arguments.lstrip())
    except (ValueError, RecursionError):
        return True
    return False


def _first_stop(text: str, stops: Sequence[str]) -> int:
    return min((text.index(stop) for stop in stops if stop and stop in text), default=len(text))
