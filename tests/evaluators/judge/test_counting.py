"""The judge marks the parts, and code counts them."""

import json

import pytest

from reflexion_agent import Context
from reflexion_agent.evaluators import Criteria
from reflexion_agent.evaluators.rules import read_quotas
from reflexion_agent.testing import ScriptedModel, cut_off
from tests.evaluators.judge.scripted import (
    FAIL_BELOW,
    PASS_FROM,
    ScriptedEmbedded,
    judged_by,
    odds,
    shows_a_decoy,
    verdicts,
)

TIPS = """Care matters, so oil the chain and more.

1. **Oil the chain**: Use a little. Wipe off the rest.
2. **Pump the tyres**: Do it weekly. Soft ones puncture.
3. **Check the brakes**: Squeeze both.

Ride safely. Have fun. See you. Goodbye."""
MARKS = ["Oil the chain", "2. **Pump the tyres**", "check the brakes"]
RIDDLE = "Riddle:\nI have eight legs,\nI spin all day,\n\nI catch the flies\nThat come my way.\n\nSolution: A spider."
BRIEF = "Each tip is explained in 2 to 3 sentences."


@pytest.mark.parametrize(
    ("criterion", "quotas"),
    [
        ("It proposes at least 3 specific strategies.", [(3, None, "")]),
        ("Are two or more sources named, such as a report or an agency?", [(2, None, "")]),
        ("It gives exactly two reasons.", [(2, 2, "")]),
        ("It gives four tips at most.", [(0, 4, "")]),
        ("It does not give more than 3 tips.", [(0, 3, "")]),
        ("It does not ramble and gives at least 3 tips.", [(3, None, "")]),
        ("No tip exceeds 20 words.", [(0, 20, "words")]),
        ("Two or three sentences explain each strategy.", [(2, 3, "sentences")]),
        ("Is the riddle four lines long?", [(4, 4, "lines")]),
        ("Does the slogan fit an 8-word limit?", [(0, 8, "words")]),
        ("It gives 3 tips of 2 sentences each.", [(3, 3, ""), (2, 2, "sentences")]),
        ("It gives at least two reasons for each choice.", []),
        ("No tip has more than 2 examples.", []),
        ("It gives 2 reasons and 3 examples.", []),
        ("It gives at least 3 tips or a link to some.", []),
        ("If it lists tips, it lists at least 3 tips.", []),
        ("The story is about 100 words long.", []),
        ("The poem has 2 lines that rhyme.", []),
        ("It asks for at least 2 years of experience.", []),
        ("It mentions the 2015 talks.", []),
        ("It gives 4 as the answer.", []),
        ("It is polite.", []),
    ],
)
def test_the_numbers_that_code_can_count(criterion, quotas):
    assert [(each.low, each.high, each.unit) for each in read_quotas(criterion)] == quotas


def written(criterion, marks, answer=TIPS, **said):
    judge = ScriptedModel(json.dumps({"verdicts": [{"criterion": 1, "passed": True, "parts": marks, **said}]}))
    (verdict,) = Criteria([criterion]).evaluate(answer, judged_by(judge))
    assert len(judge.calls) == 1 and '"parts"' in judge.prompts[0]
    return verdict


@pytest.mark.parametrize(
    ("criterion", "marks", "passed"),
    [
        ("It gives at least 3 useful tips.", MARKS, True),
        ("It gives at least 3 useful tips.", [MARKS[0], "Pump the tyres (inflate)", "Stop (check the brakes)"], True),
        ("It gives at least 4 useful tips.", MARKS, False),
        ("It gives at least 4 useful tips.", [*MARKS, "Wear a helmet"], False),
        ("It gives at least 4 useful tips.", [*MARKS, "Oil the chain"], False),
        ("It gives at least 4 useful tips.", [*MARKS, "the tyres", "", "..."], False),
        ("It gives at most 2 useful tips.", MARKS, False),
        ("It gives exactly two useful tips.", MARKS, False),
        ("It gives two useful tips.", MARKS, True),
        (BRIEF, MARKS[:2], True),
        (BRIEF, [*MARKS[:2], "Soft ones"], True),
        (BRIEF, MARKS, False),
        ("Each tip is explained in at most 7 words.", MARKS, True),
        ("Each tip is explained in at most 6 words.", MARKS, False),
    ],
)
def test_a_wrong_count_fails_whatever_the_judge_says(criterion, marks, passed):
    assert written(criterion, marks).passed is passed


@pytest.mark.parametrize(
    "answer",
    [
        "## Oil the chain\nUse a little. Wipe it.\n\n## Pump the tyres\nDo it weekly.\n\n## The end\nBye. Ride well.",
        "**Tip 1: Oil the chain**\n\nUse a little. Wipe it.\n\n**Tip 2: Pump the tyres**\n\nDo it weekly.",
        "1. Oil the chain:\n   - Use a little.\n   - Wipe it.\n2. Pump the tyres:\n   - Do it weekly.",
        "Read on. First, oil the chain. Use a little. Wipe it. Second, pump the tyres.",
        "Oil the chain. Use a little.\n\nPump the tyres.",
    ],
)
def test_the_finding_names_the_part_and_its_length_in_any_layout(answer):
    (finding,) = written(BRIEF, ["Oil the chain", "Pump the tyres"], answer).findings
    assert (finding.where, finding.expected, finding.found) == ('The part "Pump the tyres"', "2 to 3 sentences", "1")


@pytest.mark.parametrize(
    ("lines", "mark", "passed"),
    [
        ("four", "I have eight ... come my way.", True),
        ("four", "Riddle: I have ... come my way.", True),
        ("five", "I have eight ... come my way.", False),
        ("four", "I have eight", None),
        ("nine", "I have eight", False),
    ],
)
def test_a_lone_part_is_measured_only_as_far_as_its_end_is_known(lines, mark, passed):
    assert written(f"Is the riddle {lines} lines long?", [mark], RIDDLE, passed=None, doubt="count").passed is passed


@pytest.mark.parametrize(
    ("said", "passed"),
    [({"passed": None, "doubt": "count"}, True), ({"passed": None}, None), ({"passed": False}, False)],
)
def test_a_right_count_settles_only_a_doubt_about_counting(said, passed):
    assert written("It gives at least 3 useful tips.", MARKS, **said).passed is passed


@pytest.mark.parametrize(("reply", "passed"), [("Yes", True), (verdicts(True), True), (verdicts(False), False)])
def test_without_marks_the_judges_own_verdict_stands(reply, passed):
    (verdict,) = Criteria(["It gives at least 9 useful tips."]).evaluate(TIPS, judged_by(ScriptedModel(reply)))
    assert verdict.passed is passed


def embedded(criterion, named, log_odds=9, things="tips", answer=TIPS):
    def reply(prompt):
        if "Rule for a text" in prompt:
            return things
        if "only their names" in prompt or "Copy the first" in prompt:
            return named
        if "one of the tips" in prompt:
            return odds(-9 if 'Is "Ride safely"' in prompt else 9)
        return odds(-9 if shows_a_decoy(prompt) else log_odds)

    (verdict,) = Criteria([criterion]).evaluate(answer, judged_by(ScriptedEmbedded(reply)))
    return verdict


TWO, THREE = "- Oil the chain\n- Pump the tyres", "- Oil the chain\n- Pump the tyres\n- Check the brakes"


@pytest.mark.parametrize(
    ("criterion", "named", "log_odds", "passed"),
    [
        ("It gives at least 3 useful tips.", THREE, PASS_FROM - 0.05, True),
        ("It gives at least 3 useful tips.", THREE, FAIL_BELOW - 0.05, False),
        ("It gives at least 3 useful tips.", TWO, 9, False),
        ("It gives at least 3 useful tips.", f"{TWO}\n- Wear a helmet", 9, False),
        ("It gives at least 3 useful tips.", f"{TWO}\n- Ride safely", 9, False),
        ("It gives at least 3 useful tips.", cut_off(TWO), PASS_FROM - 0.05, None),
        ("It gives at most 2 useful tips.", THREE, 9, False),
        (BRIEF, TWO, PASS_FROM - 0.05, True),
        (BRIEF, THREE, 9, False),
        ("Each tip is explained in 2 to 3 sentences, in French.", TWO, PASS_FROM - 0.05, None),
        ("It is polite and gives at least 3 useful tips.", THREE, PASS_FROM - 0.05, None),
    ],
)
def test_the_embedded_judge_is_held_to_the_same_count(criterion, named, log_odds, passed):
    assert embedded(criterion, named, log_odds).passed is passed


@pytest.mark.parametrize(("lines", "passed"), [("four", True), ("five", False)])
def test_the_embedded_judge_marks_both_ends_of_a_lone_part(lines, passed):
    ends = "First words: I have eight\nLast words: come my way."
    assert embedded(f"Is the riddle {lines} lines long?", ends, things="riddle", answer=RIDDLE).passed is passed


def test_criteria_that_count_the_same_parts_share_one_look_for_them():
    def reply(prompt):
        return "tips" if "Rule for a text" in prompt else TWO if "only their names" in prompt else odds(9)

    judge = ScriptedEmbedded(reply)
    verdicts = Criteria(["It gives at least 3 useful tips.", BRIEF]).evaluate(TIPS, judged_by(judge))
    assert [verdict.passed for verdict in verdicts] == [False, True]
    assert sum("only their names" in prompt for prompt in judge.prompts) == 1


def test_a_number_that_counts_no_parts_is_left_to_the_odds():
    assert embedded("It says that spiders have 8 legs.", "- Eight legs", things="legs").passed is True


@pytest.mark.parametrize(
    ("criterion", "text", "marks", "passed"),
    [
        ("It names exactly 2 drinks.", "- Green tea\n- Tea", ["Tea", "Green tea"], True),
        ("It names at most 2 languages.", "- C\n- C++\n- C#", ["C", "C++", "C#"], False),
        ("It gives at most 1 tip.", "1. Make sure you oil it.\n2. Make sure you dry it.", ["Make sure you"] * 2, False),
        ("Each tip has at most 5 words.", "1. Before every long ride in winter do this: oil it.", ["Before"], False),
        ("Each tip has at most 5 words.", "1. Tip one: Oil the chain every week.", ["Tip one"], True),
    ],
)
def test_items_that_begin_alike_or_hold_a_colon_are_counted_whole(criterion, text, marks, passed):
    judge = ScriptedModel(json.dumps({"verdicts": [{"criterion": 1, "passed": True, "parts": marks}]}))
    assert Criteria(criterion).evaluate(text, Context(judge=lambda _: judge))[0].passed is passed
