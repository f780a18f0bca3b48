"""Checking data against a JSON Schema, offline. Imported on first use, since jsonschema is slow to load."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.json_data import field_path, shown

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_FORMATS = FormatChecker()


class JsonSchema:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        try:
            self.text = json.dumps(dict(schema), ensure_ascii=False)
            contents = json.loads(self.text)
            dialect = validators.validator_for(contents, default=Draft202012Validator)
            dialect.check_schema(contents)
        except (SchemaError, TypeError) as error:
            raise ValueError(f"This is not a valid JSON Schema: {getattr(error, 'message', error)}") from None
        if contents and not contents.keys() & dialect.VALIDATORS.keys():
            raise ValueError('This JSON Schema would accept anything. Describe its fields under "properties".')

        if contents.keys() & {"properties", "required"}:
            contents.setdefault("type", "object")  # By the standard alone, 42 and null have every required field.

        # jsonschema's own registry downloads references; an empty one cannot.
        registry: Registry[Any] = Registry()
        root = Resource.from_contents(contents, default_specification=DRAFT202012)
        _check_references(root, registry.resolver_with_root(root))
        contents.pop("$schema", None)  # Or a reference to the root would bring the stock multipleOf back.
        exact = validators.extend(dialect, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
        self._validator = exact(contents, registry=registry, format_checker=_FORMATS)

    def parse(self, data: Any) -> tuple[Any, list[Finding]]:
        findings = (finding for error in self._validator.iter_errors(data) for finding in _findings(error))
        return data, list(dict.fromkeys(findings))


def _check_references(resource: Resource[Any], resolver: Any) -> None:
    keywords = resource.contents if isinstance(resource.contents, dict) else {}
    for reference in (keywords[key] for key in ("$ref", "$dynamicRef") if key in keywords):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise ValueError(
                f'The reference {reference!r} is not in the schema, and none is ever fetched. Put it under "$defs".'
            ) from None
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part))


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[ValidationError]:
    """In decimal arithmetic: as floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and _exact(value) % _exact(step):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _exact(number: float) -> Fraction:
    # A number too small for a float counts as zero, so that 1e-999999999 is never spelled out.
    return Fraction(Decimal(str(number))) if number else Fraction()


def _findings(error: Any) -> list[Finding]:
    # Of an optional field's two alternatives, the fault is in the one that is not null.
    nearest = [each for each in error.context if not (each.validator == "type" and not each.relative_path)]
    if len({each.relative_schema_path[0] for each in nearest}) == 1:
        return [finding for each in nearest for finding in _findings(each)]
    path = list(error.absolute_path)
    if error.validator == "required" and isinstance(error.validator_value, list):
        missing = [name for name in error.validator_value if name not in error.instance]
        return [Finding(field_path([*path, name]), "a value", "none", "Add this field.") for name in missing]
    expected = cut(f"{error.validator or 'allowed'} {json.dumps(error.validator_value, ensure_ascii=False)}", 200)
    return [Finding(field_path(path), expected, shown(error.instance), f"Correct this: {cut(error.message, 200)}.")]


# jsonschema lets these three formats through unchecked unless further packages happen to be installed.
@_FORMATS.checks("date-time", raises=ValueError)
def _is_timestamp(value: object) -> bool:
    if not isinstance(value, str):
        return True
    return bool(_TIMESTAMP.fullmatch(value.upper()) and datetime.fromisoformat(value.upper()))


@_FORMATS.checks("time", raises=ValueError)
def _is_time(value: object) -> bool:
    return not isinstance(value, str) or _is_timestamp(f"2000-01-01T{value}")


@_FORMATS.checks("uri")
def _is_uri(value: object) -> bool:
    return not isinstance(value, str) or bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:\S*", value))
