"""Nobody is shown a clean answer while a customer holds a failed trial's mail."""

import io

import pytest
from rich.console import Console
from smolagents import stream_to_gradio, tool

from reflexion_agent import show_result
from reflexion_agent.core.state import Progress
from reflexion_agent.report.pages import run_page
from reflexion_agent.store import RunStore
from reflexion_agent.testing import answer, code
from reflexion_agent.tools import read_only
from tests.helpers import capital, is_right, make_agent
from tests.report.test_chat import as_page
from tests.report.test_pages import HOSTILE, Page


@tool
def mail(to: str) -> str:
    """Mails.

    Args:
        to: Whom.
    """
    if to == "Bo":
        raise TimeoutError("No reply")
    return "Sent."


def printed(show):
    show(console := Console(file=io.StringIO(), width=400))
    return console.file.getvalue()


@pytest.fixture(params=["result", "log", "command", "page", "notebook", "repr", "chat"])
def view(request, tmp_path, reflexion, capsys, monkeypatch):
    """Runs an agent with these replies, and gives what one view shows from its effects on."""
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.setenv("COLUMNS", "400")

    def of(*replies):
        store, tools = RunStore(tmp_path / "runs.db"), [mail, read_only(capital)]
        agent = make_agent(*replies, tools=tools, evaluators=[is_right], store=store, verbosity_level=1)
        if request.param == "chat":
            return as_page(list(stream_to_gradio(agent, "Go."))[-1].content).text.partition("Effects")[2]
        result = agent.run("Go.", run_id="a")
        log = capsys.readouterr().out
        views = {
            "result": lambda: printed(lambda console: show_result(result, console)),
            "log": lambda: log,
            "command": lambda: reflexion("runs", "show", "a", "--store", store.path)[1],
            "page": lambda: Page(run_page(Progress(store.events("a")))).text.partition("Criteria by trial")[0],
            "notebook": lambda: Page(result._repr_html_()).text,
            "repr": lambda: result.view.text(result),
        }
        return views[request.param]().partition("Effects")[2]

    return of


def test_a_failed_trials_effects_and_those_in_doubt_are_marked(view):
    shown = view(code(f"capital('Peru')\nmail({HOSTILE!r})\nmail('Bo')"), answer("wrong"), answer("right"))
    expected = [
        "1 call of a trial that did not pass",
        "1 call may or may not",
        "failed trial",
        "in doubt",
        'mail(to="Bo")',
    ]
    assert [part for part in (*expected, "<script>") if part not in shown] == []
    assert "capital" not in shown


def test_the_passing_trials_effects_are_shown_without_a_mark(view):
    shown = view(answer("wrong"), code("mail('Ann')"), answer("right"))
    assert 'mail(to="Ann")' in shown and "failed" not in shown and "doubt" not in shown


def test_a_run_without_effects_shows_none(view):
    assert view(code("capital('Peru')"), answer("right")) == ""
