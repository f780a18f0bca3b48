"""Finding the usable words in a model's reply to a request for one sentence or item."""

import re

from smolagents import ChatMessage

from reflexion_agent.evaluators.rules.prose import sentences_in
from reflexion_agent.models.chat import text_of, was_cut_off, without_thinking
from reflexion_agent.strategies.editing.draft import Draft
from reflexion_agent.strategies.editing.wording import LIST_MARKER, is_whole

_CHAT = re.compile(
    r"^(?:sure|certainly|of course|okay|ok|sorry|I apologi[sz]e|as an AI)\b|^(?:thought|here(?:'s| is| are) .*):"
    r"|:$|final_answer|^(?:```|</?code>)"
    r"|\b(?:the|this|your|that) (?:text|sentence|keyword)\b"
    r"|\bI(?:'m sorry| cannot| can't \w+ (?:with|that)| included)\b",
    re.IGNORECASE,
)


def lines_of(reply: ChatMessage) -> list[str]:
    """Without markers or quotation marks around them, and without what is said to us: "Sure!", or a refusal."""
    lines = without_thinking(text_of(reply)).splitlines()
    if lines and was_cut_off(reply):
        lines[-1] = " ".join(filter(is_whole, sentences_in(lines[-1])))
    bare = (Draft.of(LIST_MARKER.sub("", line.strip().lstrip("> "))).body for line in lines)
    return [line for line in bare if line and not _CHAT.search(line)]
