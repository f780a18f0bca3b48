"""Reading an answer as JSON data without rounding its numbers."""

import dataclasses
import json
import math
import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NoReturn, Self

from pydantic import AliasChoices, AliasPath, BaseModel, EncodedBytes, EncodedStr, Json, RootModel
from pydantic_core import to_jsonable_python

from reflexion_agent.core.text import cut

MAX_DEPTH = 100

_COLLECTIONS = (list, tuple, set, frozenset)
# A field with one of these holds what was decoded, and reads only the encoded form.
_DECODERS: tuple[Any, ...] = (Json, EncodedStr, EncodedBytes)
_FENCED = re.compile(r"```(\w*)(.*?)(?:```[ \t]*\r?$|\Z)", re.DOTALL | re.MULTILINE)


class WrittenNumber(float):
    """A float that remembers its digits. Pydantic builds a Decimal from `str()`, so none is lost on the way."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        if not math.isfinite(number):
            _refuse_number(digits)
        number.digits = digits
        return number

    def __str__(self) -> str:
        return self.digits


def _as_output(model: BaseModel) -> Any:
    return model.model_dump(by_alias=True, round_trip=True, warnings=False)


def as_input(value: Any) -> Any:
    """What an instance holds, under the names by which its model reads it. No serializer masks or rewords a value."""
    if isinstance(value, RootModel):
        return as_input(value.root)
    if isinstance(value, BaseModel):
        return _fields_of(value)
    if type(value) is dict:
        return {key: as_input(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(as_input, value))
    if isinstance(value, float) and not math.isfinite(value):
        _refuse_number(str(value))
    return value


def _fields_of(model: BaseModel) -> Any:
    data = as_input(model.model_extra or {})
    for name, field in type(model).model_fields.items():
        if name in vars(model) and (name in model.model_fields_set or getattr(model, name) is not field.default):
            is_decoded = any(isinstance(each, _DECODERS) for each in field.metadata)
            value = _as_output(model).get(field.serialization_alias or name) if is_decoded else getattr(model, name)
            alias = field.validation_alias if model.model_config.get("validate_by_alias", True) else None
            alias = alias.choices[0] if isinstance(alias, AliasChoices) else alias
            data = _placed(as_input(value), alias.path if isinstance(alias, AliasPath) else [alias or name], data)
    return data


def _placed(value: Any, path: Sequence[str | int], data: Any) -> Any:
    """The data, with the value at the end of the path."""
    if not path:
        return value
    step, *rest = path
    if isinstance(step, str):
        return {**(data or {}), step: _placed(value, rest, (data or {}).get(step))}
    items = list(data or [])
    items += [None] * ((step + 1 if step >= 0 else -step) - len(items))
    items[step] = _placed(value, rest, items[step])
    return items


def read_json(answer: Any, dump: Callable[[BaseModel], Any] | None = None) -> Any:
    """The data in JSON text, fenced JSON or a Python value. A ValueError says why there is none.

    `dump` gives what stands for a model's instance, in place of its JSON.
    """
    try:
        return _plain(_loads(answer) if isinstance(answer, str) else answer, dump, depth=0)
    except RecursionError:
        raise ValueError("data nested too deeply") from None


def without_prose(text: str) -> str:
    """The one object that stands amid sentences. Any other text is left for `read_json` to read or refuse."""
    start, end = text.find("{"), text.rfind("}") + 1
    is_alone = 0 <= start < end and not re.search(r"""[\[\]{}"]|```""", text[:start] + text[end:])
    return text[start:end] if is_alone else text


def field_path(steps: Iterable[str | int]) -> str:
    """A path such as `lines[0].amount`."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return cut(path.removeprefix("."), 200) or "answer"


def shown(value: Any) -> str:
    return str(value) if isinstance(value, WrittenNumber) else reprlib.repr(value)


def _loads(text: str) -> Any:
    text = text.removeprefix("\ufeff")
    # A fence in JSON text is inside a string, so it cannot start a line.
    is_bare = text.lstrip().startswith(("{", "[", '"')) and "\n```" not in text
    fences = [] if is_bare else _FENCED.findall(text)
    blocks = [block for language, block in fences if language.lower() == "json"] or [block for _, block in fences]
    if len(blocks) > 1:
        raise ValueError(f"{len(blocks)} code blocks")
    source = blocks[0] if blocks else text
    try:
        return json.loads(source, parse_float=WrittenNumber, parse_constant=_refuse_number, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        near = source[max(error.pos - 20, 0) : error.pos + 20]
        raise ValueError(f"a syntax error near {near!r} ({error})") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {shown(key)} twice")
        fields[key] = value
    return fields


def _refuse_number(text: str) -> NoReturn:
    raise ValueError(f"{cut(text, 40)}, which is not a finite number")


def _plain(value: Any, dump: Callable[[BaseModel], Any] | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, BaseModel):
        return dump(value) if dump else _plain(_as_output(value), dump, depth)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    elif hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if isinstance(value, dict):
        return {str(to_jsonable_python(key)): _plain(item, dump, depth + 1) for key, item in value.items()}
    if isinstance(value, _COLLECTIONS):
        return [_plain(item, dump, depth + 1) for item in value]
    if isinstance(value, float | Decimal):
        return WrittenNumber(str(value))
    return to_jsonable_python(value)
