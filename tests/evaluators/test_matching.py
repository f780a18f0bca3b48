from decimal import Decimal

import pytest

from reflexion_agent.evaluators.matching import matches


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("  PARIS. ", "Paris"),
        ('"Paris"', "Paris"),
        ("it’s  Zu\u0308rich", "It's Zürich"),
        (42, "42"),
        ("42.0", 42),
        (Decimal("1.10"), "1.1"),
        (0.1 + 0.2, "0.3"),
        ("1,234.50", "1234.5"),
        ("1,234,567", "1234567"),
        ("−3", "-3"),
        (12, "１２"),
        (1e-7, "0.0000001"),
        (0, "0"),
        (True, "yes"),
        (False, "false"),
        ("1.10", '"1.10"'),
        ("3,5", '"3,5"'),
        ((1, "B"), ["1", "b"]),
        ("[1, 2]", ["1", "2"]),
        ({"b": None, "a": 1.5}, '{"a": 1.50, "b": null}'),
    ],
)
def test_another_spelling_of_the_answer_passes(answer, expected):
    assert matches(answer, expected) is True


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Not Paris", "Paris"),
        ("Paris or Rome", "Paris"),
        ("The answer is 42", "42"),
        ("142", "42"),
        ("-42", "42"),
        ("4.2", "42"),
        ("42%", "42"),
        ("42!", "42"),
        ("4²", "42"),
        ("0.3...", "0.3"),
        ("C", "C++"),
        ("1,234", "1234"),
        ("1,234", "1.234"),
        (7, "007"),
        ("1.1", '"1.10"'),
        (0.30000001, "0.3"),
        (10**20 + 1, str(10**20)),
        (1234567890123456.0, "1234567890123460"),
        (float("nan"), "0"),
        (True, "1"),
        (None, "None"),
        ("", "0"),
        ("a", ["a", "b"]),
        (["b", "a"], ["a", "b"]),
        (["a"], "a"),
        ({"a": 1, "b": 2}, {"a": "1"}),
    ],
)
def test_a_different_or_ambiguous_answer_fails(answer, expected):
    assert matches(answer, expected) is False
