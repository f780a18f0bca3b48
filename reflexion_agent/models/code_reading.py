"""Reading a CodeAgent's replies as Python does, so that a string may hold tags, fences and stop words."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from smolagents import CodeAgent, MultiStepAgent

from reflexion_agent.core.text import python_statements
from reflexion_agent.models.chat import Ending, is_embedded
from reflexion_agent.models.replies import STEP_STOPS, Reading
from reflexion_agent.models.route import Call
from reflexion_agent.models.thinking import Mark, json_objects

CodeTags = tuple[str, str]
"""Regular expressions, as they are to smolagents."""

_FENCE: CodeTags = ("```(?:python|py)", "```")
_STRING = "|".join(
    [rf"{quote}{{3}}(?:\\.|[^\\])*?(?:{quote}{{3}}|\\?\Z)" for quote in "'\""]
    + [rf"{quote}(?:\\.|[^\\\n{quote}])*+{quote}" for quote in "'\""]
)


@dataclass(frozen=True)
class Block:
    tags: CodeTags
    start: int
    code_start: int
    code_end: int
    end: int
    code: str
    is_python: bool

    @property
    def is_closed(self) -> bool:
        return self.code_end < self.end


@dataclass(frozen=True)
class CodeReading(Reading):
    tags: CodeTags
    is_slow: bool
    """The model writes too slowly to be let run on past its code."""

    def stops_to_send(self) -> Sequence[str]:
        """A stop word or closing tag alone could stand in an answer or in thinking. Together they seldom do."""
        closing = self.tags[1]
        if not self.is_step or (self.is_slow and closing in self.stops):
            return self.stops
        return [closing + gap + word for word in STEP_STOPS for gap in ("\n", "\n\n")]

    def quoting(self, text: str) -> Callable[[Mark], bool]:
        in_prose = super().quoting(text)
        spans = [range(block.start, block.end) for block in blocks_in(text, self.tags) if block.is_python]
        spans += json_objects(text)
        # In a step, prose before the code is no loss, and code before a closing tag must not be run.
        return lambda mark: any(mark.start() in span for span in spans) or (not self.is_step and in_prose(mark))

    def is_unfinished(self, text: str) -> bool:
        action = self._action(text) if self.is_step and not _is_structured(text) else []
        return any(not (block.is_python or block.is_closed) for block in action)

    def runs_on(self, text: str) -> bool:
        # Only if it opens as a step does. Other text may be thinking whose closing tag was never reached.
        is_step = self.is_step and re.match(rf"\s*(?:Thought:|{self.tags[0]})", text)
        action = self._action(text) if is_step else []
        is_whole = action and all(block.is_python and block.is_closed for block in action)
        return bool(is_whole and text[action[-1].end :].strip())

    def mended(self, text: str) -> str:
        """A server that stops at the closing tag may leave the first tokens of that tag in the text."""
        for block in blocks_in(text, self.tags):
            closing, said = block.tags[1], text.rstrip()
            if not (block.is_closed or block.is_python):
                for stump in (closing[:size] for size in range(len(closing) - 1, 0, -1)):
                    if said.endswith(stump) and python_statements(_encodable(block.code.removesuffix(stump))):
                        return said.removesuffix(stump) + closing
        return text

    def usable(self, text: str, ending: Ending) -> str:
        if not self.is_step or ending != "complete":
            return super().usable(text, ending)
        if _is_structured(text):
            return self._structured(text)
        action = self._action(text)
        if not action or not all(block.is_python for block in action):
            return text[: action[-1].end] if action else super().usable(text, ending)
        text = text[: action[-1].end]
        for block in reversed(action):
            if (code := _shielded(block.code, {*self.tags, *block.tags})) != block.code:
                text = f"{text[: block.code_start]}\n{code}\n{text[block.code_end :]}"
        return text

    def _action(self, text: str) -> list[Block]:
        """The blocks that would have been written, had the stop sequences applied only outside them."""
        blocks = list(blocks_in(text, self.tags))
        action: list[Block] = []
        for block in [block for block in blocks if block.tags == self.tags] or blocks:
            if action and any(stop in text[action[-1].code_end : block.start] for stop in self.stops):
                break
            action.append(block)
            if not block.is_python:
                break
        return action

    def _structured(self, text: str) -> str:
        step = json.loads(text, strict=False)
        code = _shielded(step["code"], set(self.tags)) if python_statements(step["code"]) else step["code"]
        return text if code == step["code"] else json.dumps(step | {"code": code})


def read_as_its_own(agent: MultiStepAgent, call: Call) -> Call:
    """The call, with its reply to be read as code if the agent writes code."""
    if not isinstance(agent, CodeAgent):
        return call
    reading = CodeReading(**vars(call.reading), tags=agent.code_block_tags, is_slow=is_embedded(agent.model))
    return replace(call, reading=reading)


def blocks_in(text: str, tags: CodeTags) -> Iterator[Block]:
    """The code between `tags`, or in a Python fence. A closing tag in a string or in mid-comment closes nothing."""
    openings, position = re.compile(f"(?P<own>{tags[0]})|{_FENCE[0]}"), 0
    while opening := openings.search(text, position):
        kind = tags if opening["own"] else _FENCE
        pieces = rf"(?P<closing>{kind[1]})|{_STRING}|#(?:(?!(?:{kind[1]})[ \t]*$)[^\n])*+"
        found = re.compile(pieces, re.DOTALL | re.MULTILINE).finditer(text, opening.end())
        code_end, end = next((piece.span() for piece in found if piece["closing"]), (len(text), len(text)))
        code = text[opening.end() : code_end].strip()
        is_python = bool(python_statements(_encodable(code)))
        yield Block(kind, opening.start(), opening.end(), code_end, end, code, is_python)
        position = end if is_python else opening.end()


def _shielded(code: str, tags: set[str]) -> str:
    """The same program, with nothing in its strings that smolagents would cut at or rewrite."""
    code = _encodable(code)
    if not re.search("|".join([*tags, r"final_answer\s*="]), code):
        return code
    hazard = re.compile(f"(?={'|'.join([*tags, 'final_answer'])})[^\n]")

    def escape(string: re.Match[str]) -> str:
        return hazard.sub(lambda first: _escaped(first[0]), string[0])

    # Unparsed, it has no comments and no raw strings, so an escape means the same wherever it stands.
    with suppress(ValueError, RecursionError):
        shielded = re.sub(_STRING, escape, ast.unparse(ast.Module(python_statements(code), [])), flags=re.DOTALL)
        return shielded if python_statements(shielded) else code
    return code


def _escaped(character: str) -> str:
    return f"\\x{ord(character):02x}" if character.isascii() else character.encode("unicode_escape").decode()


def _encodable(code: str) -> str:
    """Python reads half a surrogate pair only as an escape."""
    return code.encode(errors="backslashreplace").decode()


def _is_structured(text: str) -> bool:
    """Whether it is a step in the JSON of `use_structured_outputs_internally`."""
    with suppress(ValueError, RecursionError):
        step = json.loads(text, strict=False)
        return isinstance(step, dict) and isinstance(step.get("code"), str)
    return False
