import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reflexion_agent.evaluators.rules import links_in, measured_facts
from reflexion_agent.evaluators.rules.document import document_of
from reflexion_agent.evaluators.rules.units import PARTS, UNITS

CODE = "\n\n```python\n# Not a heading.\nx = f(1, 2)  # https://example.org\n- y\n```\n\n"


def count(unit, answer):
    return len(UNITS[unit].find(document_of(answer)))


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("One. Two! Three? Four", 4),
        ("Dr. Li met Mrs. Jones vs. Mr. Poe.", 1),
        ("It rose 3.5% to $1,200.50. Then it fell.", 2),
        ("Use a renewable, e.g. Wind, i.e. air.", 1),
        ("The U.S. Senate met at 9 a.m. on Jan. 5.", 1),
        ("They moved to the U.S. It was cold.", 2),
        ("Bring pens, ink, etc. Leave at 5 p.m. Sharp.", 3),
        ("J. K. Rowling wrote it. So did I. Take vitamin C. It helps.", 4),
        ("See https://a.org/x.html?q=1. Then rest.", 2),
        ("It is true. https://a.org/proof", 1),
        ('"Stop!" she said. "Why?" He knew.', 3),
        ("Well... maybe. Really?! Yes.", 3),
        ("It ended in 2015. 20 states left.[1] See No. 5.", 3),
        ("all lower. still two.", 2),
        ("A line that is\nwrapped.", 1),
        ("# Title\n\nOne.\n\n1. Two\n2. **Label**: Three. Four.", 4),
        ("1. **Label**\n\n   One. Two.", 2),
        ("你好。再见。", 2),
        (f"One.{CODE}Two.", 2),
        ("", 0),
    ],
)
def test_sentences(text, sentences):
    assert count("sentences", text) == sentences


@pytest.mark.parametrize(
    ("unit", "text", "expected"),
    [
        ("words", "It's a well-known fact—truly - 3.5%", 6),
        ("words", "## Two words\n\n1. **three** [four five](https://a.org)\n- https://a.org/x--y", 6),
        ("words", f"One.{CODE}Two.", 10),
        ("words", "```\nonly code here\n```", 3),
        ("words", "> " * 40 + "deeply quoted", 2),
        ("characters", " **ab** c\r\n", 8),
        ("paragraphs", f"# T\n\nOne\nstill one.\n\n- item\n\n***{CODE}Two.", 2),
        ("lines", "one\ntwo\n\n- three", 3),
        ("headings", f"# A\nB\n===\n#hashtag{CODE}**bold**\n\ntext", 2),
        ("headings", "**A**\ntext\n\n**B:**\n\ntext\n\n**The end**", 2),
        ("Markdown headings", "**A**\ntext", 0),
        ("headings", "# A\n    text\n\n    ## B\n    text", 2),
        ("headings", "```markdown\n# A\n## B\n```", 2),
        ("sections", "# Title\n## A\n### a\n## B", 2),
        ("sections", "# Introduction\ntext\n## A\n## B", 3),
        ("bullets", f"- a\n  - nested\n* b\n• c{CODE}", 3),
        ("bullets", "1. a\n   - b\n   - c", 2),
        ("numbered items", "1. a\n   1. nested\n2) b\n\n**3. c**\n\nIn 2020. No.", 3),
        ("links", f"[https://a.org](https://a.org), <https://b.org>, www.c.org, [d](/d) ![e](https://e.org){CODE}", 4),
        ("URLs", "[d](/d) https://a.org", 1),
        ("figures", "1. CO2 and COVID-19 [3] rose 1,200.5 or 40% by 2030: https://a.org/7", 3),
        ("percentages", "5%, 2.5 percent, 7 per cent, 9 and https://a.org/1%20", 3),
        ("commas", f"a, b https://a.org/x,y{CODE}", 1),
        ("full stops", "It is 3.5 now. See https://a.org.", 2),
        ("emoji", "👍🏽 👨‍👩‍👧 🇫🇷 ❤️ → ©", 4),
        ("tables", "| a | b |\n|---|---|\n| c | d |", 1),
        ("words", "| a | b |\n|---|---|\n| c | d |", 4),
        ("bullets", ["a", "b\nc", 3], 3),
        ("numbered items", ["1. a", "2. b"], 2),
        ("commas", {"a": ["x", "y"], "b": 2}, 0),
    ],
)
def test_counts(unit, text, expected):
    assert count(unit, text) == expected


def test_links_are_given_as_written_once_each_without_the_sentence_around_them():
    text = f"(see https://a.org/x_(y)), **https://b.org/é?a=1&b=2**. [b](https://b.org/é?a=1&b=2) [top](#top){CODE}"
    assert links_in(text) == ["https://a.org/x_(y)", "https://b.org/é?a=1&b=2"]


def test_measured_facts():
    assert measured_facts("# A\n\nUp 5%. See https://a.org and http://www.a.org/.\n\n1. One") == (
        "Length: 8 words, 60 characters, 3 sentences, 1 paragraph.\n"
        "Structure: 1 heading, 1 numbered item, 0 bullets, 0 code blocks.\n"
        "Content: 1 figure, 1 percentage, 2 links (1 distinct)."
    )


def test_an_answer_is_parsed_once():
    assert document_of("the same") is document_of("the " + "same")


PIECES = [
    "\n",
    "\n\n",
    "\r",
    " ",
    "    ",
    "# ",
    "- ",
    "1. ",
    "> ",
    "```",
    "**",
    "[",
    "](",
    ")",
    "|",
    "-|-",
    "a",
    "B.",
    "\0",
]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "www.", "http://"]) | st.text(max_size=2), max_size=25).map("".join))
def test_any_text_can_be_measured_and_no_part_has_more_words_than_the_whole(text):
    document = document_of(text)
    for unit in UNITS.values():
        assert all(isinstance(found, str) for found in unit.find(document))
    for part in ("paragraph", "heading"):
        assert sum(len(each.words) for each in PARTS[part](document)) <= len(document.words)
    assert all(each.name for parts in PARTS.values() for each in parts(document))
