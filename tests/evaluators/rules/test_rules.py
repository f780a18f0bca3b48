import pickle

import pytest
from PIL import Image

from reflexion_agent.core.text import MAX_ANSWER_CHARS
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators import rules
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.evaluators.rules import (
    AllOf,
    Count,
    Each,
    EndsWith,
    Heading,
    HeadingsInOrder,
    InSection,
    LetterCase,
    Mentions,
    Nth,
    StartsWith,
    ValidJson,
)

CASES = [
    (Count("words", at_least=2, at_most=3), ["a b", "a b c"], ["a", "a b c d", ""]),
    (Count("links", at_least=2, distinct=True), ["http://a.org http://a.org/b"], ["http://a.org https://A.org/#x"]),
    (Mentions("cat"), ["A Cat's toy", "**cat**"], ["concatenate", "cats", "https://a.org/cat"]),
    (Mentions("it’s here"), ["It's\n*here*"], ["its here"]),
    (Mentions("US"), ["the US"], ["tell us"]),
    (Mentions("42"), ["It is 42."], ["42.5", "1,42", "420"]),
    (Mentions("C++"), ["in C++."], ["in C"]),
    (Mentions("气候"), ["全球气候变化"], ["全球"]),
    (Mentions("example.org"), ["[a](https://example.org/x)"], ["example org"]),
    (Mentions("eval", at_most=0), ["evaluate"], ["Run:\n```\neval(x)\n```"]),
    (Mentions("Go", match_case=True), ["Go"], ["go"]),
    (StartsWith("Dear"), ["**Dear** Sir", '"dear me"'], ["Dearest", "Oh dear", ""]),
    (EndsWith("the end"), ["It is *the end*.", '"The end!"'], ["the end is near", "bathe end"]),
    (EndsWith("Any questions?"), ["So. Any questions?\n"], ["Any questions."]),
    (StartsWith("I", forbidden=True), ["It is"], ["I am"]),
    (Heading("Risks"), ["## 2. risks:", "**Risks**\ntext"], ["Risks", "# Risks ahead"]),
    (Heading("Risks", 2), ["## Risks"], ["# Risks"]),
    (HeadingsInOrder("A", "B"), ["# A\n# x\n# B"], ["# B\n# A", "# A"]),
    (LetterCase("lower"), ["see https://a.org/X"], ["sEe"]),
    (LetterCase("upper"), ["ÉTÉ 1"], ["ÉTé"]),
    (ValidJson(), ["[1]", {"a": None}, "9" * 5000], ["{'a': 1}", "NaN", "So: {}", "```json\n{}\n```", "[" * 5000]),
    (ValidJson(allow_fence=True), ["```json\n{}\n```"], ["So:\n```json\n{}\n```"]),
    (ValidJson(keys=["a"], other_keys=False), ['{"a": 1}'], ["{}", '["a"]', '{"a": 1, "b": 2}']),
    (Each("bullet", Count("characters", at_most=3)), ["- abc\n- d"], ["- abcd", "no bullets"]),
    (Each("bullet", Count("words", at_most=1), allow_none=True), ["no bullets"], ["- a\n  - nested"]),
    (Nth("paragraph", -1, Mentions("b")), ["a\n\nb"], ["b\n\na", ""]),
    (InSection("A", Count("words", at_most=2)), ["# A\nx y\n# B\nz"], ["# A\nx\n## a\ny", "x"]),
    (AllOf(Mentions("a"), Mentions("b")), ["a b"], ["a", "b"]),
]


@pytest.mark.parametrize(("rule", "passes", "fails"), CASES, ids=lambda case: type(case).__name__)
def test_verdicts(rule, passes, fails):
    for answer in passes:
        verdict = rule.evaluate(answer, Context())
        assert (verdict.passed, verdict.findings, verdict.score, verdict.decider) == (True, (), None, "code"), answer
    for answer in fails:
        verdict = rule.evaluate(answer, Context())
        assert verdict.passed is False, answer
        assert verdict.findings and all(finding.repair for finding in verdict.findings)


def test_rules_are_evaluators_and_values_whose_repr_rebuilds_them():
    for rule, _, _ in CASES:
        assert isinstance(rule, Evaluator)
        assert str(rule) == rule.requirement
        assert {rule} == {eval(repr(rule), vars(rules)), pickle.loads(pickle.dumps(rule))}


def test_a_finding_says_where_what_and_how_to_repair():
    rule = InSection("Plan", Each("numbered item", Count("words", at_most=2)))
    verdict = rule.evaluate("# Plan\n1. Go.\n2. Do it all now.")
    assert verdict.criterion == 'Each numbered item of the section "Plan" must have at most 2 words.'
    where = 'numbered item 2 of section "Plan"'
    assert verdict.findings == (Finding(where, "at most 2 words", "4", "Remove at least 2 words."),)


def test_many_faults_make_a_short_verdict():
    verdict = Each("line", Mentions("x")).evaluate("a\n" * 500)
    assert len(verdict.findings) == 10
    assert verdict.reason.endswith("and 497 more.")


@pytest.mark.parametrize("answer", [Image.new("RGB", (1, 1)), "x" * (MAX_ANSWER_CHARS + 1)], ids=["image", "huge"])
def test_what_cannot_be_measured_is_unjudged(answer):
    assert Count("commas", at_most=0).evaluate(answer).passed is None


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Count("word"), "Choose from: words"),
        (lambda: Count("words", at_least=3, at_most=2), "nothing could pass"),
        (lambda: Count("words", at_most=-1), "whole numbers"),
        (lambda: Count("words", at_most="3"), "whole numbers"),
        (lambda: Mentions(" "), "empty"),
        (lambda: StartsWith(3), "must be a string"),
        (lambda: Each("bullets", Mentions("a")), "Choose from: word"),
        (lambda: Each("bullet", "short"), "Expected a rule"),
        (lambda: Nth("line", 0, Mentions("a")), "counts from 1"),
        (lambda: Heading("A", 7), "1 to 6"),
        (lambda: HeadingsInOrder("A"), "two titles"),
        (lambda: LetterCase("title"), "'lower' or 'upper'"),
        (lambda: ValidJson(keys="name"), "list of names"),
        (lambda: ValidJson("array", keys=["a"]), "shape"),
        (AllOf, "at least one"),
    ],
)
def test_a_bad_argument_is_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize("answer", [None, "", " \n"])
@pytest.mark.parametrize("rule", [Count("words", at_most=10), Mentions("x", at_most=0), LetterCase("lower")])
def test_saying_nothing_keeps_no_rule(rule, answer):
    verdict = rule.evaluate(answer)
    assert (verdict.passed, verdict.reason) == (False, "There is no answer.")


@pytest.mark.parametrize("unit", ["links", "URLs"])
def test_a_repeated_address_counts_once_towards_a_minimum_and_each_time_towards_a_maximum(unit):
    answer = "https://a.org/x and https://www.a.org/x/ and [again](https://a.org/x#top)"
    verdict = Count(unit, at_least=2).evaluate(answer)
    assert (verdict.passed, verdict.findings[0].found) == (False, "1")
    assert "counts once" in str(verdict.findings[0])
    assert Count(unit, at_most=2).evaluate(answer).passed is False
    assert Count(unit, at_least=2).evaluate(f"{answer} https://b.org").passed is True


@pytest.mark.parametrize(
    ("unit", "answer", "count"),
    [
        ("links", "Sources:\n\n[1]: https://a.org\n[2]: https://b.org", 2),
        ("links", "https://a.org,https://b.org", 2),
        ("links", "See [here](#).", 0),
        ("words", "你好世界, said Li。", 6),
        ("sentences", "Take vitamin C. Drink water.", 2),
        ("sentences", "The govt. of India cites Sec. 3 and Art. 5 now.", 1),
        ("sentences", "यह एक है। यह दो है।", 2),
        ("questions", "كيف حالك؟ بخير.", 1),
        ("emoji", "⭕ ⌚ 🆗", 3),
    ],
)
def test_awkward_answers_are_counted_as_a_reader_would(unit, answer, count):
    assert Count(unit, at_least=count, at_most=count).evaluate(answer).passed is True
