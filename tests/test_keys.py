"""Real keys reach no model, output or store, and nothing else is mistaken for one."""

import json
from dataclasses import dataclass

import pytest
from smolagents import tool

from reflexion_agent import Reflexion, ReflexionAgent, Verdict, show_result
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import deferred, once
from tests.helpers import make_agent, never
from tests.store.helpers import bytes_in

KEY = "shop-" + "Zq7Wx3Jv" * 20
PIECE = "Zq7W"
TOKEN = "q7ZtX2mK9vB4q7ZtX2mK9vB4"


@pytest.fixture(autouse=True)
def _the_shops_key(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)


@dataclass
class Client:
    key: str = KEY


@tool
def fetch(how: str) -> object:
    """Asks the shop.

    Args:
        how: In which way.
    """
    if how == "error":
        raise ConnectionError(f"401 for https://example.org/orders?key={KEY}")
    # Wherever a long text is cut, a key lies across the cut.
    return {"text": f"Signed with {KEY}.", "long": f"{KEY} " * 2_000, "data": {"auth": [KEY]}, "object": Client()}[how]


@pytest.mark.parametrize(
    ("name", "value", "query"),
    [("SORT_KEY", "created_at", "SELECT * FROM t ORDER BY {}"), ("PARTITION_KEY", "customer_id", "GROUP BY {}")],
)
def test_a_variable_that_is_no_credential_leaves_the_answer_alone(name, value, query, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv(name, value)
    agent = make_agent(answer(query := query.format(value)), store=tmp_path / "runs.db")
    first, replayed = (agent.run("Write the query.", run_id="a") for _ in range(2))
    show_result(replayed)
    assert first.output == replayed.output == query and query in capsys.readouterr().out


@pytest.mark.parametrize("link", [f"https://example.org/reset?token={TOKEN}", f"ftp://ann:{TOKEN}@example.org/a"])
def test_a_task_and_a_queued_mail_with_a_link_can_be_approved(link, tmp_path):
    sent = []

    def loop(approved):
        @deferred
        def mail(body):
            sent.append(body)

        def act(task, guidance):
            mail(f"Go to {link}")
            return "Mailed."

        return Reflexion(act, evaluators=[lambda _: Verdict(approved)], strategy="retry", store=tmp_path / "runs.db")

    assert loop(None).run(f"Mail Ann {link}", run_id="a").stop_reason == "unjudged"
    assert loop(True).reopen("a").success and sent == [f"Go to {link}"]


@pytest.mark.parametrize("wrap", [lambda bare: bare, once], ids=["bare", "once"])
@pytest.mark.parametrize("how", ["error", "text", "long", "data", "object"])
def test_a_key_from_a_tool_reaches_no_model_output_or_store(how, wrap, tmp_path, capsys, reflexion):
    path, judge, reflector = tmp_path / "runs.db", ScriptedModel("No"), ScriptedModel("Think.")
    agent = make_agent(
        code(f"found = fetch({how!r})\nprint(found)"),
        code(f"final_answer(found if {how != 'error'} else 'No luck.')"),
        tools=[wrap(fetch)],
        success_criteria="It agrees with what the tools returned.",
        judge_model=judge,
        reflection_model=reflector,
        max_trials=1,
        store=path,
        lessons=path,
        verbosity_level=2,
    )
    result = agent.run("Ask the shop.", run_id="a")
    show_result(result)
    seen = {"terminal": capsys.readouterr().out, "notebook": result._repr_html_()}
    seen |= {"json": reflexion("runs", "show", "a", "--store", path, "--json")[1]}
    reflexion("report", "a", "--store", path, "--out", tmp_path / "page.html")
    seen |= {"files": bytes_in(tmp_path).decode("latin-1")}
    seen |= {"actor": str(agent.model.prompts), "judge": str(judge.prompts), "reflector": str(reflector.prompts)}
    assert [name for name, text in seen.items() if PIECE in text] == []
    assert judge.calls and "[redacted]" in seen["json"]


def test_a_key_that_the_actors_code_reads_and_passes_on_reaches_the_tool_and_nothing_else(tmp_path, capsys):
    given = []

    @tool
    def sign(key: str) -> str:
        """Signs.

        Args:
            key: With this.
        """
        given.append(key)
        return "Signed."

    replies = code("import os\nkey = os.environ['SHOP_API_KEY']\nprint(key)\nsign(key)"), code("final_answer(key)")
    options = {"additional_authorized_imports": ["os"], "store": tmp_path / "runs.db", "verbosity_level": 2}
    result = (agent := make_agent(*replies, tools=[sign], **options)).run("Sign.")
    seen = capsys.readouterr().out, json.dumps(result), str(agent.model.prompts), bytes_in(tmp_path).decode("latin-1")
    assert (given, [PIECE in text for text in seen]) == ([KEY], [False] * 4)


@pytest.mark.parametrize("reply", [answer(f"It is {KEY}"), answer({"key": [KEY]}), code(f"raise KeyError({KEY!r})")])
def test_run_json_holds_no_key(reply, reflexion, monkeypatch, tmp_path):
    monkeypatch.setattr("reflexion_agent.cli.run.choose_model", lambda *_, **__: ScriptedModel(reply))
    options = "--criteria", f'It mentions "{KEY}!"', "--max-trials", 2, "--max-steps", 1, "--verbose", "--json"
    _, out, err = reflexion("run", f"Why is {KEY} refused?", *options)
    assert "[redacted]" in out and PIECE not in out + err + bytes_in(tmp_path).decode("latin-1")


def test_keys_in_an_actors_error_a_verdict_and_a_persons_feedback_go(tmp_path):
    told = []

    def act(task, guidance):
        told.append(guidance)
        if len(told) == 1:
            raise RuntimeError(f"{KEY} was refused")
        return "Hello"

    checks = [lambda _: (False, f"Not signed with {KEY}")]
    loop = Reflexion(act, evaluators=checks, strategy="feedback", max_trials=2, store=tmp_path / "runs.db")
    result = loop.reopen(loop.run("Go.").run_id, f"Use {KEY}.", more_trials=1)
    assert len(told) == 3 and PIECE not in str(told) + json.dumps(result) + bytes_in(tmp_path).decode("latin-1")


def test_an_error_that_ends_the_command_is_printed_without_the_key(reflexion, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError(f"{KEY} was refused")

    monkeypatch.setattr(ReflexionAgent, "run", fail)
    monkeypatch.setattr("reflexion_agent.cli.run.choose_model", lambda *_, **__: ScriptedModel(""))
    status, _, err = reflexion("run", "Go.")
    assert status == 1 and "RuntimeError: [redacted] was refused" in err


def test_a_reflection_holds_no_key():
    agent = make_agent(answer(1), evaluators=[never], max_trials=2, reflection_model=ScriptedModel(f"Use {KEY}."))
    assert agent.run("Go.").reflections == ["Use [redacted]."]
