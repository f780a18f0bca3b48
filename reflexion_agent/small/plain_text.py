"""Letting a small model answer in plain text, while its CodeAgent still receives code.

Inside `final_answer("...")` such a model writes badly, and trips over the quotes and backslashes of any source code.
"""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from smolagents import ChatMessage, MessageRole

from reflexion_agent.core.text import python_statements
from reflexion_agent.models.chat import Ending, message, text_of
from reflexion_agent.models.code_reading import CodeReading
from reflexion_agent.models.replies import STEP_STOPS
from reflexion_agent.prompts import render

ANSWER = "Answer:"
REFUSAL, DECLINED = "Nothing", "pass  # No action is needed."
_THOUGHT = "_working"

_COMPACT_OPENING = re.compile(
    r"\AYou are a helpful assistant who can run Python\..*?You see what your code prints\.", re.DOTALL
)
# Asked whether the task wants its working, the model cannot say. To err here only makes the answer longer.
ASKS_FOR_WORKING = re.compile(
    rf"(?i:\b(?:explain|justify|your (?:steps|work|reasoning)|the working|step.by.step))|{ANSWER}|final_answer"
)
# On a line of its own it is a call. Within a sentence it may be a quotation, so only a plain number is taken for one.
_CLOSING_CALL = re.compile(r"(?:^[`*]*(final_answer\(.*\))|\b(final_answer\(-?[\d.]+\)))[\s.`*]*\Z", re.MULTILINE)
_ONE_FENCE = re.compile(r"```[\w+#-]*\n((?:(?!\n```).)*)\n```", re.DOTALL)
_GIVES_TEXT = re.compile(r"""final_answer\(('{3}|"{3}|'|")(.*)\1\)""", re.DOTALL)
_MORE_THAN_TEXT = re.compile(r"""["']\s*[+%]|\+\s*["']|["']\.format|final_answer|\\[^n"']""")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class PlainText:
    """How one step is put to a small model, and its reply is read."""

    tags: tuple[str, str]
    functions: tuple[str, ...] = ()
    """The tools and managed agents that code may call."""
    task: str = ""
    turn: str = ""
    """Stands in for the task's message and all that follow it."""
    calls_in_json: bool = False
    working: str = ""
    """What the model replied to `turn`, if it has now only to conclude."""
    is_working: bool = False
    """Whether it was asked to reason, so that a reply in prose is not yet the answer."""
    may_decline: bool = False
    """Whether it was asked for an action, and may say that none is needed."""

    def prompt(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        opening = render("steering.opening", tags=self.tags)
        reworded = [
            message("system", _COMPACT_OPENING.sub(lambda _: opening, text_of(each)))
            if each.role == MessageRole.SYSTEM
            else each
            for each in messages
        ]
        # A task with images is left as it is, for the model to refuse.
        starts = [index for index, each in enumerate(messages) if each == message("user", self.task)]
        if not (self.turn and starts):
            return reworded
        conclusion = [message("assistant", self.working), message("user", render("steering.concluding_turn"))]
        return [*reworded[: starts[-1]], message("user", self.turn), *(conclusion if self.working else ())]

    def action(self, reply: str) -> str:
        """The reply as a code block: its own code if that does something, else a call that gives it as the answer."""
        if self.may_decline and reply.strip(" .\n") == REFUSAL:
            return self._block(DECLINED)
        if call := self._json_call(reply):
            return self._block(call if call.startswith("final_answer(") else f"print({call})")
        before, tagged, rest = reply.strip().partition(self.tags[0])
        code, _, after = rest.partition(self.tags[1])
        if text := _misquoted_answer(code.strip() if tagged else reply.strip()):
            return self.answer(text)
        if tagged and self._does_something(code.strip()):
            return self._block(code.strip())
        text = _unfenced((code if tagged and not before and not after else reply).strip())
        if self._meant_to_run(text):
            return self._block(text)
        if not (self.is_working or self.working) and ASKS_FOR_WORKING.search(self.task):
            return self.answer(text)
        if (closing := _CLOSING_CALL.search(text)) and python_statements(call := closing[1] or closing[2]):
            return self._block(call)
        return self.thought(text) if self.is_working else self.answer(text.removeprefix(ANSWER).strip())

    def thought(self, working: str) -> str:
        """A step that does nothing, and leaves the working on record."""
        return self._block(f"{_THOUGHT} = {self._literal(working.strip())}") if working.strip() else ""

    def answer(self, text: str) -> str:
        return self._block(f"final_answer({self._literal(text)})") if text else ""

    def _json_call(self, reply: str) -> str:
        """A call as a server writes it that can hold a reply to a JSON schema, but not to a grammar."""
        try:
            data = json.loads(reply)
        except (ValueError, RecursionError):
            return ""
        names = (*self.functions, "final_answer")
        match data:
            case {"name": name, "arguments": dict(arguments)} if self.calls_in_json and name in names:
                return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        return ""

    def _does_something(self, code: str) -> bool:
        """Models also put tags around answers: a name, JSON, a function's source, another language."""
        if self._calls(code, "print"):
            return True
        match python_statements(code):
            case [] | [ast.Expr(ast.Constant() | ast.Name() | ast.Dict() | ast.List() | ast.Tuple())]:
                return False
            case [*_, ast.Expr()]:
                return True
            case statements:
                return not any(isinstance(statement, _DEFINITIONS) for statement in statements)

    def _meant_to_run(self, text: str) -> bool:
        """Models also leave the tags off. A program that calls none of our functions may be the answer itself."""
        return text.startswith("final_answer(") or (self._calls(text) and bool(python_statements(text)))

    def _calls(self, code: str, *others: str) -> bool:
        names = "|".join(re.escape(name) for name in ("final_answer", *self.functions, *others))
        return re.search(rf"(?<![\w.])(?<!def )(?:{names})\(", code) is not None

    def _literal(self, text: str) -> str:
        """A Python string in which CodeAgent finds nothing to cut at or to rewrite."""
        starts = "|".join(
            f"{re.escape(word[0])}(?={re.escape(word[1:])})" for word in (*self.tags, *STEP_STOPS, "final_answer")
        )
        return re.sub(starts, lambda start: f"\\u{ord(start[0]):04x}", repr(text))

    def _block(self, code: str) -> str:
        return f"{self.tags[0]}\n{code}\n{self.tags[1]}"


@dataclass(frozen=True)
class PlainTextReading(CodeReading):
    step: PlainText

    takes_any_reply = True

    @property
    def is_step(self) -> bool:
        return True

    def stops_to_send(self) -> Sequence[str]:
        """CodeAgent's other stop sequences, such as "Observation:", could stand in an answer."""
        opening, closing = self.tags
        return [] if closing in opening else [closing]

    def usable(self, text: str, ending: Ending) -> str:
        if ending != "cut_off":
            return self.step.action(text)
        # Nothing of it may run. Working that goes round in circles can still be concluded. An answer cannot pass.
        return self.step.thought(text) if self.step.is_working else self.step.answer(text.strip())


def working_in(code: str) -> str:
    """The reverse of `PlainText.thought`. Empty for any other step."""
    match python_statements(code):
        case [ast.Assign([ast.Name(name)], ast.Constant(str(working)))] if name == _THOUGHT:
            return working
    return ""


def _misquoted_answer(code: str) -> str:
    """The text in a `final_answer("...")` that its own quotes or line breaks keep from being Python."""
    call = _GIVES_TEXT.fullmatch(code)
    if not call or python_statements(code) or _MORE_THAN_TEXT.search(call[2]):
        return ""
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], call[2]).strip()


def _unfenced(text: str) -> str:
    fenced = _ONE_FENCE.fullmatch(text)
    return fenced[1] if fenced else text
