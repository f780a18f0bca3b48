import copy
import json
import pickle
import re
from datetime import date
from decimal import Decimal
from functools import partial

import numpy as np
import pytest
from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    ConfigDict,
    Field,
    Json,
    RootModel,
    SecretStr,
    field_serializer,
    field_validator,
    model_validator,
)

from reflexion_agent import ReflexionAgent
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators import Schema
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.testing import ScriptedModel, code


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


@pytest.mark.parametrize(
    "answer",
    [
        BILL,
        TEXT,
        Bill(**BILL),
        f"Here:\n```json\n{TEXT}\n```\nDone.",
        f"```\n{TEXT}```",
        f"```json {TEXT} ```",
        f"Here: ```json\n{TEXT}\n```",
        f"```python\n{TEXT}\n```",
        f"Here it is: {TEXT} Anything else?",
        f"\ufeff{TEXT}",
        json.dumps({**BILL, "note": "```json {} ```"}),
        {**BILL, "total": np.float64(0.3)},
    ],
)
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
        '[{"amount": 1}',
        '{"amount": 1} or {"amount": 2}',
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
    agent = ReflexionAgent(
        [], ScriptedModel(code(f"final_answer({BILL})")), evaluators=[Schema(Bill, [lambda _: outcome])]
    )
    with pytest.raises(TypeError, match="must yield Finding"):
        agent.run("Make a bill.")


def true_if_large(bill):  # noqa: RET503
    if bill.total > 5:
        return True


def refuses_before_it_yields(bill):
    if bill.total < 5:
        return False
    yield from adds_up(bill)


@pytest.mark.parametrize(
    "rule",
    [
        lambda bill: re.match("1999", str(bill.issued)),
        lambda bill: bill.total > 5 or None,
        lambda bill: {}.get("paid") if bill.total else None,
        true_if_large,
        refuses_before_it_yields,
    ],
)
def test_a_rule_whose_silence_may_mean_no_never_passes(rule):
    with pytest.raises(TypeError, match="bool on every path"):
        check(Bill, BILL, rule)


def test_a_rule_that_only_asserts_holds_by_returning_nothing():
    def at_least(least, bill):
        if not bill.lines:
            return
        assert bill.total >= least, "too low"

    class Positive:
        def __call__(self, bill):
            assert bill.total > 0

    assert check(Bill, BILL, partial(at_least, 0), Positive(), Positive().__call__).passed is True
    assert "too low" in check(Bill, BILL, partial(at_least, 5)).findings[0].found


@pytest.mark.parametrize("form", [lambda holds: (holds, "too low"), lambda holds: Verdict(holds, "too low")])
def test_a_rule_may_give_its_reason_as_an_evaluator_function_does(form):
    assert check(Bill, BILL, lambda bill: form(True)).passed is True
    assert "too low" in check(Bill, BILL, lambda bill: form(False)).findings[0].found


def test_a_rules_docstring_says_what_was_expected():
    def is_large(bill):
        """The total is above 5."""
        return np.bool_(bill.total > 5)

    assert "The total is above 5." in check(Bill, BILL, is_large).findings[0].expected


def test_a_validator_that_crashes_gives_a_finding():
    class Careless(Line):
        @model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"amount": data["price"]}

    assert "KeyError: 'price'" in check(Careless, {"amount": 1}).findings[0].found


def test_a_fault_in_an_optional_object_is_found_by_path():
    schema = {"properties": {"buyer": {"anyOf": [{"type": "object", "required": ["name"]}, {"type": "null"}]}}}
    assert places(check(schema, {"buyer": {}})) == ["buyer.name"]
    assert places(check(schema, {"buyer": 1})) == ["buyer"]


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
    assert check({"enum": ["yes", "no"]}, "yes\n").value == "yes"
    assert check({"type": "string"}, "123").value == "123"


@pytest.mark.parametrize("answer", ["I could not find it.", 42, None, []])
def test_only_an_object_fits_a_schema_that_names_fields_but_no_type(answer):
    assert places(check({"required": ["total"]}, answer)) == ["answer"]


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


class Customer(BaseModel):
    name: str = Field(validation_alias="fullName")
    city: str = Field(validation_alias=AliasChoices(AliasPath("address", "lines", 1), "town"))
    age: int = Field(0, ge=0, validation_alias="years", serialization_alias="ageInYears")
    code: str = Field(alias="customerCode", exclude=True)


class Order(BaseModel):
    buyers: list[Customer] = Field(serialization_alias="Buyers")


def ann():
    return Customer(fullName="Ann", town="Leeds", years=40, customerCode="A1")


@pytest.mark.parametrize(
    ("model", "given", "parsed"),
    [
        (Customer, ann(), ann()),
        (Order, Order(buyers=[ann()]), Order(buyers=[ann()])),
        (Order, {"buyers": [ann()]}, Order(buyers=[ann()])),
        (RootModel[list[Customer]], RootModel[list[Customer]]([ann()]), RootModel[list[Customer]]([ann()])),
    ],
)
def test_an_instance_with_aliases_passes_with_all_its_values(model, given, parsed):
    verdict = Schema(model).evaluate(given, Context())
    assert (verdict.passed, verdict.value) == (True, parsed)


def test_an_instance_with_aliases_is_still_validated():
    spoiled = ann().model_copy(update={"age": -1})
    assert [each.where for each in Schema(Customer).evaluate(spoiled, Context()).findings] == ["years"]


def test_a_strict_decimal_keeps_all_its_digits():
    class Balance(BaseModel, strict=True):
        amount: Decimal
        count: int

    verdict = Schema(Balance).evaluate('{"amount": 12345678901234567.89, "count": 1}', Context())
    assert verdict.value.amount == Decimal("12345678901234567.89")
    assert Schema(Balance).evaluate('{"amount": 1.5, "count": "1"}', Context()).passed is False


class Payment(BaseModel):
    cents: int = Field(gt=0)
    pin: SecretStr = Field(min_length=4)
    notes: Json[list[int]]
    fee: int = None

    @field_validator("cents")
    @classmethod
    def from_dollars(cls, dollars):
        if dollars == 13:
            raise ValueError("unlucky")
        return dollars * 100

    @field_serializer("cents")
    def with_unit(self, cents):
        return f"{cents:,} cents"


class Batch(BaseModel):
    payments: list[Payment]


def payment():
    return Payment(cents=2, pin="4471", notes="[1]")


def test_a_valid_instance_comes_back_as_it_was_given():
    given = payment()
    assert check(Payment, given).value is given
    assert (given.cents, given.pin.get_secret_value()) == (200, "4471")
    assert check(Batch, {"payments": [given]}).value.payments == [payment()]


@pytest.mark.parametrize("change", [{"cents": -1}, {"cents": 13}, {"pin": SecretStr("1")}])
def test_an_instance_that_was_changed_is_checked_by_what_it_holds(change):
    changed = payment().model_copy(update=change)
    assert places(check(Payment, changed)) == [*change]
    assert places(check(Batch, {"payments": [changed]})) == [f"payments[0].{name}" for name in change]


def test_an_unvalidated_value_of_the_wrong_type_is_converted():
    assert check(Line, Line.model_construct(amount="1.5")).value.amount == Decimal("1.5")
