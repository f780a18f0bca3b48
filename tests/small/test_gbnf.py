"""The actor's grammars on the real engine. A model of random weights tries whatever they allow."""

import ast
import re

import pytest

from reflexion_agent.models.chat import message
from reflexion_agent.small import LocalModel, gbnf

TAGS = ("<code>", "</code>")


@pytest.fixture
def samples(tiny_gguf):
    def draw(grammar, likely, count=30, max_tokens=200):
        model = LocalModel(tiny_gguf, seed=0, threads=1, temperature=1.0, min_p=0.0, max_tokens=max_tokens)
        bias = [[character, 5.0] for character in likely]
        return [model.generate([message("user", "Go")], grammar=grammar, logit_bias=bias).content for _ in range(count)]

    return draw


def test_the_first_step_is_a_well_formed_call(samples):
    functions = {
        "search": {"query": {"type": "string"}, "safe": {"type": "boolean", "nullable": True}},
        "now": {},
        "list_all": {"a": {"type": "boolean", "nullable": True}, "b": {"type": "boolean", "nullable": True}},
    }
    replies = samples(gbnf.first_step(TAGS, functions, ["city"]), '"\\snlc,')
    calls = [ast.parse(re.fullmatch(r"<code>\nprint\((.*)\)\n</code>", reply, re.DOTALL)[1]) for reply in replies]
    assert {call.body[0].value.func.id for call in calls} == set(functions)
    for call in (each.body[0].value for each in calls):
        given = {keyword.arg for keyword in call.keywords}
        assert given <= set(functions[call.func.id]) and ("query" in given) == (call.func.id == "search")


def test_an_answer_holds_only_known_links(samples):
    known = ["https://a.org/x?q=1", 'http://b.org/é"/']
    replies = samples(gbnf.later_step(TAGS, known, code="none"), ":/ ", count=10, max_tokens=150)
    finished = [
        link for reply in replies for link in re.findall(r'://(.\.org/(?:é"|[^\s)>"`]*))[/.,;]*[ \n)>"`]', reply)
    ]
    assert {link.rstrip("/.,;") for link in finished} == {"a.org/x?q=1", 'b.org/é"'}
    assert not any(re.search(r"://[^ab]", reply) for reply in replies)


def test_a_markdown_link_closes_where_the_known_link_ends(samples):
    replies = samples(gbnf.later_step(TAGS, ["https://a.org/"], code="none"), "](ht ", count=10, max_tokens=150)
    assert set(re.findall(r"\]\(https?://a\.org/(.)", "\0".join(replies), re.DOTALL)) - {"\0"} == {")"}


@pytest.mark.parametrize(("code", "opening"), [("any", "<code>"), ("answer", "<code>\nfinal_answer("), ("none", None)])
def test_a_later_step_allows_only_so_much_code(samples, code, opening):
    replies = samples(gbnf.later_step(TAGS, [], code=code), "<a", count=12, max_tokens=24)
    blocks = [reply for reply in replies if reply.startswith("<")]
    assert len(blocks) < len(replies) and bool(blocks) == bool(opening)
    assert all(block.startswith(opening) for block in blocks)
