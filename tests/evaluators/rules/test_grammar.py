import json
import re
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from reflexion_agent.evaluators.rules import AllOf, Count, Each, Mentions, Nth, read_rule
from reflexion_agent.evaluators.rules.grammar import GRAMMAR
from reflexion_agent.evaluators.rules.positions import Titled

DATA = Path(__file__).parents[1] / "data"
FOR_THE_JUDGE = (DATA / "must-be-left-to-the-judge.txt").read_text(encoding="utf-8").splitlines()
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def rows(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").split("\n") if line]


def test_code_decides_the_criteria_that_it_was_developed_on_and_none_wrongly():
    corpus = [(row, read_rule(row["criterion"])) for row in rows("criteria.jsonl")]
    decided = [(row, rule) for row, rule in corpus if rule]
    assert len(corpus) >= 200
    assert [row["criterion"] for row, _ in decided if not row["countable"]] == []
    assert len(decided) >= 0.9 * sum(row["countable"] for row, _ in corpus)
    for row, rule in decided:
        assert all(rule.evaluate(answer).passed is True for answer in row["passes"]), row
        assert all(rule.evaluate(answer).passed is False for answer in row["fails"]), row


def test_wordings_with_one_countable_meaning_are_read():
    expected = {row["criterion"]: row["read_as"] for row in rows("must-be-read.jsonl")}
    assert {text: str(read_rule(text)) for text in expected} == expected


def test_wordings_that_are_ambiguous_or_about_meaning_are_left_to_the_judge():
    assert {text: str(rule) for text in FOR_THE_JUDGE if (rule := read_rule(text))} == {}


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("It has at least 3 numbered items", Count("numbered items", at_least=3)),
        ("It includes at least 2 distinct links", Count("links", at_least=2, distinct=True)),
        ("Each numbered item has at most 40 words", Each("numbered item", Count("words", at_most=40))),
        ("It mentions “Paris” and ‘Kyoto’.", AllOf(Mentions("Paris"), Mentions("Kyoto"))),
        ('Mention "red," "green," and "blue."', AllOf(Mentions("red"), Mentions("green"), Mentions("blue"))),
        ('Mention "Paris."', Mentions("Paris")),
        ('The last heading is "Conclusion"', Nth("heading", -1, Titled("Conclusion"))),
    ],
)
def test_english_and_python_give_the_same_rule(text, rule):
    assert read_rule(text) == rule


@pytest.mark.parametrize(
    ("text", "passes", "fails"),
    [
        ('It opens with a heading "Introduction"', "## Introduction\nHi.", "Sure!\n# Introduction"),
        ("It is a single paragraph", "One.\nStill one.", "One.\n\n- and a list"),
        ("Start with a capital letter", '"Yes"', "yes"),
        ("End with a question", 'So. "Why?"', "Why? So."),
        ("The last word is 'done'", "It is **done**.", "Done it."),
        ("End with a question", "# Why?", "Why?\n\n# Notes"),
        ('The last words are "thank you"', "Well, thank you.", "Thank you all."),
        ('Never say "delve"', "Dig in.", "De\u200blve in."),
        ('"a" comes before "b"', "a b a", "b a"),
        ('At least 2 bullets mention "x"', "- x\n- y\n- x", "- x x\n- y"),
        ("Do not repeat any word", "one two", "One two one."),
        ('Do not use the letter "e"', "a cat", "Egg"),
        ("Wrap it in double quotes", "“Hi”", '"Hi" there'),
        ("The summary has at most 2 words", "# Summary\nAll good\n# More\nx y z", "All is good"),
        ("The title has at most 2 words", "Sure, here it is.\n\n# My trip", "My long trip\n\nText"),
        ("No Markdown", "Plain 2 * 3.", "Some **bold**."),
        ('Mentions "a" or "b"', "Take b.", "Take c."),
        ('Say "a" or "b", but not both', "Take b.", "Take a and b."),
        ("Answer yes or no only", "**Yes.**", "Yes, it is."),
        ("20 words, give or take 10%", "word " * 18, "word " * 23),
        (
            "Links to at least 2 different domains",
            "https://bbc.co.uk https://sky.co.uk",
            "https://en.wikipedia.org https://de.wikipedia.org:443/x",
        ),
        ("Link to python.org", "[Docs](https://docs.python.org/3)", "https://notpython.org/python.org"),
        ("At least one Markdown link", "[a](https://a.org)", "![a](https://a.org) `[a](b)` https://a.org"),
        ("No bare URLs", "[https://a.org](https://a.org)", "See https://a.org."),
        ("Every link uses https", "[a](https://a.org) [b](#top)", "https://a.org www.b.org"),
        ("Exactly 2 dollar amounts", "$1,200.50 or 3 million dollars", "$5 or 6 euros"),
        ("Include a date in YYYY-MM-DD format", "On 2024-02-29.", "On 2024-29-02."),
        ("Exactly one blockquote", "> a\n>\n> b", "> a\n\nb\n\n> c"),
        ("Each bullet starts with a bold label", "- **A:** b", "- a **b**"),
        ("A JSON array of 2 numbers", "[1, 2.5]", "[1, true]"),
        ('A JSON array of objects with the key "a"', '[{"a": 1}]', '[{"a": 1}, {"b": 2}]'),
        ("Headings in Title Case", "# 1. The Art of War\n# An iPhone FAQ\n# Using `npm`", "# The art of War"),
        ("The title is in Title Case", "# Don't Look Up", "# OPENING HOURS"),
        ("A JSON object with at most 1 key", '{"a": {"b": 1, "c": 2}}', "7"),
    ],
)
def test_rules_that_only_english_builds(text, passes, fails):
    rule = read_rule(text)
    assert (rule.evaluate(passes).passed, rule.evaluate(fails).passed) == (True, False)


HEADED = "### 1. Solar power\nIt is cheap.\n\n#### 1. Roofs\n- Flat ones\n\n### **2. Wind**\nIt is clean.\n"
REPORT = f"# Energy\n## 1. Introduction\nHi.\n## 2. Strategies\n{HEADED}## 3. Conclusion\nBye."
STEPS = "## Step 1: Mix\nStir it.\n## Step 2: Bake\nWait an hour.\n## 3. Conclusion\nEat."


@pytest.mark.parametrize(
    ("text", "answer", "passed"),
    [
        ('The "Strategies" section has exactly 2 numbered items', REPORT, True),
        ('The "Strategies" section has at most 1 numbered item', REPORT, False),
        ("Exactly 2 numbered items", REPORT, True),
        ("Include a numbered list", HEADED, True),
        ("Exactly 1 list item", HEADED, True),
        ("Exactly 2 list items", STEPS, True),
        ("Each numbered item is one sentence", STEPS, True),
        ("Each numbered item has at most 4 words", STEPS, True),
        ("Each numbered item has at most 3 words", STEPS, False),
        ("Each numbered item contains a figure", STEPS, False),
        ('The first numbered item starts with "Solar"', HEADED, True),
        ("The last numbered item starts with a bold label", HEADED, True),
        ("Exactly 3 numbered items", f"{HEADED}\n1. a\n2. b\n3. c", True),
        ("At least 2 numbered items", "## 1. Introduction\nA.\n## 2. Methods\nB.\n## 3. Results\nC.", False),
        ("At least 2 numbered items", "## 2.1 Costs\nA.\n## 2.2 Gains\nB.\n## 2024. Now\nC.", False),
        ("At least 2 bullets", STEPS, False),
        ("No numbered lists", HEADED, True),
        ("No numbered items", HEADED, True),
        ("No lists", STEPS, True),
        ("No list items", STEPS, True),
        ("Do not start with a numbered list", HEADED, True),
        ("Use bullets, not a numbered list", HEADED, True),
    ],
)
def test_numbered_headings_stand_in_for_a_list_but_break_no_ban(text, answer, passed):
    assert read_rule(text).evaluate(answer).passed is passed


def test_every_symbol_is_both_defined_and_used():
    patterns = [pattern for productions in GRAMMAR.productions.values() for pattern, _ in productions]
    used = {name for pattern in patterns for name in re.findall(r"[<{](\w+)[>}]", pattern)}
    assert used | {"criterion"} == {*GRAMMAR.productions, *GRAMMAR.terminals}


def test_only_a_string_is_a_criterion():
    with pytest.raises(TypeError, match="must be a string"):
        read_rule(None)


QUANTITIES = {
    "at least {}": lambda found, n: found >= n,
    "{} or more": lambda found, n: found >= n,
    "no fewer than {}": lambda found, n: found >= n,
    "more than {}": lambda found, n: found > n,
    "at most {}": lambda found, n: found <= n,
    "a maximum of {}": lambda found, n: found <= n,
    "fewer than {}": lambda found, n: found < n,
    "exactly {}": lambda found, n: found == n,
    "between 1 and {}": lambda found, n: 1 <= found <= n,
}
SAMPLES = {
    "words": "word ",
    "sentences": "Dr. Li paid 3.5 at https://a.org/x.y, e.g. today. ",
    "paragraphs": "One. Two.\n\n",
    "bullet points": "- One\n",
    "numbered items": "1. One\n",
    "headings": "## One\n",
    "links": "[a](https://a.org/{}) ",
    "commas": "a, ",
}
NUMBERS = {2: "two", 3: "three", 12: "a dozen", 21: "twenty-one"}
FRAMES = ["It has {}.", "The answer must contain {}", "Use {} in your response.", "{}", "There should be {}."]
QUALIFIERS = ["If possible, {}", "{} unless asked", "{} about cats", "{} or a table", "{}, roughly", "{} and is polite"]

requests = st.tuples(*map(st.sampled_from, (FRAMES, list(QUANTITIES), list(NUMBERS), list(SAMPLES), [False, True])))


def sample(unit, count):
    return "".join(map(SAMPLES[unit].format, range(count)))


def worded(frame, quantity, number, unit, spelled):
    return frame.format(f"{quantity.format(NUMBERS[number] if spelled else number)} {unit}")


@seeded
@given(requests, st.sampled_from([str, str.upper, str.lower, str.title]), st.integers(-2, 2))
def test_any_quantity_of_any_unit_in_any_frame_is_decided_as_arithmetic_says(request, case, offset):
    _, quantity, number, unit, _ = request
    assume(number + offset > 0)
    verdict = read_rule(case(worded(*request))).evaluate(sample(unit, number + offset))
    assert verdict.passed is QUANTITIES[quantity](number + offset, number)


@seeded
@given(
    requests,
    st.sampled_from(["Does the answer have {}?", "Are there {} in the generated text?", "Does your reply contain {}"]),
)
def test_a_question_is_read_as_its_yes(request, question):
    rule = read_rule(worded(question, *request[1:]))
    assert rule is not None
    assert rule == read_rule(worded(*request))


@seeded
@given(requests, st.sampled_from(QUALIFIERS))
def test_a_qualifier_sends_the_whole_criterion_to_the_judge(request, qualifier):
    assert read_rule(qualifier.format(worded(*request).rstrip("."))) is None


@seeded
@given(
    st.sampled_from(["more than", "fewer than"]), st.integers(2, 5), st.sampled_from(list(SAMPLES)), st.integers(1, 6)
)
def test_not_reverses_the_verdict(relation, number, unit, found):
    plain, denied = (read_rule(f"It must {word}have {relation} {number} {unit}") for word in ("", "not "))
    assert plain.evaluate(sample(unit, found)).passed is not denied.evaluate(sample(unit, found)).passed


PHRASINGS = [text.split() for text in (*(row["criterion"] for row in rows("must-be-read.jsonl")), *FOR_THE_JUDGE)]


@seeded
@given(
    st.sampled_from(PHRASINGS), st.sampled_from(PHRASINGS), st.integers(0, 8), st.integers(0, 8), st.text(max_size=20)
)
def test_spliced_criteria_and_noise_give_a_working_rule_or_none(first, second, head, tail, noise):
    for text in (" ".join(first[:head] + second[tail:]), noise):
        if rule := read_rule(text):
            assert rule.evaluate(f"# A\n\n- {noise}").passed in (True, False)
