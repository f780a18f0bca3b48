"""Criteria as people word them, on answers as models write them."""

import pytest

from reflexion_agent.evaluators.rules import measured_facts, read_rule


def passed(criterion, answer):
    return read_rule(criterion).evaluate(answer).passed


@pytest.mark.parametrize(
    ("criterion", "passes", "fails"),
    [
        ("Do not repeat any word more than twice.", "The cat sat down.", "Go, go, go!"),
        ("No word appears more than twice.", "go go home now", "go go go"),
        ("Avoid using the same word more than 3 times", "a a a b b", "a a a a"),
        ("Use each word only once", "one two three", "one two One"),
        ("Never use a sentence more than twice", "Hi. Hi. Bye.", "Hi. Hi. Hi."),
        ("Don't use any emoji more than once", "🙂 🎉", "🙂 🙂"),
        ("Do not use a comma more than twice", "a, b, c", "a, b, c, d"),
        ("Is the answer shorter than 4 words?", "It is blue.", "It is very blue."),
        ("Does the generated text contain 3 words or fewer?", "Back at noon.", "I am back at noon."),
        ("Is the length of the generated output between 3 and 6 words?", "The dog came home.", "Dog home."),
        ("Does each line contain exactly 2 words?", "red sky\nblue sea", "red sky\nsea"),
        ('Is the word "tax" used at least twice?', "Tax on tax.", "Tax."),
        ("Does the answer avoid using any commas?", "Yes.", "Yes, sir."),
        ("Does the answer not exceed 2 words?", "Yes sir.", "Yes it does."),
        ("Use only lowercase letters (no capitals at all)", "hello", "Hello"),
        ("Use only words that start with the letter s", "Some snakes slide.", "Some snakes run."),
        ("Do not use words that start with the letter z", "A lazy dog.", "A zebra."),
        ('Every word ends with "ing"', "Singing, dancing.", "Singing loudly."),
        ('Each line starts with "B"', "Bees hum\nBirds sing", "Bees hum\nOwls hoot"),
        ('Each sentence starts with "I"', "I ran. I hid.", "I ran. It hid."),
        ("Make sure to only use capital letters in your whole reply.", "HELLO", "Hello"),
        ("All letters in your reply must be lower case letters.", "hello", "Hello"),
        ("At least 2 words in the reply should be in all caps.", "STOP right NOW", "STOP right now"),
        ("Put the title in double angular brackets, such as <<my poem>>.", "<<Rain>>\nIt fell.", "Rain\nIt fell."),
        ("Include at least 2 placeholders, like [name] or [date]", "[town], [day]", "[town]"),
        ("Highlight at least 2 phrases with Markdown", "*a* and **b**", "*a* and b"),
        ("Wrap everything into one JSON block.", '```json\n{"a": 1}\n```', "a: 1"),
        ('The reply should end with the phrase "all done".', "The race was all done", "All done was the race"),
        ("Do not include the words cheap, fast, or good in the response.", "A fine soap.", "A good soap."),
        ("Make sure the letter e appears at least twice and avoid using commas.", "Here then.", "Here, then."),
        ("Make sure there are 2 bullets and avoid commas", "- a\n- b", "- a\n- b, c"),
        ("Your answer should be less than 3 sentences.", "Buy it. Now.", "Buy it. Now. Please."),
        ("Finish with a postscript that starts with P.S.", "Hi.\n\nP.S. Call me.", "P.S. Call me.\n\nThat is all."),
    ],
)
def test_wordings(criterion, passes, fails):
    assert (passed(criterion, passes), passed(criterion, fails)) == (True, False)


TEXT = "It rains, and we stay in. " * 20
FENCES = [f"```{label}\n{{}}\n```" for label in ("markdown", "text", "", "python")]
FENCES += ["~~~\n{}\n~~~", "```md\n{}", "````md\n```text\n{}\n```\n````", "> ```\n> {}\n> ```"]


@pytest.mark.parametrize("wrapping", [*FENCES, "> {}", "# {}", "| a |\n|---|\n| {} |", "`{}`", "<!-- {} -->", "**{}**"])
@pytest.mark.parametrize("criterion", ["At most 10 words", "At most 3 sentences", "No commas", "All lowercase"])
def test_no_text_escapes_a_limit_by_its_wrapping(criterion, wrapping):
    assert passed(criterion, "here it is:\n\n" + wrapping.format(TEXT.strip())) is False


@pytest.mark.parametrize(
    "wrapping", ["```js\nf(); // {}\n```", "```a {}\n```", "![{}](a.png)", '[a](/b "{}")', "|a|\n|-|\n|b|{}|"]
)
def test_words_count_wherever_they_are_written(wrapping):
    assert passed("At most 10 words", "Here:\n\n" + wrapping.format(TEXT)) is False


def test_code_is_not_prose_and_fenced_prose_is_still_a_code_block():
    assert passed("Exactly 1 sentence and no commas", "Call it so.\n\n```python\nf(1, 2)\n```") is True
    assert passed("No headings", "Run this.\n```\n# install it\nmake all\n```") is True
    assert passed("Reply in JSON format", "```\n[1, 2, 3]\n```") is True
    assert passed("Exactly 1 code block", "Here:\n```text\nOne.\n\nTwo.\n```") is True
    assert passed("Exactly 2 bullets", "```md\n- a\n```\n```md\n- b\n```\nDone.") is True


@pytest.mark.parametrize(
    "target", ["URL", "link2", "#top", "https://...", "https://link2", "www.", "<your-url>", "/two"]
)
@pytest.mark.parametrize("unit", ["different links", "links", "Markdown links", "URLs"])
def test_a_link_that_leads_nowhere_meets_no_minimum(target, unit):
    assert passed(f"At least 2 {unit}", f"[one](https://a.org) and [two]({target})") is False
    assert passed(f"At least 2 {unit}", "[one](https://a.org) and [two](http://localhost:80/b)") is True


def test_a_link_that_leads_nowhere_breaks_a_ban_and_is_no_link_to_the_judge():
    answer = "[one](link1) and [two](URL)"
    assert (passed("At least 2 different links", answer), passed("No links", answer)) == (False, False)
    assert "0 links" in measured_facts(answer)


@pytest.mark.parametrize(
    "letter",
    [
        "Dear Jo,\n\nI am well.\n\nBest,\n\nSam",
        "Dear Jo,\nI am well.\nBest,\nSam",
        "dear jo,\n\ni am well\n\nall the best,\n\nsam",
        "Subject: Some news from home\n\nDear Dr. Li:\n\nI am well.\n\nKind regards\n[Your Name]",
        "12 Mill Road\nLeeds\n\n3 May 2025\n\nDear Sir or Madam,\n\nI am well.\n\nYours,\nHead of Sales, Acme Inc.",
        "Hi Jo,\n\nI am well.\n\n— Sam",
        "Dear Jo,\n\nI am well.\n\nWith love and best wishes\n\nSam Li\nSenior software engineer\nsam@a.org",
        "A note from the beach\n\nI am well.",
    ],
)
def test_a_letters_greeting_and_signature_are_neither_sentences_nor_paragraphs(letter):
    assert passed("Write at least 3 sentences.", letter) is False
    assert passed("Exactly 1 sentence and exactly 1 paragraph", letter) is True


@pytest.mark.parametrize(
    "layout",
    [
        "Pros:\n{}\n\nCons:\n{}",
        "Here it is:\n\nPROS\n{}\nCONS\n{}",
        "Pros: {}\n\nCons: {}",
        "**Pros:** {}\n\n**Cons:** {}",
        "# Review\n\n1. Pros\n{}\n\n2. Cons\n{}",
        "Pros - {}\n\nCons - {}",
        "- Pros: {}\n- Cons: {}",
        "## Pros\n{}\n## Cons\n{}",
    ],
)
def test_a_section_needs_a_title_but_no_markdown(layout):
    answer = layout.format("It is cheap.", "It is slow.")
    assert passed('Include two sections: "Pros" and "Cons".', answer) is True
    assert passed('The "Pros" section has exactly 3 words', answer) is True
    assert passed('The "Pros" section mentions "slow"', answer) is False
    assert passed('Include two sections: "Pros" and "Risks".', answer) is False


def test_a_stanza_without_a_stop_is_no_signature():
    assert passed("Exactly 2 paragraphs", "The night is long\nand cold.\n\nThe sun comes up\nover the hill") is True
    assert passed("Exactly 2 sentences", "It is cheap.\n\nIt is slow") is True


def test_a_label_is_no_heading_and_a_mention_is_no_section():
    assert passed("At least 2 sections", "Here it is:\n\nPros:\nCheap.\n\nCons:\nSlow.") is True
    assert passed('Include a heading "Pros"', "Pros:\nIt is cheap.") is False
    assert passed('Include a "Pros" section', "Pros and cons are many.") is False


@pytest.mark.parametrize("marker", ["·\xa0\xa0", "\uf0b7\t", "1.\xa0"])
def test_a_list_from_a_word_processor_is_a_list(marker):
    assert passed("Exactly 2 list items", f"{marker}One\n{marker}Two") is True


@pytest.mark.parametrize(
    ("criterion", "text", "verdict"),
    [
        ("Format: bulleted list", "Hello there.\n\n- a\n- b\n\nHope this helps.", None),
        ("Layout: numbered list", "Here it is.\n\n1. a\n2. b", None),
        ("Format: bulleted list", "- a\n- b", True),
        ("Format: bulleted list", "a and b", False),
        ("The caption is at least 5 words.", 'Here is the caption: "Sunset." Hope you like it!', None),
        ("The caption is at least 5 words.", "Here is your caption: Sunset", None),
        ("The caption is at least 5 words.", "The sun sets over the bay.", True),
        ("The summary has exactly 4 lines.", "Here you go:\nSales rose\nCosts fell\nHope you like it!", None),
    ],
)
def test_code_gives_no_verdict_where_chat_may_stand_around_the_thing_asked_for(criterion, text, verdict):
    assert passed(criterion, text) is verdict
