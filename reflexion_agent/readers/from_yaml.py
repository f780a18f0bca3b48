"""YAML, with every value kept as the text that was written: `no`, `007` and `12:30` stay what they are."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from reflexion_agent.readers.fields import list_name
from reflexion_agent.readers.record import Record, RecordError, Records, record_of

_STANDARD_TAG = "tag:yaml.org,2002:"
_LIKE_TEXT_AFTER_HASH = re.compile(r"\s+(#[^\s#].*)")


def parse_yaml(text: str, path: Path, known: Sequence[str]) -> Records:
    document = _Document(text, path)
    try:
        roots = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        raise document.syntax_error(error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise RecordError.at(path, line, "YAML does not allow this control character. Remove it.") from None
    notes: list[str] = []
    return Records([record for root in roots for record in document.records(root, known, notes)], notes)


class _Document:
    def __init__(self, text: str, path: Path) -> None:
        self.text = text
        self.path = path
        self._values: dict[yaml.Node, Any] = {}

    def records(self, root: yaml.Node, known: Sequence[str], notes: list[str]) -> Iterator[Record]:
        value = self.value(root)
        if value is None:
            return
        if (name := list_name(value, known, notes)) is not None:
            root = next((item for key, item in root.value if key.value == name), root)
        for node in root.value if isinstance(root, yaml.SequenceNode) else [root]:
            yield record_of(self.value(node), self.path, node.start_mark.line + 1)

    def value(self, node: yaml.Node) -> Any:
        """Built once for each node, however many aliases name it."""
        if not node.tag.startswith(_STANDARD_TAG):
            raise self._error(node, f"YAML reads {node.tag!r} as a tag. Put the whole text in quotes.")
        if node not in self._values:
            if isinstance(node, yaml.MappingNode):
                self._values[node] = self._mapping(node)
            elif isinstance(node, yaml.SequenceNode):
                self._values[node] = [self.value(item) for item in node.value]
            else:
                self._values[node] = self._scalar(node)
        return self._values[node]

    def syntax_error(self, error: yaml.MarkedYAMLError) -> RecordError:
        marks = [mark.line for mark in (error.context_mark, error.problem_mark) if mark] or [0]
        # An unclosed quote or bracket is noticed far from where it opened.
        line = marks[-1] if "block" in (error.context or "") else marks[0]
        nearby = "\n".join(self.text.split("\n")[max(line - 1, 0) : line + 1])
        if "\xa0" in nearby:
            hint = "Replace the no-break space with a plain one."
        elif "\t" in nearby:
            hint = "Indent with spaces, not tabs."
        else:
            hint = "Check the indentation, and put text that has a colon or starts with a symbol in quotes."
        cause = ", ".join(filter(None, (error.context, error.problem)))
        return RecordError.at(self.path, line + 1, f"this is not valid YAML ({cause}). {hint}")

    def _mapping(self, node: yaml.Node) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        fields: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "YAML reads braces as a mapping. Put the whole text in quotes.")
            if key.value in fields:
                raise self._error(key, f"{key.value!r} is given twice. Keep one, or start a new record with '- '.")
            if key.tag == _STANDARD_TAG + "merge":
                inherited = self._merged(item) | inherited
            else:
                fields[key.value] = self.value(item)
        return inherited | fields

    def _merged(self, node: yaml.Node) -> dict[str, Any]:
        value = self.value(node)
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise self._error(node, "'<<' must be given a mapping, or a list of them.")
        return {key: item for source in reversed(sources) for key, item in source.items()}

    def _scalar(self, node: Any) -> str | None:
        lost = node.style is None and _LIKE_TEXT_AFTER_HASH.match(self.text, node.end_mark.index)
        if lost and not lost[0].partition("#")[0].count("\n"):
            raise self._error(
                node, f"YAML would drop {lost[1]!r} as a comment. Put the text in quotes, or a space after the '#'."
            )
        return None if node.tag == _STANDARD_TAG + "null" else str(node.value)

    def _error(self, node: yaml.Node, cause: str) -> RecordError:
        return RecordError.at(self.path, node.start_mark.line + 1, cause)
