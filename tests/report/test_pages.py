import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from reflexion_agent.core.state import Progress
from reflexion_agent.experiments.analysis.summary import summarise
from reflexion_agent.experiments.reporting.files import write_experiment
from reflexion_agent.report.pages import changes, run_page, verdict_grid
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.experiments.simulation import SETTINGS, outcome
from tests.helpers import is_right, make_agent

HOSTILE = '"></pre><script>alert(1)</script><iframe src=x> {{ 7*7 }} | [a](b) *c*'
KEY = "a-key-that-must-stay-secret-1234"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile_events(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    events, text = [], f"{HOSTILE} {KEY}"
    replies = code(f"print({text!r})\nraise ValueError({text!r})"), answer(text), answer(f"{text} again")
    checks = [lambda _: (False, text), lambda _: True]
    reflector = ScriptedModel(text)
    make_agent(*replies, evaluators=checks, max_trials=2, reflection_model=reflector, on_event=events.append).run(text)
    return events


def test_a_runs_page_is_self_contained_and_its_text_stays_text(hostile_events):
    html = run_page(Progress(hostile_events))
    page = Page(html)
    assert page.tags.isdisjoint({"script", "iframe"})
    assert page.links == []
    assert page.text.count(HOSTILE) >= 8
    assert KEY not in html


@pytest.mark.parametrize(
    ("task", "heading"), [("Go.", "Go."), ("\nGo.\r\nThen stop.", "Go."), ("a" * 200, "a" * 119 + "…")]
)
def test_a_page_is_headed_by_the_start_of_the_task_and_holds_all_of_it(task, heading):
    events = []
    make_agent(answer("right"), evaluators=[is_right], on_event=events.append).run(task)
    html = run_page(Progress(events))
    assert f"<h1>{heading}</h1>" in html
    assert task.replace("\r", "") in Page(html).text


def test_checks_of_one_name_get_a_row_each(hostile_events):
    grid = verdict_grid(Progress(hostile_events).trials)
    assert [[verdict.passed for verdict in cells] for _, cells in grid] == [[False, False], [True, True]]


def test_the_difference_between_answers():
    assert changes("a red fox", "a grey fox") == [("span", "a "), ("del", "red "), ("ins", "grey "), ("span", "fox")]
    assert changes("a b\n" * 1500, "a b\n" * 1500 + "c")[-1] == ("ins", "c")
    assert changes("a\n" * 3000, "b") is None


def test_the_report_command(reflexion, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run_id, replies in {"a/1": ["wrong", "right"], "b": ["right"], "c": ["wrong"], "d": ["right"]}.items():
        make_agent(*map(answer, replies), evaluators=[is_right], max_trials=2, store="runs.db").run(
            "Go.", run_id=run_id
        )

    def text_of(*args):
        status, out, _ = reflexion("report", *args, "--store", "runs.db")
        assert status == 0
        return " ".join(Page((tmp_path / out.split()[-1]).read_text(encoding="utf-8")).text.split())

    assert "Reflection 1." in text_of("a/1")
    assert re.search(r"Approval rate: 75%.*trial 1 ?2 trial 2 ?1 2 of the runs in full", text_of("--limit", 2))
    assert "Approval rate: 50%" in text_of("b", "c")
    assert reflexion("report", "absent", "--store", "runs.db")[0] == 2
    assert reflexion("report", "b", "--store", "runs.db", "--out", "runs.db")[0] == 2


def test_an_experiments_files(hostile_events, tmp_path):
    outcomes = [outcome(task, arm, [False, True]) for task in (HOSTILE, "../up") for arm in ("retry", "reflect")]
    outcomes[0] = replace(outcomes[0], ending="crashed", error=HOSTILE)
    summary = summarise(outcomes, settings=SETTINGS | {"tasks": HOSTILE})
    write_experiment(tmp_path, summary, outcomes, lambda run_id: hostile_events)

    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.tags.isdisjoint({"script", "iframe"})
    assert len(set(page.links)) == 2 + len(outcomes)
    assert all((tmp_path / link).is_file() for link in page.links)
    for chart in tmp_path.glob("*.svg"):
        assert "reflect" in ElementTree.parse(chart).getroot().itertext()

    markdown = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert Page(MarkdownIt().enable("table").render(markdown)).text.count(HOSTILE) == 2
    assert markdown.endswith(f"{summary.conclusion}\n")
    results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert (results["format"], results["arms"][0]["pass_rate"]["value"], len(results["outcomes"])) == (1, 1, 4)


def test_notes_read_as_sentences_and_other_lists_as_lists(hostile_events, tmp_path):
    outcomes = [outcome("a", arm, [True]) for arm in ("retry", "reflect")]
    settings = SETTINGS | {"notes": ["Skipped one.", "Read two."], "arms": ["retry", "reflect"]}
    write_experiment(tmp_path, summarise(outcomes, settings=settings), outcomes, lambda run_id: hostile_events)

    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert "Skipped one. Read two." in text
    assert "retry, reflect" in text
