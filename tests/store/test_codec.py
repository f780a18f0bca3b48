import json
import math
from collections import Counter
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydantic import BaseModel

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import AttemptFinished, Event, VerdictGiven
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.store import StandIn, codec
from tests.store.helpers import KEY, run_events


def through_the_file(event):
    return codec.decode(json.loads(json.dumps(codec.encode(event), allow_nan=False).encode()))


def stored(answer):
    """The answer as it comes back, and whether it is marked as altered."""
    event = AttemptFinished(1, Attempt(answer))
    return through_the_file(event).attempt.answer, codec.has_altered_answer(codec.encode(event))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(json_values)
def test_json_comes_back_exactly(answer):
    back, altered = stored(answer)
    assert (repr(back), altered) == (repr(answer), False)


@pytest.mark.parametrize(
    "answer",
    [
        {"stand_in": {"type": "a", "repr": "b"}, "altered": True},
        ["tuple", [1]],
        (1, [2, ("tuple", None)], {"a": ()}),
        {1, 2},
        frozenset({(1, 2)}),
        {1: "a", (2, 3): b"\x00\xff", None: True},
        [math.nan, math.inf, -0.0],
        1 + 2j,
        Decimal("1.10"),
        Fraction(1, 3),
        date(2024, 2, 29),
        "lone \ud800 and \0",
    ],
    ids=ascii,
)
def test_plain_python_values_come_back_exactly(answer):
    back, altered = stored(answer)
    assert (repr(back), altered) == (repr(answer), False)


def test_a_number_too_long_for_json_comes_back():
    assert stored(10**5000) == (10**5000, False)


class Hostile:
    def __repr__(self):
        raise RuntimeError

    def __reduce__(self):
        raise AssertionError("pickled")


def self_referring():
    loop = [1]
    loop += [loop, loop]
    return loop


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("make", "name", "shown"),
    [
        (lambda: Image.new("RGB", (2, 3)), "PIL.Image.Image", "size=2x3"),
        (lambda: np.arange(3), "numpy.ndarray", "array([0, 1, 2])"),
        (lambda: [1, range(3)], "list", "[1, range(0, 3)]"),
        (self_referring, "list", "[1, [...], [...]]"),
        (lambda: nested(100_000), "list", "RecursionError"),
        (Hostile, "Hostile", "RuntimeError"),
        (lambda: chr(0xD83D) + chr(0xDE00), "str", r"\ud83d\ude00"),
    ],
)
def test_anything_else_becomes_a_stand_in(make, name, shown):
    back, altered = stored(make())
    assert isinstance(back, StandIn)
    assert altered
    assert back.type.endswith(name)
    assert shown in back.repr
    assert stored(back) == (back, True)


def test_a_subclass_comes_back_as_its_plain_equal_and_is_marked():
    assert stored(Counter("aab")) == ({"a": 2, "b": 1}, True)


class City(BaseModel):
    name: str
    founded: date


@dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("value", "data"),
    [(City(name="Lima", founded=date(1535, 1, 18)), {"name": "Lima", "founded": "1535-01-18"}), (Point(1), {"x": 1})],
)
def test_a_parsed_object_keeps_its_fields(value, data):
    assert through_the_file(VerdictGiven(1, (Verdict(True, value=value),))).verdicts[0].value.data == data


@pytest.mark.parametrize("answer", [f"it is {KEY}", {KEY: 1}, (KEY.encode(),), ["\a" + KEY], Point(KEY)])
def test_an_answer_with_a_key_is_redacted_and_marked(answer):
    assert KEY not in json.dumps(codec.encode(AttemptFinished(1, Attempt(answer))))
    assert stored(answer)[1]


def test_the_memo_keeps_only_what_comes_back_exactly():
    memo = {"fooled": True, ("a", 1): {2}, "client": object()}
    assert through_the_file(VerdictGiven(1, (), memo)).memo == {"fooled": True, ("a", 1): {2}}


def test_verdicts_that_ignore_the_hints_are_stored():
    loose = Verdict(False, reason=3, score=np.float32(0.5), findings=[Finding("a", 1, None, "b")])
    expected = Verdict(False, "3", 0.5, (Finding("a", "1", "None", "b"),))
    assert through_the_file(VerdictGiven(1, (loose,))).verdicts == (expected,)


def test_every_kind_of_event_has_a_name_in_the_format():
    assert set(codec._KINDS) == {kind for kind in Event.__subclasses__() if kind.__module__ == Event.__module__}


def test_events_come_back_equal():
    events = run_events("a", notes=["Think."])
    assert [through_the_file(event) for event in events] == events


@pytest.mark.parametrize("record", [{}, {"kind": "new", "data": {}}, {"kind": "approved", "data": {"what": 1}}, []])
def test_what_is_no_event_is_refused(record):
    with pytest.raises(ValueError, match="not a stored event"):
        codec.decode(record)
