"""A task or a criterion with `{column}` in it, filled from a row. A cell is only ever text, or a number."""

import re
from collections.abc import Callable
from itertools import product

from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.evaluators.rules.prose import with_plain_spaces
from reflexion_agent.readers.record import field_name

Cells = Callable[[str], str]
"""Gives the text of a column's cell."""

_COLUMN = r"""\{(?P<column>[^{}"\n]*[^{}"\s][^{}"\n]*)\}"""
_PLACEHOLDER = re.compile(_COLUMN)
_PLACEHOLDER_OR_ESCAPE = re.compile(rf"\{{\{{|\}}\}}|{_COLUMN}")
_QUOTATION = re.compile(r"""("[^"]*"|“[^“”]*”|«[^«»]*»|`[^`]*`|(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))*['’](?!\w))""")
_MARKS = {('"', '"'): '"“”', ("«", "»"): "«»", ("`", "`"): "`"}
"""Each pair of quotation marks, and the characters that would end its quotation early."""
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
_WHOLE_NUMBER = re.compile(r"([0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)(?:\.00?)?")  # pandas writes 30 as 30.0.
_MOST_LOOSE_COLUMNS = 4


class Template:
    """Braces that hold a double quote, as JSON's do, are left alone. Others are doubled to stand for themselves."""

    def __init__(self, text: str) -> None:
        self.text = text
        # JSON may end in "}}", which is an escape only where the text also has "{{".
        self._pattern = _PLACEHOLDER_OR_ESCAPE if "{{" in text else _PLACEHOLDER
        self.columns = self._columns_in(text)

    def filled(self, cells: Cells) -> str:
        return self._filled(self.text, cells)

    def _columns_in(self, text: str) -> list[str]:
        return list(
            dict.fromkeys(field_name(each["column"]) for each in self._pattern.finditer(text) if each["column"])
        )

    def _filled(self, text: str, cells: Cells) -> str:
        return self._pattern.sub(lambda each: cells(field_name(each["column"])) if each["column"] else each[0][0], text)


class Criterion(Template):
    """One criterion. A cell goes in as a number or inside a quotation, so that its words are never instructions."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._pieces = _QUOTATION.split(text)  # Every second one is a quotation.
        self._is_number = self._reading()

    @property
    def is_only_a_column(self) -> bool:
        return _PLACEHOLDER.fullmatch(self.text) is not None

    def filled(self, cells: Cells) -> str:
        def one_line(column: str) -> str:
            if not (text := " ".join(with_plain_spaces(cells(column)).split())):
                raise ValueError(f"{column!r} is empty, but the criterion {self.text!r} needs it. Fill it in.")
            return text

        def loose(column: str) -> str:
            text, needs_number = one_line(column), self._is_number.get(column)
            if not needs_number:
                return text if needs_number is None and _NUMBER.fullmatch(text) else _quoted(text)
            if number := _WHOLE_NUMBER.fullmatch(text):
                return number[1]
            raise ValueError(f"{column!r} is {text!r:.60}, but the criterion {self.text!r} needs a whole number.")

        return self._joined(one_line, loose)

    def _joined(self, in_quotation: Cells, loose: Cells) -> str:
        def requoted(quotation: str) -> str:
            has_cell = self._columns_in(quotation)
            return _quoted(self._filled(quotation[1:-1], in_quotation)) if has_cell else self._filled(quotation, str)

        pieces = enumerate(self._pieces)
        return "".join(requoted(piece) if place % 2 else self._filled(piece, loose) for place, piece in pieces)

    def _reading(self) -> dict[str, bool]:
        """Whether each column outside a quotation must be a number for code to check the criterion, if code can."""
        loose = self._columns_in(" ".join(self._pieces[::2]))
        for kinds in product((False, True), repeat=len(loose)) if 0 < len(loose) <= _MOST_LOOSE_COLUMNS else ():
            is_number = dict(zip(loose, kinds, strict=True))
            samples = {name: str(n) if is_number[name] else f'"sample {n}"' for n, name in enumerate(loose, 2)}
            if read_rule(self._joined(str, samples.__getitem__)):
                return is_number
        return {}


def _quoted(text: str) -> str:
    for (opening, closing), breakers in _MARKS.items():
        if not any(breaker in text for breaker in breakers):
            return f"{opening}{text}{closing}"
    raise ValueError(f"{text!r:.60} has every kind of quotation mark, so a criterion cannot quote it. Remove one kind.")
