import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reflexion_agent.core.text import MAX_CRITERIA, MAX_CRITERIA_CHARS
from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.evaluators.splitting import split_criteria

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    "text",
    [
        "1. Be brief\n2. Be kind",
        "1) Be brief\r\n2) Be kind\r\n",
        "(1) Be brief (2) Be kind",
        "1.Be brief\n2.Be kind",
        "1. Be brief 2. Be kind",
        "a) Be brief\nb) Be kind",
        "- Be brief\n\n* Be kind",
        "•Be brief\n• Be kind",
        "- [ ] Be brief\n- [x] Be kind",
        "\ufeffBe brief\n---\nBe kind",
        "\n    1. Be brief\n    2. Be kind\n    ",
        "1. Be brief\n        2. Be kind",
        "Be brief\n\tBe kind",
        "1. Be\n   brief\n2. Be\nkind",
        ["Be brief", "2. Be kind", " "],
    ],
)
def test_every_layout_gives_the_same_items(text):
    assert split_criteria(text) == ("Be brief", "Be kind")


@pytest.mark.parametrize(
    "lead_in",
    [
        "Criteria:",
        "Requirements",
        "## Success criteria",
        "**Rules:**",
        "The answer must meet the following criteria:",
        "Your response should satisfy all of the following:",
        "Please follow these rules.",
        "Here are the requirements for your answer:",
        "The criteria are as follows:",
    ],
)
@pytest.mark.parametrize("items", ["\n1. Be brief\n2. Be kind", "\n\n  - Be brief\n  - Be kind", "\nBe brief\nBe kind"])
def test_a_lead_in_that_only_announces_the_list_is_left_out(lead_in, items):
    assert split_criteria(lead_in + items) == ("Be brief", "Be kind")


@pytest.mark.parametrize(
    ("text", "items"),
    [
        (
            "The answer must not:\n- use commas\n- shout",
            ["The answer must not: use commas", "The answer must not: shout"],
        ),
        ("It must not\n1. rhyme\n2. shout", ["It must not: rhyme", "It must not: shout"]),
        ("Avoid: 1. commas 2. puns", ["Avoid: commas", "Avoid: puns"]),
        ("Avoid:\n    commas\n    puns", ["Avoid: commas", "Avoid: puns"]),
        ("Do:\n- smile\nDon't:\n- shout\nBe brief", ["Do: smile", "Don't: shout", "Be brief"]),
        ("Avoid:\nCommas\n\nBe brief", ["Avoid: Commas", "Be brief"]),
        ("## Never\n- shout\n## Always\n- smile", ["Never: shout", "Always: smile"]),
        ("Optional criteria:\n- A table", ["Optional criteria: A table"]),
        ("Title rules\n1. No commas", ["Title rules: No commas"]),
        ("Include the following:\n- A table", ["Include the following: A table"]),
        ("Criteria:\n1. Avoid:\n   - puns\n2. Ends", ["Avoid: puns", "Ends"]),
        ("Meet one of these criteria:\n- a link\n- a table", ["Meet one of these criteria: a link; a table"]),
        ("Follow the rules\nBe brief", ["Follow the rules", "Be brief"]),
        ("1. Each line:\n   - rhymes\n   - scans\n2. Ends", ["Each line: rhymes", "Each line: scans", "Ends"]),
        ("1. Has a summary.\n   - short\n   - last\n2. Ends", ["Has a summary: short; last", "Ends"]),
        ("At least one of these:\n- a link\n- a table", ["At least one of these: a link; a table"]),
        ("Rate it from 1 to 3:\n1. poor\n2. fair\n3. good", ["Rate it from 1 to 3: poor; fair; good"]),
        ("Headings in this order:\n1. A\n2. B", ["Headings in this order: A; B"]),
        ("- It has a link, or\n- It has a table", ["It has a link, or It has a table"]),
        ("It has no links\nunless asked", ["It has no links unless asked"]),
        ("1. It mentions the\nParis Agreement", ["It mentions the Paris Agreement"]),
        ("Under 100 words\nno commas", ["Under 100 words", "no commas"]),
        ("1. Count to 2. 2. Stop.", ["Count to 2.", "Stop."]),
        ("A dangling lead-in:", ["A dangling lead-in:"]),
    ],
)
def test_lead_ins_nesting_and_wrapping_keep_their_meaning(text, items):
    assert list(split_criteria(text)) == items


@pytest.mark.parametrize(
    "text",
    [
        "3.5 stars at least",
        "-5 is the lowest value",
        "100 words at most. No commas.",
        "Rate it from 1. Then explain 2. Be kind.",
        'It says "1. Mix 2. Bake"',
        "**Bold** is banned",
        "J. Smith is named",
    ],
)
def test_what_only_looks_like_a_list_stays_whole(text):
    assert split_criteria(text) == (text,)


@pytest.mark.parametrize("criteria", [None, 3, b"bytes", {"a"}, {"a": 1}, ["fine", len], [["nested"]]])
def test_only_strings_are_criteria(criteria):
    with pytest.raises(TypeError, match="string"):
        split_criteria(criteria)


def test_the_limits_are_exact():
    assert len(split_criteria(["Fine."] * MAX_CRITERIA)) == MAX_CRITERIA
    assert split_criteria("x" * MAX_CRITERIA_CHARS)
    for count in (MAX_CRITERIA + 1, 20 * MAX_CRITERIA):
        with pytest.raises(ValueError, match=f"limit is {MAX_CRITERIA}"):
            split_criteria("Fine.\n" * count)
    with pytest.raises(ValueError, match="20,001 characters"):
        split_criteria(["x" * MAX_CRITERIA_CHARS, "y"])


words = st.sampled_from(["has", "3.5", "the", "Paris", '"2. x"', "links", "e.g.", "10-20", "naïve"])
sentences = st.lists(words, min_size=1, max_size=12).map(lambda some: f"It {' '.join(some)} here.")


@seeded
@given(
    items=st.lists(sentences, min_size=1, max_size=12),
    marker=st.sampled_from(["{}. ", "{}) ", "({}) ", "- ", "* ", "• "]),
    margin=st.sampled_from(["", "    ", "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_items_survive_numbering_indenting_and_wrapping(items, marker, margin, newline):
    lines = []
    for number, item in enumerate(items, start=1):
        first, *rest = textwrap.wrap(item.replace('"2. x"', '"2._x"'), 30, break_on_hyphens=False)
        lines += [margin + marker.format(number) + first, *(f"{margin}   {line}" for line in rest)]
    assert split_criteria(newline.join(lines).replace("_", " ")) == tuple(items)


@seeded
@given(
    st.lists(st.sampled_from(["\n", "\n", "  ", "- ", "1. ", "2. ", ":", "## ", " or ", '"', ".", None]), max_size=40)
)
def test_no_word_is_ever_dropped(pieces):
    text = "".join(f" word{number} " if piece is None else piece for number, piece in enumerate(pieces))
    assert set(re.findall(r"word\d+", text)) == set(re.findall(r"word\d+", " ".join(split_criteria(text))))


@seeded
@given(st.text(max_size=80))
def test_any_text_gives_items_that_are_not_blank(text):
    assert all(item.strip() for item in split_criteria(text))


@pytest.mark.parametrize(
    "heading", ["Things to avoid", "Red flags", "**Pitfalls**", "A bad answer would do this.", "## Faults\n### Style"]
)
@pytest.mark.parametrize("marker", ["- ", "\n1. ", "  a) "])
@pytest.mark.parametrize("before", ["", "Rules:\n- No commas\n\n"])
def test_items_under_a_heading_that_is_not_understood_go_to_the_judge_with_it(before, heading, marker):
    *others, item = split_criteria(f'{before}{heading}\n{marker}Mention "price"')
    assert others == (["No commas"] if before else [])
    assert re.search(r"\w+", heading)[0] in item
    assert item.endswith('Mention "price"')
    assert read_rule(item) is None


@pytest.mark.parametrize(
    ("criteria", "items"),
    [
        ("Things to avoid\nUse emoji", ["Things to avoid: Use emoji"]),
        ("**Red flags**\nUse emoji", ["Red flags: Use emoji"]),
        ("Red flags\n=========\nUse emoji", ["Red flags: Use emoji"]),
        ("- Be kind\nthings to avoid\n- Use emoji", ["Be kind", "things to avoid: Use emoji"]),
        ("1. Pitfalls\n- Shout\n2. Be kind", ["Pitfalls: Shout", "Be kind"]),
        (["Avoid:", "- commas"], ["Avoid: commas"]),
        ("Under 50 words\n- No commas", ["Under 50 words", "No commas"]),
        ("**Under 50 words**\nNo commas", ["**Under 50 words**", "No commas"]),
    ],
)
def test_a_line_over_others_governs_them_unless_it_is_a_rule_itself(criteria, items):
    assert list(split_criteria(criteria)) == items


@pytest.mark.parametrize("heading", ["Red flags", "Automatic fails", "NEVER", "It must not", "What we don't want"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_plain_heading_that_turns_its_lines_round_needs_no_markers(heading, gap):
    assert split_criteria(f"Be kind.\n\n{heading}{gap}Use emoji") == ("Be kind.", f"{heading}: Use emoji")


@pytest.mark.parametrize("criterion", ["Short sentences", "No mistakes", "What it says is true", "Do not shout"])
def test_a_short_criterion_is_no_heading(criterion):
    assert split_criteria(f"{criterion}\nNo commas") == (criterion, "No commas")


@pytest.mark.parametrize("marker", ["{}.", "{})", "·", "•", "\uf0b7", "\uf0a7", "➢", "-", "\u200b•"])
@pytest.mark.parametrize("gap", ["\xa0", "\xa0" * 6 + " ", "\t", "\u202f"])
def test_a_list_pasted_from_a_word_processor_is_as_a_typed_one(marker, gap):
    text = f"{marker.format(1)}{gap}No\xa0commas\r\n\xa0\r\n{marker.format(2)}{gap}At most 5 words\xa0"
    assert split_criteria(text) == ("No commas", "At most 5 words")


@pytest.mark.parametrize("text", ["o\tA link\no\tA table", "1.1\tA link\n1.2\tA table", "I.\tA link\nII.\tA table"])
def test_markers_that_only_a_tab_shows_to_be_such(text):
    assert split_criteria(text) == ("A link", "A table")


@pytest.mark.parametrize(
    "rubric",
    [
        "Grade the humour, where:\nScore of 0.1: A smile.\nScore of 0.5: A laugh.\nScore of 1.0: Tears.\n\nBe fair.",
        "Rate the tone.\n- 0.1: rude\n- 0.5: cold\n- 1.0: warm",
        "Is it correct?\n5 - wholly\n3 - in part\n1 - not at all",
        "Clarity\n**0.0-0.3** = muddled\n**0.4-1.0** = clear",
        "Give 1.0 if it cites the law.\nGive 0.5 if it hints at it.\nIf it does neither, score 0.",
        "Score the reply.\n0.1 is rude.\n1.0 is warm.",
        "Scoring:\n- Warm: 1.0\n- Rude: 0.1",
        "0.1) rude\n1.0) warm",
        "Poor (1): no example\nGood (2): an example",
        "| Score | Meaning |\n|---|---|\n| 0.1 | rude |\n| 1.0 | warm |",
        ["Score 0 if it is rude.", "Score 1 if it is warm."],
    ],
)
def test_a_rubric_is_one_criterion(rubric):
    (item,) = split_criteria(rubric)
    assert re.findall(r"\w+", item) == re.findall(r"\w+", rubric if isinstance(rubric, str) else " ".join(rubric))
    assert split_criteria(item) == (item,)


def test_a_scale_under_one_item_leaves_the_others_alone():
    expected = ("No commas", "Rate the tone: 0.1: rude; 1.0: warm")
    assert split_criteria("1. No commas\n2. Rate the tone:\n   - 0.1: rude\n   - 1.0: warm") == expected
    assert split_criteria(["No commas", "Rate the tone:\n0.1: rude\n1.0: warm"]) == expected


@pytest.mark.parametrize(
    "items",
    [
        ("3 - 5 bullets", "100 - 150 words"),
        ("Give 3 tips", "Give 2 links"),
        ("Suits grade 5 pupils", "Rate 3 films"),
        ("MUST be short.", "MUST be kind."),
        ("MUST be short", "NEVER be rude."),
        ("The answer has at most 50 words", "MUST be kind."),
        ("Friendly tone", "NO emoji"),
    ],
)
def test_numbers_and_capitals_alone_join_no_lines(items):
    assert split_criteria("\n".join(items)) == items


@pytest.mark.parametrize(
    "lines",
    [
        ("Any claim that the answer makes about a drug's dose", "MUST contain a link."),
        ("Prices in the answer", "MUST have a currency"),
        ("The closing remark", "MUST NOT use commas"),
        ("- When the customer asks for a refund, the reply", "SHOULD be under 50 words."),
        ("Wherever the customer asks for data, it returns", "JSON only."),
    ],
)
def test_a_sentence_may_be_wrapped_before_a_word_in_capitals(lines):
    assert split_criteria("\n".join(lines)) == (" ".join(lines).removeprefix("- "),)


@pytest.mark.parametrize(
    "text",
    [
        "Poor: rude\nFair: neutral\nExcellent: warm",
        "A: flawless\nB: minor errors\nF: wrong",
        "Pass: it cites a source\nFail: it cites none",
        "- **Good** - on topic\n- **Bad** - off topic",
        'It must not contain the word\n"red".',
        "It has to end with the phrase\n“Any questions?”",
    ],
)
def test_a_rubric_in_words_and_a_line_wrapped_before_a_quotation_stay_whole(text):
    assert len(split_criteria(text)) == 1


@pytest.mark.parametrize(
    "text", ["Tone: warm\nLength: short", 'Be kind\n"red" must not appear', 'Avoid:\n"red"\n"blue"']
)
def test_other_labels_and_quotations_are_still_split(text):
    assert len(split_criteria(text)) == 2
