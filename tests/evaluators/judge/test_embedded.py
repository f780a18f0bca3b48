from os.path import commonprefix

from reflexion_agent.evaluators.judge.embedded import rule_on
from tests.evaluators.judge.scripted import ScriptedEmbedded, odds


def test_every_question_about_an_answer_opens_with_it_so_that_the_engine_reads_it_once():
    judge, answer, items = ScriptedEmbedded(odds(9)), "word " * 399 + "end", [f"Rule {number}" for number in range(5)]
    rulings = [*rule_on(judge, "Write.", answer, items), *rule_on(judge, "Write.", answer, items, evidence="A page.")]
    assert [ruling.passed for ruling in rulings] == [True] * 10
    assert answer in commonprefix(judge.prompts)  # noqa: RUF071 - these are not paths
    assert "A page." in commonprefix(judge.prompts[5:])  # noqa: RUF071
