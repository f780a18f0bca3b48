"""What a judge is shown of an answer, and of all that the actor had. Each thing is shown whole or not at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from smolagents import Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import MAX_ANSWER_CHARS, as_text, cut, is_json, is_media, is_partial, quoted
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.prompts import render

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


class Unseen(Exception):
    """The judge cannot be shown what it needs. The message says what, and what to do."""


@dataclass(frozen=True)
class Exhibit:
    source: str
    """What to call it if it is left out."""
    text: str


@dataclass(frozen=True)
class Evidence:
    exhibits: tuple[Exhibit, ...] = ()
    images: tuple[Any, ...] = ()
    unseen: tuple[str, ...] = ()
    """The sources of which something is left out."""

    @property
    def text(self) -> str:
        return "\n".join(exhibit.text for exhibit in self.exhibits)

    @property
    def is_surely_seen(self) -> bool:
        """Whether a doubt can only be about the answer. A model may be sent pictures and yet not see them."""
        return not self.unseen and not self.images

    @property
    def lack(self) -> str:
        return (
            f"This may depend on {cut(' or '.join(self.unseen), 300)}, which the judge cannot be shown whole. "
            "Use a judge_model that can take it, with a larger judge_chars in its profile, or check it with a function."
        )

    def reduced(self) -> "Evidence":
        """Without its pictures or, if it has none, without its text."""
        if self.images:
            return replace(self, images=(), unseen=(*self.unseen, "the pictures"))
        return Evidence(unseen=tuple(dict.fromkeys([*self.unseen, *(each.source for each in self.exhibits)])))


def whole_text(answer: Any) -> str:
    """The answer as text. Raises `Unseen` if that would leave out any of it."""
    text = as_text(answer)
    if is_media(answer):
        problem = "is an image or a sound, and a judge reads only text"
    elif len(text) > MAX_ANSWER_CHARS:
        problem = f"has over {MAX_ANSWER_CHARS:,} characters as text"
    elif not is_json(answer) and (is_partial(text) or _ADDRESS.search(text)):
        problem = "holds something that text does not show whole"
    else:
        return text
    raise Unseen(f"The answer {problem}. Check it with an evaluator function.")


def evidence_for(model: Model, answer: str, context: Context) -> Evidence:
    """As much as the model can take beside the answer. The longest exhibits are the first to be left out."""
    profile = profile_of(model)
    if (room := profile.judge_chars - len(answer)) < 0:
        raise Unseen(
            f"The answer has {len(answer):,} characters, and this judge can be shown {profile.judge_chars:,}. "
            "Use a judge_model with a larger judge_chars in its profile, or check it with a function."
        )
    exhibits = list(_exhibits(context))
    shown = set()
    for index, exhibit in sorted(enumerate(exhibits), key=lambda pair: len(pair[1].text)):
        if len(exhibit.text) < room and not is_partial(exhibit.text):
            room -= len(exhibit.text) + 1
            shown.add(index)
    evidence = Evidence(
        tuple(exhibit for index, exhibit in enumerate(exhibits) if index in shown),
        tuple(context.images),
        tuple(dict.fromkeys(exhibit.source for index, exhibit in enumerate(exhibits) if index not in shown)),
    )
    is_blind = getattr(model, "flatten_messages_as_text", False)
    return evidence.reduced() if evidence.images and is_blind else evidence


def case_for(task: str, answer: str, evidence: Evidence, criteria: str = "") -> str:
    return render("judge.case", task=task, criteria=criteria, answer=answer, evidence=evidence)


def _exhibits(context: Context) -> Iterator[Exhibit]:
    """What stays the same from trial to trial comes first, for the provider's cache."""
    for role, text in context.conversation:
        yield Exhibit("the earlier conversation", quoted(f"{role}: {text}", "earlier-message"))
    for name, value in context.inputs.items():
        # Of a connection or the like, the actor too was shown only the name. Its address differs in each process.
        text = as_text(value) if is_json(value) else _ADDRESS.sub("", as_text(value))
        yield Exhibit(f"the input {name}", quoted(f"{name} = {text}", "input"))
    called_again = {call.name for call in context.tool_calls if not call.error}
    for call in (*(each for each in context.earlier_tool_calls if each.name not in called_again), *context.tool_calls):
        arguments, result = as_text(call.arguments), as_text(call.result)
        text = render("judge.tool_call", name=call.name, arguments=arguments, result=result, error=call.error)
        yield Exhibit(f"the calls of {call.name} and their results", quoted(text, "tool-call"))
    # Calls in a sandbox cannot be watched, and only what they printed is known.
    for result in () if context.tool_calls else filter(None, context.observations):
        yield Exhibit("what the tools returned", quoted(result, "tool-result"))
