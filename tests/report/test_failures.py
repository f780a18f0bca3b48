import gc
import io
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

from reflexion_agent import Budget, Reflexion
from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import AttemptFinished, Note, ReflectionWritten, RunComplete, RunStarted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import Usage
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators import Agreement
from reflexion_agent.report.failures import NAME_KEY, TEMPLATES_KEY, Cost, Failures
from reflexion_agent.report.pages import failures_page
from reflexion_agent.report.terminal import show_failures
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import capital, is_right, make_agent
from tests.report.test_pages import HOSTILE, KEY, Page

ATTEMPT, REFLECTION = Usage(1, 900, 100, dollars=0.10), Usage(1, 150, 50, dollars=0.02)


def events_of(run_id, criteria, *trials):
    """Each trial is given as the places of the criteria that it fails."""
    events = [RunStarted(run_id, f"Describe item {run_id}.")]
    for number, failed in enumerate(trials, start=1):
        verdicts = [
            Verdict(place not in failed, f"Fault {run_id}.{number}.", criterion=each)
            for place, each in enumerate(criteria)
        ]
        events += [
            AttemptFinished(number, Attempt(f"answer {number}"), usage={"actor": ATTEMPT}),
            VerdictGiven(number, tuple(verdicts)),
        ]
        if number < len(trials):
            events.append(
                ReflectionWritten(
                    number, Note(f"Advice {run_id}.{number}.", "Findings."), usage={"reflector": REFLECTION}
                )
            )
    return [*events, RunComplete("max_trials" if trials[-1] else "passed")]


def fold(*runs, **options):
    failures = Failures(**options)
    for events in runs:
        failures.add(Progress(events))
    return failures


def ran(*replies, **options):
    events = []
    make_agent(*replies, on_event=events.append, **{"max_trials": 2} | options).run("Go.")
    return events


def counts(failures):
    return {cause.title: (cause.in_trial_1, cause.in_the_end, cause.mended) for cause in failures.causes}


def printed(failures):
    console = Console(file=io.StringIO(), width=300)
    show_failures(failures, console, rest="See the page.")
    return console.file.getvalue()


@pytest.fixture
def products():
    trials = {"a": [[]], "b": [[0], []], "c": [[0, 1], [1], [1]], "d": [[0], [1], []]}
    return fold(*(events_of(sku, [f'It says "{sku}".', "Be brief."], *each) for sku, each in trials.items()))


def test_each_cause_is_counted_in_trial_1_and_in_the_end(products):
    assert list(counts(products).items()) == [("Be brief.", (1, 1, 1)), ('It says "{a, …}".', (3, 0, 3))]
    assert products.outcome == "1 of 4 runs did not pass. 1 passed in trial 1, and 2 in a later trial."


def test_lasting_examples_and_reflections_on_one_fault_come_first(products):
    brief, says = products.causes
    assert [(each.run, each.finding, each.answer) for each in brief.examples] == [
        ("c", "Fault c.3.", "answer 3"),
        ("d", "Fault d.2.", "answer 2"),
    ]
    assert [(each.text, each.answer) for each in brief.mends] == [("Advice d.2.", "answer 3")]
    assert [each.text for each in says.mends] == ["Advice b.1.", "Advice d.1.", "Advice c.1."]


def test_the_causes_share_the_cost_of_the_retries(products):
    assert [str(cause.retries) for cause in products.causes] == ["3,000 tokens, $0.30"] * 2
    assert (
        products.spending
        == "Total cost: 10,000 tokens, $1.00, in 14 model calls. Retries took 60% of the tokens: 6,000 tokens, $0.60."
    )


def test_an_unknown_price_is_not_taken_for_free():
    events = events_of("a", ["Be brief."], [0], [])
    events[1] = replace(events[1], usage={"actor": Usage(1, 900, 100, unpriced_calls=1)})
    spending = fold(events).spending
    assert "2,200 tokens, at least $0.12" in spending
    assert spending.endswith("1 of the calls have no known price.")


def test_a_known_template_names_the_cause_and_counts_once_a_run():
    failures = Failures()
    for row, words in enumerate([["red", "soft"], ["blue"]]):
        criteria = [f"It is {word}." for word in words]
        run = Progress(events_of(str(row), criteria, [0, 1], [0]))
        failures.add(run, name=f"row {row}", templates=dict.fromkeys(criteria, "It is {quality}."))
    assert counts(failures) == {"It is {quality}.": (2, 2, 0)}
    assert failures.causes[0].retries == failures.retries
    assert [run.name for run in failures.listed] == ["row 0", "row 1"]


@pytest.mark.parametrize(
    ("options", "means", "text"),
    [
        ({"strategy": "reflect"}, "reflection", "Reflection 1."),
        ({"strategy": "feedback"}, "findings", "it is not right"),
        ({"strategy": "continue"}, "findings", "it is not right"),
        ({"strategy": "retry"}, "retry", "it is not right"),
        ({"escalate_to": ScriptedModel(answer("right"), model_id="strong")}, "escalation", "it is not right"),
    ],
)
def test_a_mend_is_credited_to_what_the_next_trial_had(options, means, text):
    (cause,) = fold(ran(answer("wrong"), answer("right"), evaluators=[is_right], **options)).causes
    assert [(mend.means, mend.text) for mend in cause.mends] == [(means, text)]


@pytest.mark.parametrize(
    ("replies", "options", "expected"),
    [
        ([code("missing")], {}, {"The actor was stuck on an error: name_error": (1, 1, 0)}),
        ([*[code("missing")] * 3, answer("ok")], {}, {"The actor was stuck on an error: name_error": (1, 0, 1)}),
        ([code("print(1)")], {"max_steps": 1}, {"The steps ran out": (1, 1, 0)}),
        ([answer("a")], {"evaluators": [lambda _: Verdict(None)]}, {"No verdict: <lambda>": (1, 1, 0)}),
        ([answer("a")], {"evaluators": [lambda _: True, lambda _: False]}, {"<lambda> #2": (1, 1, 0)}),
        ([answer("a")], {"evaluators": [is_right, lambda _: True], "fail_fast": True}, {"is_right": (1, 1, 0)}),
        ([answer("a"), answer("b")], {"evaluators": [Agreement(2)]}, {"Too few trials agreed": (0, 1, 0)}),
        (
            [answer("a")],
            {"evaluators": [is_right], "budget": Budget(calls=1)},
            {"is_right": (1, 1, 0), "The budget ran out": (0, 1, 0)},
        ),
        ([answer("a"), answer("a")], {"evaluators": [Agreement(2)]}, {}),
    ],
)
def test_every_way_to_fall_short_is_a_cause(replies, options, expected):
    assert counts(fold(ran(*replies, **options))) == expected


def test_a_pass_without_the_expected_answer_is_a_failure():
    failures = Failures()
    failures.add(Progress(events_of("a", ["Be brief."], [0], [])), wrong="Expected 42.")
    assert (failures.passed, [found for _, found in failures.listed[0].reasons]) == (0, ["Expected 42."])
    assert list(counts(failures).values()) == [(0, 1, 0), (1, 0, 1)]


def test_a_further_vote_is_no_retry():
    failures = fold(ran(answer("a"), evaluators=[Agreement(2)]))
    assert (failures.used.calls, failures.retries) == (2, Cost())


def test_a_check_that_was_not_asked_again_is_not_mended():
    checks = [lambda text: text == "a", is_right]
    failures = fold(ran(answer("a"), answer("b"), evaluators=checks, fail_fast=True))
    assert counts(failures) == {"is_right": (1, 0, 0), "<lambda>": (0, 1, 0)}


def test_runs_that_did_not_finish_are_listed():
    def no_model(task, guidance):
        raise ModelError("No such model.")

    with pytest.raises(ModelError):
        Reflexion(no_model, strategy="retry", on_event=(events := []).append).run("Go.")
    failures = fold(events, events_of("cut", ["Be brief."], [0])[:2])
    failures.add(Progress([RunStarted("lost", "Go.")]), error="KeyError: 'sku'")
    assert [run.reasons[0] for run in failures.listed] == [
        ("The model could not be used", "No such model."),
        ("The run has not finished", "The run did not reach its end."),
        ("The run ended in an error: KeyError", "KeyError: 'sku'"),
    ]
    assert "3 of 3 runs did not pass." in Page(failures_page(failures)).text


def test_a_failed_runs_effects_are_flagged(tmp_path):
    store, reply = RunStore(tmp_path / "runs.db"), code("final_answer(capital('Peru'))")
    events = store.events(ran(reply, tools=[capital], evaluators=[is_right], max_trials=1, store=store)[0].run_id)
    assert "1 call of a trial that did not pass took effect" in failures_page(fold(events))


def test_text_stays_text_and_keys_stay_out(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    text = f"{HOSTILE} [bold]x[/nope] \x1b[2J"
    events = ran(
        answer(text),
        answer("right"),
        evaluators=[lambda given: (given == "right", text)],
        reflection_model=ScriptedModel(text),
        strategy="reflect",
    )
    failures = Failures(max_in_full=2)
    failures.add(Progress(events), name=text, templates={"<lambda>": text})
    failures.add(Progress([RunStarted(text, text)]), error=f"{text} {KEY}")
    html, terminal = failures_page(failures), printed(failures)
    assert Page(html).tags.isdisjoint({"script", "iframe"})
    assert all(link.startswith("#") for link in Page(html).links)
    for shown in (Page(html).text, terminal):
        assert shown.count(f"{HOSTILE} [bold]x[/nope] \\x1b[2J") >= 6
        assert "\x1b" not in shown and KEY not in shown


def test_the_terminal_explains_the_commonest_fault_of_trial_1_even_if_it_never_lasts():
    criteria = ["Be brief.", "Be kind.", "Rhyme.", "Cite.", "Sign."]
    runs = [events_of("hard", criteria, [0, 1, 2, 3]), *(events_of(row, criteria, [4], []) for row in "ab")]
    assert "Mended by the reflection: Advice a.1." in printed(fold(*runs))


def test_what_is_kept_does_not_grow_with_the_runs():
    def objects_after(runs):
        for row in range(runs):
            failures.add(Progress(events_of(str(row), [f'It says "{row}".', "Be brief."], [0, 1], [1])))
        gc.collect()
        return len(gc.get_objects())

    failures = Failures(max_in_full=5)
    assert objects_after(50) + 50 > objects_after(500)
    assert "530 more did not pass. See the page." in printed(failures)


@pytest.fixture
def report(reflexion, tmp_path):
    def run():
        status, out, _ = reflexion("report", "--store", tmp_path / "runs.db", "--out", tmp_path / "page.html")
        assert status == 0
        return out, Page((tmp_path / "page.html").read_text(encoding="utf-8")).text

    return run


def test_the_page_lists_every_failed_run_however_old(report, tmp_path):
    store = RunStore(tmp_path / "runs.db")
    for row in range(70):
        store.save(events_of(f"id-{row:02}", [f'It says "{row}".'], [0] if row < 45 else []))
    terminal, page = report()
    assert [row for row in range(70) if f"id-{row:02}" in page] == list(range(45))
    assert terminal.startswith("45 of 70 runs did not pass.")
    assert all("Total cost: 70,000 tokens, $7.00" in shown for shown in (terminal, page))


def test_the_command_uses_a_stored_name_and_template(report, tmp_path):
    settings = {NAME_KEY: "row 7", TEMPLATES_KEY: {"It is red.": "It is {colour}."}}
    RunStore(tmp_path / "runs.db", settings=settings).save(events_of("a", ["It is red."], [0]))
    assert all("It is {colour}." in shown and "row 7" in shown for shown in report())


def test_a_damaged_run_is_listed_and_spoils_nothing(report, tmp_path):
    for run_id in ("whole", "damaged"):
        RunStore(tmp_path / "runs.db").save(events_of(run_id, ["Be brief."], []))
    with closing(sqlite3.connect(tmp_path / "runs.db")) as connection, connection:
        connection.execute("DELETE FROM events WHERE run = 2 AND position = 1")
    terminal, page = report()
    assert terminal.startswith("1 of 2 runs did not pass.")
    assert "the run 'damaged' is damaged" in page


@pytest.mark.parametrize("name", ["version-1.db", "version-2.db", "version-2-repair.db"])
def test_a_store_of_an_older_format_is_reported_whole(report, tmp_path, name):
    store = RunStore(shutil.copy(Path(__file__).parents[1] / "store" / "fixture" / name, tmp_path / "runs.db"))
    terminal, page = report()
    assert all(run.run_id in page for run in store.runs(None) if run.status != "passed")
    assert f"Total cost: {sum(run.tokens for run in store.runs(None)):,} tokens" in terminal


def test_the_commands_load_nothing_heavy_until_they_run():
    program = "import sys, reflexion_agent.cli.report, reflexion_agent.cli.runs; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert {"smolagents", "litellm", "pydantic", "jinja2"}.isdisjoint(loaded.split())
