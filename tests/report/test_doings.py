"""What a trial did, on the page and on the terminal."""

import io

import pytest
from rich.console import Console

from reflexion_agent import Reflexion, show_event, show_result
from reflexion_agent.core.results import result_of
from reflexion_agent.core.state import Progress
from reflexion_agent.report.pages import run_page
from reflexion_agent.store import RunStore
from reflexion_agent.testing import answer
from reflexion_agent.tools import deferred, once, reused
from tests.helpers import is_right, make_agent
from tests.report.test_pages import HOSTILE, KEY, Page


def on_page(events):
    page = Page(run_page(Progress(events)))
    assert page.tags.isdisjoint({"script", "iframe"})
    return page.text


def on_terminal(events):
    console = Console(file=io.StringIO(), width=400)
    for event in events:
        show_event(event, console)
    show_result(result_of(Progress(events)), console)
    return console.file.getvalue()


views = pytest.mark.parametrize("view", [on_page, on_terminal])


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs.db")


def mailing(store, *, server_is_up=True):
    answers = iter(["wrong", "right"])

    @deferred
    def mail(to):
        if not server_is_up:
            raise OSError("The server is down")

    def act(task, guidance):
        mail("Ann")
        return next(answers)

    Reflexion(act, evaluators=[is_right], strategy="retry", store=store).run("Go.", run_id="r")
    return store.events("r")


@views
def test_tool_calls_and_the_diff_are_shown_as_text(view, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    events, folder, text = [], tmp_path / "work", f"{HOSTILE} [red]{KEY}"
    folder.mkdir()
    (folder / "notes.txt").write_text("old\n")

    @reused
    def look_up(query, key):
        return text if query == "Peru" else {}[query]

    def act(task, guidance):
        (folder / "notes.txt").write_text(look_up("Peru", KEY) + "\n")
        look_up("Mu", 1)

    Reflexion(act, strategy="retry", max_trials=1, workspace=folder, on_event=events.append).run("Go.")
    shown = view(events)
    expected = ['look_up(query="Peru", key="[redacted]")', "KeyError: 'Mu'", "notes.txt", "-old", f"+{HOSTILE} [red]"]
    assert [each for each in expected if each not in shown] == []
    assert shown.count(HOSTILE) == 2
    assert KEY not in shown


@views
@pytest.mark.parametrize(("strategy", "move"), [("retry", "Started afresh."), ("continue", "Went on from trial 1.")])
def test_a_later_trial_says_how_it_began(view, strategy, move):
    events = []
    make_agent(answer("no"), answer("right"), evaluators=[is_right], strategy=strategy, on_event=events.append).run(
        "Go."
    )
    assert view(events).count(move) == 1


def test_only_the_passing_trials_queued_call_is_shown_as_made(store):
    events = mailing(store)
    fates = [line for line in on_page(events).splitlines() if "made mail" in line]
    assert fates == ['not made mail(to="Ann")', 'made mail(to="Ann")']
    assert "Queued, to be made if trial 2 passes" in on_terminal(events)


@views
def test_a_queued_call_that_failed_is_no_success(view, store):
    shown = view(mailing(store, server_is_up=False))
    assert "effect failed" in shown.replace("_", " ")
    assert "The server is down" in shown
    assert [each for each in ("│ success", "Trial 2 success", "Trial 2 passed", "Passed in") if each in shown] == []


@views
def test_a_reopening_is_shown_with_its_feedback_and_its_new_limit(view, store):
    agent = make_agent(answer("right"), evaluators=[is_right], max_trials=1, store=store)
    agent.run("Go.", run_id="r")
    agent.reopen("r", feedback=HOSTILE, more_trials=2)
    shown = " ".join(view(store.events("r")).split())
    assert f"Reopened, for at most 3 trials in all. A person rejected the answer: {HOSTILE}" in shown


def test_the_page_keeps_the_effect_of_an_attempt_that_was_cut_short(store):
    @once
    def charge(amount):
        return "receipt 7"

    def act(task, guidance):
        charge(5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Reflexion(act, strategy="retry", store=store).run("Go.", run_id="r")
    assert "cut-off trial charge(amount=5)receipt 7" in " ".join(on_page(store.events("r")).split())
