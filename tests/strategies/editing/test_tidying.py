"""The edits that code proposes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.strategies.editing.distance import distance
from reflexion_agent.strategies.editing.draft import Draft
from reflexion_agent.strategies.editing.prose import is_prose
from reflexion_agent.strategies.editing.tidying import tidied


def tidy(text, *criteria):
    return tidied(Draft.of(text), [read_rule(each) for each in criteria])


@pytest.mark.parametrize(
    ("text", "criteria", "expected"),
    [
        ("See https://a.org/Map or `help`.", ["All lowercase"], "see https://a.org/Map or `help`."),
        ("In 1990, we had cats, too.", ["No commas"], "In 1990 we had cats too."),
        ('Say "go" — or go; so.', ["No quotation marks", "No em dashes", "No semicolons"], "Say go, or go, so."),
        ("On May 3, 2020, we met—at last.", ["No em dashes", "No commas"], "On May 3 2020 we met at last."),
        ("It is **very** late.", ["No bold text"], "It is very late."),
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
        ("Dr. Lee is in. She is well. Come by.", ["At most 2 sentences"], "Dr. Lee is in. She is well."),
        ("It is safe for\nmost. Truly so. Ask us.", ["At most 7 words"], "It is safe for\nmost. Truly so."),
        ("We bake. Try bread. Come by.", ["At most 4 words", 'Contains "bread"'], "We bake. Try bread."),
        ("The first part.\n\nThe second.\n\nA third.", ["At most 2 paragraphs"], "The first part.\n\nThe second."),
        ("We open. Do come. Bye.", ["At most 2 sentences", 'Ends with "Bye."'], "We open. Bye."),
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
        ("It costs 0,125 or 1,200.", "No commas"),
        ("Write &amp; here.", "No semicolons"),
        ('It is 2" thick.', "No quotation marks"),
        ("use bit.ly/3AbC now.", "All lowercase"),
        ("SEE [IT](docs/setup.md).", "All uppercase"),
        ("Dear Bob,\n\nCome by. Bring Al.\n\nYours, Ada", "Exactly 2 bullet points"),
        ("Here they are: apple and pear.", "A JSON array of 3 strings"),
        ("One more. Two more. Three more. Four more. Five more.", "Exactly 1 sentence"),
        ("It is late.", "At most 2 words"),
        ("It is late.", "At most 5 words"),
    ],
)
def test_code_proposes_nothing_where_it_has_no_small_edit(text, criterion):
    assert tidy(text, criterion) == Draft.of(text)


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
        "SELECT name, age FROM users WHERE id = 1;",
        "Run this one.\n\n    ls -R",
        "host: a.org\nport: 80\ntls: true",
        "make\nsudo make install",
        "Name,Age\nAda,36",
        "- name: Bob\n  tags: [A, B]",
        "Name | Note\n--- | ---\nAda | Well, good.",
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


@pytest.mark.parametrize(
    "answer", ["We open.", '"We open!"', "- Bread\n- Cake", "An old pond\nA frog, a splash", "我们开门。"]
)
def test_sentences_lists_and_verse_are_prose(answer):
    assert is_prose(answer)


def test_a_closing_phrase_displaces_nothing_but_itself():
    assert tidy("Thank you for the 500.", 'Ends with "Thank you"').text == "Thank you for the 500. Thank you"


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
    assert not after.is_only_quoted or after.text[1:-1] == text.strip()
