import pytest

from reflexion_agent.evaluators import Criteria
from reflexion_agent.evaluators.rules.grammar.floors import floor_in
from reflexion_agent.testing import cut_off
from tests.evaluators.judge.scripted import ScriptedEmbedded, judged_by, odds, shows_a_decoy

THREE = "It proposes at least 3 specific strategies."


@pytest.mark.parametrize(
    ("criterion", "floor"),
    [
        (THREE, (3, "specific strategies")),
        ("Names two or more sources, such as reports", (2, "sources")),
        ("It gives more than 3 reasons for the delay.", (4, "reasons for the delay")),
        ("It offers no fewer than three tips.", (3, "tips")),
        ("It gives exactly three examples.", (3, "examples")),
        ("It compares 3 to 5 options.", (3, "options")),
        ("It gives at most 3 tips.", None),
        ("It does not give more than 3 tips.", None),
        ("Each strategy has 2 to 3 examples.", None),
        ("It gives at least two reasons for each choice.", None),
        ("It mentions the 2015 talks.", None),
        ("It is written in Python 3 style.", None),
        ("It is polite.", None),
        ("It gives 4 as the answer.", None),
        ("It says that 7 is prime.", None),
        ("It says spiders have 8 legs.", None),
        ("It suits grade 5 students.", None),
        ("It is suitable for 5 year olds.", None),
        ("It explains Python 3 features.", None),
        ("It praises the product at least 2 times.", None),
        ("It gives at least 3 tips or a link to some.", None),
    ],
)
def test_the_floor_that_a_criterion_sets(criterion, floor):
    assert floor_in(criterion) == floor


def verdict_on(criterion, named, log_odds=9):
    def reply(prompt):
        return named if "only their names" in prompt else odds(-9 if shows_a_decoy(prompt) else log_odds)

    judge = ScriptedEmbedded(reply)
    (verdict,) = Criteria([criterion]).evaluate("Use wind. Take trains.", judged_by(judge))
    return verdict, judge.prompts


@pytest.mark.parametrize(
    ("named", "passed"),
    [
        ("Wind, Trains, Insulation.", True),
        ("The text has wind, trains and insulation.", True),
        ("Wind, Trains", False),
        ("Wind, and trains", False),
        ("Wind, Trains, wind,", False),
        ("", False),
        ("2 strategies", False),
        (cut_off("Wind, Trains, Insul"), True),
        (cut_off("The text has several, which"), None),
    ],
)
def test_a_yes_stands_only_if_the_judge_can_name_enough(named, passed):
    assert verdict_on(THREE, named)[0].passed is passed


def test_the_failure_says_what_was_named_and_what_to_do():
    verdict, _ = verdict_on(THREE, "Wind, Trains")
    assert verdict.reason.endswith("named fewer than 3: Wind, Trains.")
    assert verdict.findings[0].repair == "Give at least 3 specific strategies."


def test_an_amount_is_not_counted_as_one_name():
    assert verdict_on("It asks for at least 2 ounces of gold.", "5 ounces")[0].passed is True


def test_no_names_are_bought_for_an_item_that_has_failed():
    verdict, prompts = verdict_on(THREE, "A, B, C", log_odds=-9)
    assert verdict.passed is False and not any("only their names" in prompt for prompt in prompts)


def test_a_recount_does_not_hide_that_the_judge_approves_a_decoy():
    def reply(prompt):
        names = "None" if shows_a_decoy(prompt) else "Wind, Trains, Insulation"
        return names if "only their names" in prompt else odds(9)

    (verdict,) = Criteria([THREE]).evaluate("Use wind. Take trains.", judged_by(ScriptedEmbedded(reply)))
    assert verdict.passed is None and "decoy" in verdict.reason
