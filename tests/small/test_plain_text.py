import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from smolagents.local_python_executor import fix_final_answer_code
from smolagents.utils import parse_code_blobs

from reflexion_agent.small.plain_text import PlainText

TAGS = ("<code>", "</code>")
MARKDOWN = ("```python", "```")
PYTHON = 'import re\n\ndef digits(text):\n    """Find \'em."""\n    return re.findall("\\d+\\n", text)'
RUST = "fn main() {\n    println!(\"{}\\n\", '\\'');\n}"
JSON = '{"name": "France", "eu": true}'


def code_for(reply, tags=TAGS):
    """What CodeAgent would run."""
    return fix_final_answer_code(parse_code_blobs(PlainText(tags, ("search",)).action(reply), tags))


def answer_for(reply, tags=TAGS):
    call = ast.parse(code_for(reply, tags), mode="eval").body
    assert call.func.id == "final_answer"
    return ast.literal_eval(call.args[0])


@pytest.mark.parametrize("answer", [PYTHON, RUST, JSON, "William Shakespeare", "Paris", "42", "[1, 2]"])
@pytest.mark.parametrize("wrapping", ["{}", "<code>\n{}\n", "<code>{}</code>", "```text\n{}\n```\n"])
def test_an_answer_arrives_unchanged_however_it_was_wrapped(answer, wrapping):
    assert answer_for(wrapping.format(answer)) == answer


@pytest.mark.parametrize(
    "code",
    ["14 * 23 + 57", "total = 3", "print(1 +", "x = search('a')", "def f():\n    return 1\nf()", "final_answer(2)"],
)
@pytest.mark.parametrize("wrapping", ["<code>\n{}\n", "Let me see.\n<code>\n{}\n</code>"])
def test_code_that_does_something_is_run(code, wrapping):
    assert code_for(wrapping.format(code)) == code


@pytest.mark.parametrize("code", ["final_answer(12 * 7)", "print(search('a'))"])
@pytest.mark.parametrize("wrapping", ["{}", "```python\n{}\n```"])
def test_a_call_is_run_even_without_its_tags(code, wrapping):
    assert code_for(wrapping.format(code)) == code


@pytest.mark.parametrize("reply", ["I used search(x) for this.", "```a\nx\n```\nor\n```b\ny\n```"])
def test_text_about_code_is_not_run(reply):
    assert answer_for(reply) == reply


@pytest.mark.parametrize("task", ["Add 2 and 3 in one line of Lua.", "Write a script to add."])
def test_an_untagged_program_is_an_answer_however_the_task_is_worded(task):
    action = PlainText(TAGS, task=task).action("```\nprint(2 + 3)\n```")
    assert parse_code_blobs(action, TAGS) == "final_answer('print(2 + 3)')"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from([*TAGS, *MARKDOWN, *"`'\"\\\n\x00é", "final_answer = ", "'''"]), max_size=8),
    st.sampled_from([TAGS, MARKDOWN]),
)
def test_no_text_breaks_out_of_its_string(pieces, tags):
    reply = f"Like so: {''.join(pieces).replace(tags[0], tags[0] + ' ? ')} Done."
    assert answer_for(reply, tags) == reply


@pytest.mark.parametrize("reply", ["", " \n", "<code>\n"])
def test_an_empty_reply_is_no_answer(reply):
    assert PlainText(TAGS).action(reply) == ""


def test_an_answer_whose_own_quotes_break_its_string_still_arrives():
    assert answer_for("final_answer('Day 1:\\nSee Humayun's Tomb')") == "Day 1:\nSee Humayun's Tomb"


@pytest.mark.parametrize(
    "code",
    ['final_answer("Sum:\n" + str(n) + ".")', 'final_answer("a "b")\nfinal_answer("c")', "final_answer('it's\\t')"],
)
def test_other_broken_code_is_left_to_fail(code):
    assert code_for(code) == code
