"""Telling a problem, which a small model must work out before it answers, from a task that it can simply do."""

import re

from smolagents import Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.seams import Brief
from reflexion_agent.core.text import cut
from reflexion_agent.models.chat import Options, message, text_of
from reflexion_agent.prompts import render
from reflexion_agent.small import gbnf
from reflexion_agent.small.plain_text import ASKS_FOR_WORKING

PROBLEMS = ("math", "logic")
KINDS = (*PROBLEMS, "code", "query", "data", "fact", "action", "writing")

_TASK_CHARS = 1_000
_REPLY_TOKENS = 8


def needs_working(model: Model, brief: Brief) -> bool:
    """A task that asks to see the working needs no other: there, the working is the answer."""
    if any(map(ASKS_FOR_WORKING.search, (brief.task, *brief.requirements))):
        return False
    question = message("user", render("steering.kind_of_task", task=cut(brief.task, _TASK_CHARS), kinds=KINDS))
    options: Options = {"temperature": 0, "max_tokens": _REPLY_TOKENS}
    if profile_of(model).constraint == "grammar":
        options["grammar"] = gbnf.one_of(KINDS)
    reply = model.generate([question], **options)
    return any(word in PROBLEMS for word in re.findall(r"\w+", text_of(reply).lower()))
