from dataclasses import dataclass
from functools import partial
from operator import eq

import numpy as np
import pytest
from PIL import Image

from reflexion_agent import Verdict
from reflexion_agent.testing import answer
from tests.helpers import make_agent


@dataclass
class Box:
    content: object


class Equals:
    def __init__(self, expected):
        self._expected = expected
        self.calls = 0

    def evaluate(self, given, context):
        self.calls += 1
        return Verdict(given == self._expected)


def equals(expected):
    calls, seen = 0, []

    def check(given):
        nonlocal calls
        calls += 1
        seen.append(given)
        return given == expected

    return check


def with_middle(number):
    return np.array([*[0] * 1_000, number, *[0] * 1_000])


@pytest.fixture
def run(tmp_path):
    def run(evaluators=(), **inputs):
        agent = make_agent(answer(1), evaluators=evaluators, store=tmp_path / "runs.db")
        assert agent.run("Try.", run_id="a", **inputs).success
        return "bought" if agent.model.calls else "replayed"

    return run


@pytest.mark.parametrize(
    "inputs",
    [
        lambda number: {"additional_args": {"x": number}},
        lambda number: {"additional_args": {"x": [{"deep": {number}}, object(), lambda: 0]}},
        lambda number: {"additional_args": {"x": Box(with_middle(number))}},
        lambda number: {"images": [Image.new("L", (2, 2), number)]},
    ],
)
def test_a_run_is_replayed_only_for_the_same_inputs(run, inputs):
    assert [run(**inputs(1)), run(**inputs(1))] == ["bought", "replayed"]
    for other in (inputs(2), {}):
        with pytest.raises(ValueError, match=f"has other {next(iter(inputs(1)))}"):
            run(**other)


def test_the_order_of_arguments_and_one_that_contains_itself_do_not_matter(run):
    loop = []
    loop.append(loop)
    run(additional_args={"x": {"a": 1, "b": 2}, "loop": loop})
    assert run(additional_args={"loop": loop, "x": {"b": 2, "a": 1}}) == "replayed"


@pytest.mark.parametrize(
    ("evaluator", "other"),
    [
        (lambda given: given == 1, lambda given: given == 2),
        (lambda given: given == 1, lambda given: given != 1),
        (equals(1), equals(2)),
        (partial(eq, 1), partial(eq, 2)),
        (Equals(1), Equals(2)),
    ],
)
def test_a_pass_is_not_replayed_for_another_evaluator_of_the_same_name(run, evaluator, other):
    assert [run([evaluator]), run([evaluator])] == ["bought", "replayed"]
    with pytest.raises(ValueError, match="other evaluators"):
        run([other])
