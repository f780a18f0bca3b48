import json

import pytest
from smolagents import tool

from reflexion_agent import ReflexionAgent
from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.evaluators import Grounded
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.testing import ScriptedModel, code

SEARCH = """## Search Results

[Sea level](https://example.org/sea/level-2024)
The sea rose by 21.5 cm since 1900, and the rate isn’t
slowing. Coastal towns are planning for more.

[Mercury](https://en.example.org/wiki/Mercury_(planet)) and https://example.org/find?q=tide&copy=2."""


def check(answer, *observations, **options):
    return Grounded(**options).evaluate(answer, Context(observations=observations or (SEARCH,)))


@pytest.mark.parametrize(
    "citation",
    [
        "https://example.org/sea/level-2024.",
        "(https://example.org/sea/level-2024),",
        "[the report](https://example.org/sea/level-2024)",
        '[the report](https://example.org/sea/level-2024 "A title of my own")',
        "<https://example.org/sea/level-2024/>",
        "**https://EXAMPLE.org/sea/level-2024#results**",
        "“https://example.org/sea/level-2024”",
        "`http://example.org/sea/level-2024`",
        "www.example.org/sea/level-2024",
        "example.org/sea/level-2024",
        "https://example.org/sea/level-2024[1]",
        "https://example.org/sea/level-2024—it says",
        "（https://example.org/sea/level-2024）。",
        "https://example.org/sea/level-2024?utm_source=chat",
        "https://example.org/find?copy=2&q=tide",
        "\n> Coastal towns are planning\n> - The report\n",
        '\n> *"Coastal towns are planning"* - The report\n',
        "[one](https://example.org/sea/level-2024),[two](https://en.example.org/wiki/Mercury_(planet))'s",
        "https://en.example.org/wiki/Mercury_%28planet%29",
        "https://example.org/find?q=tide&amp;copy=2",
        '"The sea rose by 21.5 cm"',
        "“the rate isn't slowing,”",
        "'the rate isn't slowing'",
        '"The sea rose ... since 1900"',
        '"[Many] towns are planning for more."',
        '"The sea **rose** by 21.5 cm"',
        "\n> Coastal towns are\n> planning for more.\n> — The report\n",
        '\n> "Coastal towns are planning", says the report\n',
    ],
)
def test_a_real_citation_passes_however_it_is_written(citation):
    verdict = check(f"See {citation} for more", min_sources=1)
    assert verdict.passed is True, verdict.findings


@pytest.mark.parametrize(
    "citation",
    [
        "https://example.org/sea",
        "https://example.org",
        "https://example.org/sea/level-202",
        "https://example.org/sea/level-2024/appendix",
        "https://example.org/sea/level-2024?page=2",
        "https://example.org/sea/level-2024#/other",
        "https://example.org/Sea/Level-2024",
        "https://example.org.invented.test/sea/level-2024",
        "`https://invented.test/a`",
        "\n```\nhttps://invented.test/a\n```\n",
        "www.invented.test/a",
        "[the report](example.com/report)",
        '"the rate ... slowing"',
        '"the sea is falling “very” fast"',
        '“they said "go" to all of them”',
        "<blockquote>Coastal towns have given up.</blockquote>",
        "\n- One:\n    > Coastal towns have given up.\n",
        "_https://invented.test/a_",
        "the report.https://invented.test/a",
        "https://example.org/sea/level-2024,https://invented.test/a",
        "[https://example.org/sea/level-2024](https://invented.test/a)",
        "[https://invented.test/a](https://example.org/sea/level-2024)",
        '"The sea rose by 21"',
        '"The sea rose by -21.5 cm"',
        '"The sea rose by 21.5%"',
        '"Coastal towns are plan"',
        "“the rate is slowing”",
        "‘the rate is slowing’",
        "« the rate is slowing »",
        '"since 1900 ... The sea rose"',
        '"[all of it made up]"',
        '"the `rate` is slowing"',
        'a 5" gauge and "OK" and "the rate is slowing"',
        "\n> Coastal towns have given up.\n",
    ],
)
def test_an_invented_citation_fails_and_sends_the_actor_back_to_search(citation):
    verdict = check(f"See {citation} for more")
    assert verdict.passed is False
    assert [finding.repair.startswith("Search again") for finding in verdict.findings] == [True]


@pytest.mark.parametrize(
    "answer",
    [
        "The so-called \"king tide\" isn't what the towns' planners fear.",
        'Run `print("one two three")`.',
        "In the '90s most of the towns' walls held.",
        "> **Note:** this is my own view.",
        ">>> add(1, 2, 3)",
        "Node.js/Deno or ASP.NET/C#",
        'Here: {"summary": "three plain words"}',
        {"summary": "three plain words"},
        '{"summary": "three plain words"}',
        0,
    ],
)
def test_what_is_no_citation_is_not_checked(answer):
    assert check(answer).passed is True
    assert check(answer, min_sources=1).findings[0].found == "0"


def test_citations_inside_data_are_checked():
    verdict = check({"sources": [{"url": "https://invented.test/a", "says": 'It is "not there at all".'}]})
    assert [finding.where for finding in verdict.findings] == [
        'link "https://invented.test/a"',
        'quotation "not there at all"',
    ]


@pytest.mark.parametrize("encode", [json.dumps, ascii, lambda data: json.dumps(data).replace("/", "\\/")])
def test_a_tool_may_return_encoded_data(encode):
    seen = encode({"text": "The café\nis open late https://example.org/a\nNext", "url": "https://example.org/b"})
    assert check('"The café is open" https://example.org/a https://example.org/b', seen, min_sources=3).passed


def test_a_link_may_end_like_a_possessive():
    assert check("https://example.org/wiki/Lloyd's", "https://example.org/wiki/Lloyd%27s").passed is True


def test_a_field_named_quote_holds_a_quotation():
    assert check({"quotes": ["The sea rose by 21.5 cm"]}, min_sources=1).passed is True
    assert check({"supporting_quote": "The sea is falling"}).passed is False


def test_a_sources_tags_and_footnote_marks_need_not_be_quoted():
    assert check('"The tide was high today"', "<p>The <b>tide</b> was high[12] today</p>").passed is True


def test_a_quotation_cannot_be_joined_from_two_results():
    assert check('"the sea ... is falling"', "the sea is rising", "the price is falling").passed is False


def test_without_a_tool_call_every_link_is_invented():
    assert Grounded().evaluate("https://example.org/sea/level-2024", Context()).passed is False


def test_a_repeated_source_counts_once():
    answer = "https://example.org/sea/level-2024 and https://example.org/sea/level-2024#top"
    assert check(answer, min_sources=2).passed is False


@pytest.mark.parametrize("count", [-1, 1.5, "2", True])
def test_a_bad_count_is_refused(count):
    with pytest.raises(ValueError, match="min_sources"):
        Grounded(count)


LINK = "https://shop.example/returns"


def after(*calls, answer=f"See {LINK}"):
    return Grounded().evaluate(answer, Context(tool_calls=calls)).passed


def test_a_link_that_only_a_404_repeats_is_not_grounded_in_any_trial():
    @tool
    def visit(url: str) -> str:
        """Reads a page.

        Args:
            url: Its address.
        """
        return f"Error fetching the webpage: 404 Client Error: Not Found for url: {url}"

    model = ScriptedModel(code(f"visit({LINK!r})\nfinal_answer('See {LINK}')"), code(f"final_answer('At {LINK}')"))
    agent = ReflexionAgent([visit], model, evaluators=[Grounded()], strategy="retry", max_trials=2, verbosity_level=-1)
    result = agent.run("How do I return a parcel?")
    assert (result.success, result.trials) == (False, 2)


@pytest.mark.parametrize(
    "message",
    [
        f"404 Not Found: {LINK}",
        f"GET {LINK} returned 404",
        f"Error: the server at {LINK} did not answer",
        f"ConnectionError: {LINK}",
        f"Could not open {LINK}",
        f"HTTP 503\nTry {LINK} later.",
        json.dumps({"url": LINK, "status_code": 410}),
        json.dumps({"error": "no such page", "url": LINK}),
    ],
)
def test_an_error_message_is_no_source(message):
    assert after(ToolCall("open", {"page": "returns"}, message)) is False
    assert check(f"See {LINK}", message).passed is False


@pytest.mark.parametrize(
    "opening", ["Error handling in Python", "404 people replied", '{"error": null, "status": 200}']
)
def test_a_result_may_speak_of_errors(opening):
    assert after(ToolCall("search", {"query": "help"}, f"{opening} {LINK}\nFix a 404 Not Found")) is True


@pytest.mark.parametrize("arguments", [{"url": LINK}, {"url": "shop.example/returns"}, {"notes": [f"Read {LINK}."]}])
def test_a_link_that_a_tool_was_given_must_come_from_another_call(arguments):
    echo = ToolCall("use", arguments, f"Done with {LINK}/")
    assert after(echo) is False
    assert after(echo, ToolCall("search", {"query": "returns"}, LINK)) is True


@pytest.mark.parametrize(
    ("result", "passed"),
    [
        ("Nothing matches 'returns are always free'.", False),
        ("Results for returns are always free:\n1. Delivery takes a week.", False),
        ({"query": "returns are always free", "hits": []}, False),
        ("Our returns are always free of charge.", True),
        ("Results for returns are always free:\n1. Our returns are always free.", True),
    ],
)
def test_a_query_is_a_source_only_where_the_search_found_it(result, passed):
    call = ToolCall("search", {"query": "returns are always free"}, result)
    assert after(call, answer='It says "returns are always free".') is passed


@pytest.mark.parametrize(
    ("argument", "result", "passes"),
    [
        ("/returns", "Nothing lives at https://shop.example/returns", False),
        ("returns", "Sorry, we could not find https://shop.example/returns", False),
        ("returns", "We were unable to open https://shop.example/returns", False),
        ("returns", "Sorry seems hard to say: https://shop.example/returns", True),
        ("/help", "See https://shop.example/returns", True),
    ],
)
def test_an_apology_or_the_echo_of_a_path_is_no_source(argument, result, passes):
    context = Context(tool_calls=(ToolCall("fetch", {"path": argument}, result),))
    assert Grounded().evaluate("See https://shop.example/returns", context).passed is passes
