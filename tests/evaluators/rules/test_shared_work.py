import pytest

from reflexion_agent import Context
from reflexion_agent.evaluators import Criteria
from reflexion_agent.evaluators.rules import Mentions, document


def test_more_rules_on_the_same_parts_split_no_more_text(monkeypatch):
    split = []
    monkeypatch.setattr(document, "words_in", lambda text: split.append(text) or text.split())
    counts = []
    for rules in (1, 20):
        criteria = Criteria([f"No sentence is longer than {5 + n} words." for n in range(rules)])
        split.clear()
        verdicts = criteria.evaluate(f"We tried {rules} rules. They held. All was well.", Context())
        assert [verdict.passed for verdict in verdicts] == [True] * rules
        counts.append(len(split))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize(
    ("phrase", "answer", "is_found"),
    [
        ("istanbul", "İSTANBUL is large.", True),
        ("ılık", "The tea is ILIK.", True),
        ("οδος", "Η ΟΔΟΣ.", True),
        ("Masse", "Die Maße stimmen.", False),
        ("a a", "ba a a", True),
        ("5", "It costs 1.5, or 5,000.", False),
    ],
)
def test_a_phrase_is_found_in_any_case_but_only_whole(phrase, answer, is_found):
    assert Mentions(phrase).evaluate(answer).passed is is_found
