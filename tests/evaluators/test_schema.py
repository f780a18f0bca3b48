import copy
import json
import pickle
from datetime import date
from decimal import Decimal
from functools import partial

import pytest
from pydantic import BaseModel, ConfigDict, Field

from reflexion_agent.evaluators import Schema
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.verdicts import Finding


class Line(BaseModel):
    amount: Decimal = Field(gt=0)


class Bill(BaseModel):
    issued: date
    lines: list[Line]
    total: Decimal


BILL = {"issued": "2026-03-01", "lines": [{"amount": 0.1}, {"amount": 0.2}], "total": 0.3}
TEXT = json.dumps(BILL)


def adds_up(bill):
    if (total := sum(line.amount for line in bill.lines)) != bill.total:
        yield Finding("total", str(total), str(bill.total), "Add the lines again.")


def check(schema, answer, *rules):
    return Schema(schema, rules).evaluate(answer, Context())


def places(verdict):
    assert verdict.passed is False
    return [finding.where for finding in verdict.findings]


@pytest.mark.parametrize("answer", [BILL, TEXT, f"Here:\n```json\n{TEXT}\n```\nDone.", f"```\n{TEXT}```", Bill(**BILL)])
def test_every_form_of_answer_gives_the_parsed_value(answer):
    verdict = check(Bill, answer, adds_up)
    assert (verdict.passed, verdict.decider) == (True, "code")
    assert verdict.value == Bill(**BILL)


@pytest.mark.parametrize("digits", ["12345678901234567890.123456789", "19.90"])
def test_decimals_keep_every_digit(digits):
    for answer in (f'{{"amount": {digits}}}', {"amount": Decimal(digits)}, {"amount": digits}):
        assert str(check(Line, answer).value.amount) == digits


def test_a_parsed_number_is_an_ordinary_float_to_its_user():
    value = check({"type": "array"}, "[1.50]").value
    assert json.dumps(value) == "[1.5]"
    assert copy.deepcopy(value) == pickle.loads(pickle.dumps(value)) == [1.5]


def test_faults_are_found_by_path_and_rules_wait_for_the_shape():
    verdict = check(Bill, {"issued": "2026-02-30", "lines": [{"amount": 1}, {"amount": -1}]}, adds_up)
    assert places(verdict) == ["issued", "lines[1].amount", "total"]
    assert str(verdict.findings[1]) == "lines[1].amount: expected greater than 0, found -1. Correct this value."
    assert verdict.value is None


def test_an_instance_that_skipped_validation_is_validated():
    assert places(check(Line, Line.model_construct(amount=Decimal(-1)))) == ["amount"]


def test_a_strict_model_takes_json_forms_and_stays_strict():
    class Strict(BaseModel):
        model_config = ConfigDict(strict=True)
        day: date
        count: int

    assert check(Strict, '{"day": "2026-03-01", "count": 1}').value.day == date(2026, 3, 1)
    assert places(check(Strict, '{"day": "2026-03-01", "count": "1"}')) == ["count"]


@pytest.mark.parametrize(
    "answer",
    [
        "no data",
        '{"amount": 1',
        '{"amount": NaN}',
        '{"amount": 1e999}',
        '{"amount": -1, "amount": 1}',
        '```json\n{"amount": 1}\n```\nor\n```json\n{"amount": 2}\n```',
        pytest.param("[" * 100_000, id="deep"),
        {"amount": float("inf")},
        {"amount": object()},
        None,
    ],
)
def test_an_unreadable_answer_fails(answer):
    assert places(check(Line, answer)) == places(check({"type": "object"}, answer)) == ["answer"]


def test_a_rule_yields_findings_returns_a_bool_or_raises():
    def refuses(bill):
        raise ValueError("too late")

    verdict = check(Bill, {**BILL, "total": 0.31}, adds_up, lambda bill: True, lambda bill: False, refuses)
    assert places(verdict) == ["total", "rule <lambda>", "rule refuses"]
    assert (verdict.findings[0].expected, verdict.findings[0].found) == ("0.3", "0.31")
    assert "too late" in verdict.findings[2].found


@pytest.mark.parametrize("outcome", ["wrong total", "", 0, ["wrong total"]])
def test_a_rule_that_returns_anything_else_is_the_callers_mistake(outcome):
    with pytest.raises(TypeError, match="yields Finding"):
        check(Bill, BILL, lambda bill: outcome)


def test_json_schema_faults_are_found_by_path():
    schema = {
        "$defs": {"line": {"required": ["name", "price"], "properties": {"count": {"type": "integer"}}}},
        "properties": {"lines": {"items": {"$ref": "#/$defs/line"}}},
    }
    assert places(check(schema, {"lines": [{"count": "2"}]})) == ["lines[0].name", "lines[0].price", "lines[0].count"]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "date"}, "2024-02-29", "2026-02-29"),
        ({"format": "date-time"}, "2026-03-01T10:00:00Z", "2026-03-01T25:00:00Z"),
        ({"format": "time"}, "10:00:00+01:00", "ten"),
        ({"format": "uri"}, "https://example.org/a", "example org"),
        ({"format": "email"}, "a@example.org", "a"),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"type": "number"}, Decimal("1.5"), "1.5"),
    ],
)
def test_formats_and_numbers_are_checked(schema, good, bad):
    assert check({"items": schema}, [good]).passed is True
    assert places(check({"items": schema}, [bad])) == ["[0]"]


def test_a_schema_may_describe_plain_text():
    assert check({"enum": ["yes", "no"]}, "yes").value == "yes"
    assert check({"type": "string"}, "123").value == "123"


def test_prose_does_not_slip_through_a_schema_that_names_no_type():
    assert places(check({"required": ["total"]}, "I could not find it.")) == ["answer"]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"properties": {"a": {"$ref": "https://schemas.invalid/a.json"}}}, "none is ever fetched"),
        ({"$ref": "#/$defs/absent"}, "not in the schema"),
        ({"type": "text"}, "not a valid JSON Schema"),
        ({"name": str}, "not a valid JSON Schema"),
        ({"name": "string"}, "accept anything"),
        (Line(amount=1), "model class"),
    ],
)
def test_a_bad_schema_is_refused_at_once(schema, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Schema(schema)


def test_repr_is_stable_and_tells_schemas_apart():
    assert repr(Schema(Bill, [partial(adds_up)])) == repr(Schema(Bill, [adds_up]))
    assert repr(Schema({"type": "array"})) != repr(Schema({"type": "object"}))


def test_the_actor_is_shown_the_shape():
    assert '"total": {"type": "number"}' in Schema(Bill).requirement
