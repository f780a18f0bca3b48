"""An experiment says which effects it repeats, and repeats no more of them than it must."""

import pytest
from smolagents import CodeAgent, Tool, tool

from reflexion_agent import ModelError, Reflexion, ReflexionAgent
from reflexion_agent.experiments import Task, load_tasks, run_experiment
from reflexion_agent.testing import answer, code
from reflexion_agent.tools import deferred, once, read_only, reused
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")


class Bank:
    """Unlike the fields of a record, its count is no part of the agent."""


BANK = Bank()


@pytest.fixture(autouse=True)
def _no_refund_yet():
    BANK.refunds = 0


class Refund(Tool):
    """A class, so that a worker imports it and shares this process's bank."""

    name, description, output_type = "refund", "Refunds the order.", "string"
    inputs = {}  # noqa: RUF012

    def forward(self):
        BANK.refunds += 1
        return "refunded"


refund = Refund()


def refunds():
    return BANK.refunds


@tool
def look_up() -> str:
    """Finds the order."""
    return "found"


def refunding(wrap, *lines):
    def make_agent(task):
        actor = rig.model(lambda prompt: code("\n".join(lines)) if rig.is_actors(prompt) else rig.REFLECTION)
        return ReflexionAgent([wrap(refund)], actor, evaluators=[rig.polite], max_steps=1, prompt_style="compact")

    return make_agent


def undeclared(each):
    return each


def notices(caplog):
    return [message for message in caplog.messages if "runs each task many times" in message]


@pytest.mark.parametrize(
    ("tools", "managed", "named"),
    [
        ([refund, read_only(look_up)], [], "refund"),
        ([once(refund), look_up], [], "look_up, refund"),
        ([reused(look_up)], [refund], "refund"),
    ],
)
def test_tools_with_effects_are_named_once_before_any_call(tmp_path, caplog, tools, managed, named):
    def make_agent(task):
        clerk = CodeAgent(managed, rig.model(answer(1)), name="clerk", description="Helps.")
        actor = rig.model(lambda prompt: answer(len(notices(caplog))))
        return ReflexionAgent(tools, actor, managed_agents=[clerk])

    with pytest.MonkeyPatch.context() as patch:  # The factory reads the log, so it cannot be a copy.
        patch.setattr(rig, "learner", make_agent)
        result = run_experiment(rig.tasks(2, expected=1), lambda task: rig.learner(task), tmp_path, arms="retry")

    (notice,) = notices(caplog)
    assert f"these tools: {named}. " in notice
    assert [outcome.trials[0].hidden for outcome in result.outcomes] == [True, True]


def test_a_tool_of_a_later_task_is_named_too(tmp_path, caplog):
    class Complaint(Task):
        def tools(self):
            return [refund]

    run_experiment([Task("a", "Ask."), Complaint("b", "Refund.")], rig.learner, tmp_path, arms="single")

    assert ["these tools: refund. " in notice for notice in notices(caplog)] == [True]


def test_a_suites_tool_is_neither_named_nor_held(tmp_path, caplog):
    task = load_tasks("tools").tasks[0]
    (service,), (subject, *_) = task.tools(), task.table

    def make_agent(task, call=f"{service.name}({subject!r})"):
        return ReflexionAgent([], rig.model(lambda prompt: code(f"{call}\nfinal_answer('unsure')")), max_steps=1)

    (outcome,) = run_experiment([task], make_agent, tmp_path, arms="retry").outcomes

    assert [trial.error_type for trial in outcome.trials] == ["criteria_not_met"] * 3
    assert not notices(caplog)


@pytest.mark.parametrize("wrap", [undeclared, once])
@pytest.mark.parametrize("repeats", [1, 2])
def test_no_arm_repeats_an_effect_of_the_shared_first_attempt(tmp_path, wrap, repeats):
    make_agent = refunding(wrap, "refund()", "final_answer('now')")
    arms = "single,retry,generic,feedback,reflect,continue"
    result = run_experiment(rig.tasks(1), make_agent, tmp_path, arms=arms, trials=2, repeats=repeats)

    assert [len(outcome.trials) for outcome in result.outcomes] == [1, 2, 2, 2, 2, 2] * repeats
    assert BANK.refunds == repeats


def test_a_function_actors_effect_is_not_repeated_by_any_arm(tmp_path):
    def make_agent(task):
        charge = once(lambda: refund())
        return Reflexion(lambda *_: charge(), evaluators=[rig.polite])

    run_experiment(rig.tasks(1), make_agent, tmp_path, arms="retry,feedback", trials=2)

    assert BANK.refunds == 1


def test_a_deferred_call_of_a_first_attempt_that_passed_is_made_once(tmp_path):
    result = run_experiment(rig.tasks(1), refunding(deferred, "refund()", "final_answer('please')"), tmp_path)

    assert [outcome.stop_reason for outcome in result.outcomes] == ["passed"] * 3
    assert BANK.refunds == 1


@pytest.mark.parametrize("wrap", [undeclared, once])
def test_an_effect_of_a_first_attempt_that_was_cut_off_is_not_repeated_by_a_rerun(tmp_path, wrap):
    def make_agent(task):
        second_step = answer("please") if refunds() else rig.Refusal(401)
        return ReflexionAgent([wrap(refund)], rig.model(code("refund()"), second_step), evaluators=[rig.polite])

    with pytest.raises(ModelError):
        run_experiment(rig.tasks(1), make_agent, tmp_path)
    result = run_experiment(rig.tasks(1), make_agent, tmp_path)

    assert (result.remaining, BANK.refunds) == (0, 1)
