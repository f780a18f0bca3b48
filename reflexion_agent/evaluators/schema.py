"""Structured output: a shape, then business rules, with findings by field path."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.json_data import as_input, field_path, read_json, shown, without_prose
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.schema_rules import Rule, faults_under, name_of

MAX_FINDINGS = 20


class Schema:
    """The answer must fit a pydantic model or a JSON Schema, and then keep every rule.

    A rule is a function of the parsed value that yields a `Finding` for each fault. It may instead return a bool,
    a bool with a reason or a `Verdict`, or assert and return nothing.
    """

    def __init__(self, schema: type[BaseModel] | Mapping[str, Any], rules: Iterable[Rule] = ()) -> None:
        if callable(rules) or not all(map(callable, rules := tuple(rules))):
            raise TypeError("rules must be a list of functions, each taking the parsed value.")
        if any(map(inspect.iscoroutinefunction, rules)):
            raise TypeError("A rule cannot be async. Make it a plain function.")
        self.rules = rules
        self._model = None if isinstance(schema, Mapping) else schema
        self._parse: Callable[[Any], tuple[Any, list[Finding]]]
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            self._name = schema.__name__
            self._parse = lambda data: _parse_model(schema, data)
            shape = json.dumps(schema.model_json_schema(schema_generator=_BriefSchema), ensure_ascii=False)
        elif isinstance(schema, Mapping):
            from reflexion_agent.evaluators.json_schema import JsonSchema

            checker = JsonSchema(schema)
            self._name = str(schema.get("title", "JSON"))
            self._parse = checker.parse
            shape = checker.text
        else:
            raise TypeError(f"Schema takes a pydantic model class or a JSON Schema as a dict, not {shown(schema)}.")
        self._describes_text = _is_text(json.loads(shape))
        self._digest = hashlib.sha256(shape.encode()).hexdigest()[:12]
        self.verdict_names = (f"Fits the {self._name} schema" + (" and its rules" if self.rules else ""),)
        self.requirement = f"Give the final answer as data that fits this JSON Schema: {shape}"

    def __repr__(self) -> str:
        return f"Schema({self._name} {self._digest}, rules=[{', '.join(map(name_of, self.rules))}])"

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        try:
            data = self._read(answer)
        except ValueError as error:
            unreadable = Finding("answer", "valid JSON", str(error), "Give the data alone, as a dict or as JSON.")
            return self._verdict("The answer is not JSON.", [unreadable])
        value, findings = self._parse(data)
        if findings:
            return self._verdict(f"The answer does not fit the schema at {_places(findings)}.", findings)
        if self._model and not isinstance(answer, str):
            value = _with_its_instances(self._model, answer, checked=value)
        findings = [finding for rule in self.rules for finding in faults_under(rule, value, context)]
        if findings:
            return self._verdict(f"The answer breaks a rule at {_places(findings)}.", findings, value)
        return self._verdict("The answer fits.", [], value)

    def _read(self, answer: Any) -> Any:
        if not isinstance(answer, str):
            return read_json(answer, as_input) if self._model else read_json(answer)
        if not self._describes_text:
            return read_json(without_prose(answer))
        return read_json(answer) if re.fullmatch(r'"(?:[^"\\]|\\.)*"', answer) else answer.strip()

    def _verdict(self, reason: str, findings: Sequence[Finding], value: Any = None) -> Verdict:
        (criterion,) = self.verdict_names
        return Verdict(not findings, reason, None, tuple(findings[:MAX_FINDINGS]), criterion, "code", value)


class _BriefSchema(GenerateJsonSchema):
    """Leaves out what costs the actor tokens and tells it nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().decimal_schema(schema)
        number: JsonSchemaValue = described.get("anyOf", [described])[0]
        return number

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def _is_text(shape: Mapping[str, Any]) -> bool:
    return shape.get("type") == "string" or all(isinstance(choice, str) for choice in shape.get("enum", [None]))


def _places(findings: Sequence[Finding]) -> str:
    return cut(", ".join(dict.fromkeys(finding.where for finding in findings)), 200)


def _parse_model(model: type[BaseModel], data: Any) -> tuple[Any, list[Finding]]:
    try:
        return model.model_validate(data), []
    except ValidationError as error:
        faults = error.errors()
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:  # Pydantic lets these out of validators.
        found = f"that its validator raised {type(error).__name__}: {cut(str(error), 300)}"
        return None, [Finding("answer", f"a valid {model.__name__}", found, "Check each field's name and type.")]
    if any(fault["type"] == "is_instance_of" or fault["type"].endswith("_type") for fault in faults):
        # Strict fields take a date or a Decimal in its JSON form only from JSON text.
        try:
            model.model_validate_json(json.dumps(data, default=str))
            return model.model_validate(data, strict=False), []  # From JSON text, a Decimal would lose digits.
        except ValidationError as error:
            faults = error.errors()
    return None, [_finding(fault) for fault in faults]


def _with_its_instances(model: type[BaseModel], answer: Any, checked: Any) -> Any:
    """The parsed answer, with each instance as it was given.

    Nothing shows whether an instance was ever validated, so a copy is. But a validator that converts has then run twice
    on the copy, which therefore serves only for an instance that holds a value of the wrong type.
    """
    instances: list[BaseModel] = []

    def kept(instance: BaseModel) -> BaseModel:
        instances.append(instance)
        return instance

    data = read_json(answer, kept)
    try:
        for instance in instances:
            instance.model_dump(warnings="error", exclude_defaults=True)
        if isinstance(data, model):
            return data
        return model.model_validate(data, strict=False) if instances else checked
    except (ValueError, LookupError, TypeError, AttributeError):  # Also for an instance of another model.
        return checked


def _finding(fault: Mapping[str, Any]) -> Finding:
    where = field_path(fault["loc"])
    if fault["type"] == "missing":
        return Finding(where, "a value", "none", "Add this field.")
    if fault["type"] == "extra_forbidden":
        return Finding(where, "no such field", shown(fault["input"]), "Remove this field.")
    wanted = re.match(r"\w+ should (?:be |have )?(.*)", fault["msg"])
    if wanted:
        return Finding(where, wanted[1], shown(fault["input"]), "Correct this value.")
    return Finding(where, "a valid value", shown(fault["input"]), fault["msg"].removeprefix("Value error, "))
