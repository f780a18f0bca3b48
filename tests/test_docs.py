import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from reflexion_agent.testing import ScriptedModel, answer
from tests.guide.outputs import reads_as

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples" / "README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
MARKDOWN = MarkdownIt().enable("table")
# Replaced in the example's text. A patched name would stay in any module that is first imported during the test.
REAL_MODEL = re.compile(r"\b(?:LiteLLMModel|LocalModel|choose_model)\(")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples_in(page):
    """Each example, and its output if "This prints:" shows it. The guide's titled files run in tests/guide."""
    pattern = r"^```python\n(.*?)^```$(?:\s+This prints:\s+```text\n(.*?)^```$)?"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def stand_in(*args, **kwargs):
    return ScriptedModel(lambda prompt: answer("An answer.") if "New task:" in prompt else "Yes")


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=name_of)
def test_the_python_examples_run_and_print_what_is_shown(page, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__", "stand_in": stand_in}
    for number, (example, shown) in enumerate(examples_in(page)):
        source = REAL_MODEL.sub("stand_in(", example)
        # In a file, because smolagents' @tool reads its function's source.
        script = tmp_path / f"example_{number}.py"
        script.write_text(source, encoding="utf-8")
        exec(compile(source, script, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or reads_as(printed, shown), f"The page shows:\n{shown}\nBut this was printed:\n{printed}"


def links_in(page):
    for block in MARKDOWN.parse(page.read_text(encoding="utf-8")):
        for token in block.children or ():
            if target := token.attrGet("href") or token.attrGet("src"):
                yield target


def anchors_in(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for opening, heading in pairwise(MARKDOWN.parse(page.read_text(encoding="utf-8"))):
        if opening.type == "heading_open":
            words = "".join(token.content for token in heading.children).lower()
            anchor = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def broken_links(page):
    for link in links_in(page):
        address = urlsplit(link)
        if address.scheme:
            continue
        target = page.parent / unquote(address.path) if address.path else page
        if not target.exists() or (address.fragment and unquote(address.fragment) not in anchors_in(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `run` method, again\n\n```\n# A comment\n[code](no.md)\n```\n\n"
        "[a](#the-run-method-again) [b](page.md#a-comment) [c](#gone) ![d](gone.png) [e](https://example.org/#x)",
        encoding="utf-8",
    )
    assert list(broken_links(page)) == ["page.md#a-comment", "#gone", "gone.png"]


@pytest.mark.parametrize("page", [page for page in PAGES if page.parent.name == "guide"], ids=name_of)
def test_a_test_follows_each_page_of_the_guide_that_shows_output(page):
    test = ROOT / "tests" / "guide" / f"test_{page.stem.replace('-', '_')}.py"
    assert test.exists() or "```console" not in page.read_text(encoding="utf-8")
