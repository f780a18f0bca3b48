"""The edits that code makes alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.repair.distance import distance
from reflexion_agent.repair.draft import Draft, is_prose
from reflexion_agent.repair.tidying import tidied


def tidy(text, *criteria):
    return tidied(Draft.of(text), [read_rule(each) for each in criteria])


@pytest.mark.parametrize(
    ("text", "criteria", "expected"),
    [
        ("See https://a.org/Map or `help`.", ["All lowercase"], "see https://a.org/Map or `help`."),
        ("Come, see 1,200 cats.", ["No commas"], "Come see 1200 cats."),
        ("Hi!! Really?! Yes!", ["No exclamation marks"], "Hi. Really? Yes."),
        ("It is late.", ["Is wrapped in double quotation marks"], '"It is late."'),
        ('"It is late.', ["Is wrapped in double quotation marks"], '"It is late."'),
        ("It is late.", ['Ends with "Thank you."'], "It is late. Thank you."),
        ('"It is late."', ['Ends with "Thank you."'], '"It is late. Thank you."'),
        ("It is late. Thank you!", ['Ends with "Thank you."'], "It is late. Thank you."),
        ("Roses are red\nThe sky is blue", ['Ends with "The end."'], "Roses are red\nThe sky is blue\n\nThe end."),
        ("It is late.", ['Ends with "Thank you."', "All lowercase"], "it is late. thank you."),
        ("Here it is:\n\nHello all. Come in.", ['Starts with "Hello"'], "Hello all. Come in."),
        ("Sow it. Water it. Eat it.", ["Exactly 2 numbered items"], "1. Sow it.\n2. Water it. Eat it."),
        ("Do this:\n\n1. Sow.\n2. Reap.", ["Exactly 2 bullet points"], "Do this:\n\n- Sow.\n- Reap."),
        ("- Sow it.\n- Reap it all.\n- Eat.\n  - Now.", ["Exactly 2 bullet points"], "- Sow it.\n- Reap it all."),
        ("1. Sow.\n2. Reap.\n3. Eat.", ["Exactly 2 numbered items", 'Contains "eat"'], "1. Sow.\n2. Eat."),
        ("Dr. Lee is in. She is well. Come by.", ["At most 2 sentences"], "Dr. Lee is in. She is well."),
        ("We bake daily. Come by. Try our bread.", ["At most 6 words", 'Contains "bread"'], "We bake daily. Try our bread."),
        ("The first part.\n\nThe second.\n\nA third.", ["At most 2 paragraphs"], "The first part.\n\nThe second."),
    ],
)  # fmt: skip
def test_form_and_length_are_put_right(text, criteria, expected):
    draft = tidy(text, *criteria)
    assert draft.text == expected and draft.edits


@pytest.mark.parametrize(
    ("text", "criterion"),
    [
        ("It is late.", 'Contains "bread"'),
        ("It is late.", "At least 10 words"),
        ("It is late.", "Cites at least 1 link"),
        ("Please come. It is late.", 'Does not contain "please"'),
        ("It weighs 1,5 kg.", "No commas"),
        ("One more. Two more. Three more. Four more. Five more.", "Exactly 1 sentence"),
        ("It is late.", "At most 5 words"),
    ],
)
def test_code_makes_nothing_up_and_does_not_gut_a_text(text, criterion):
    assert tidy(text, criterion) == Draft(text)


@pytest.mark.parametrize(
    "answer",
    [
        "def double(x):\n    return 2 * x",
        "fn double(x: i32) -> i32 {\n    2 * x\n}",
        "Run this:\n```sh\nls\n```",
        '{"name": "Ada", "age": 36}',
        '[{"ok": true}, null]',
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "<p>Hello, you.</p>",
        "1, 2, 3",
        {"name": "Ada"},
        12,
        None,
        " ",
        "Word. " * 3000,
    ],
    ids=lambda answer: str(answer)[:12],
)
def test_code_data_and_tables_are_not_prose(answer):
    assert not is_prose(answer)


CRITERIA = [
    "At most 8 words", "Exactly 2 sentences", "No commas", "All lowercase", 'Ends with "Bye now."', 'Starts with "Hi"',
    "Exactly 2 bullet points", "Exactly 3 numbered items", "At most 2 lines", "Is wrapped in double quotation marks",
]  # fmt: skip
PIECES = [
    "Hi",
    " all",
    ",",
    ".",
    "!",
    " It is",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    '"',
    "# ",
    "  ",
    "> ",
    " https://a.org/B",
    "é",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.lists(st.sampled_from(CRITERIA), min_size=1, max_size=4))
def test_an_edit_always_comes_closer_and_is_always_reported(pieces, criteria):
    text, rules = "Well" + "".join(pieces), [read_rule(each) for each in criteria]
    before, after = Draft.of(text), tidy(text, *criteria)
    assert after == before or (after.edits and distance(after, rules) < distance(before, rules))
