import pytest

from reflexion_agent import Budget, ReflexionAgent
from reflexion_agent.experiments import run_experiment
from reflexion_agent.testing import answer, cut_off
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")


def endings(make_agent, folder):
    return [each.ending for each in run_experiment(rig.tasks(1), make_agent, folder, arms="single").outcomes]


def test_a_model_that_objects_to_a_seed_as_transformers_does_goes_without(tmp_path):
    def make_agent(task):
        objection = ValueError("The following `model_kwargs` are not used by the model: ['seed']")
        model = rig.model(lambda _: objection if "seed" in model.options[-1] else answer(1), model_id="transformers")
        return ReflexionAgent([], model)

    assert endings(make_agent, tmp_path) == ["finished"]


def test_gemini_3_is_sent_no_temperature(tmp_path):
    assert endings(lambda _: ReflexionAgent([], rig.model(answer(1), model_id="gemini-3-pro")), tmp_path) == [
        "finished"
    ]
    assert ["temperature" in options for _, options in rig.calls()] == [False]


@pytest.mark.parametrize(
    "make_agent",
    [
        lambda _: ReflexionAgent([], rig.model(cut_off("Hmm"))),
        lambda _: ReflexionAgent([], rig.model(rig.Refusal(400, "This model's maximum context length is 4096 tokens"))),
    ],
)
def test_running_out_of_room_is_the_arms_failure_and_no_outage(tmp_path, make_agent):
    assert endings(make_agent, tmp_path) == ["refused"]


def test_a_dollar_budget_says_once_before_the_first_call_that_it_cannot_count(tmp_path, caplog):
    def make_agent(task):
        return ReflexionAgent([], rig.model(answer(1)))

    calls_made = []
    caplog.handler.addFilter(listen := lambda record: calls_made.append(len(rig.calls())) or True)
    try:
        run_experiment(rig.tasks(2), make_agent, tmp_path, arms="single", budget=Budget(dollars=1), concurrency=1)
    finally:
        caplog.handler.removeFilter(listen)
    assert caplog.messages == ["The budget cannot count some calls: their price is unknown."]
    assert (calls_made, len(rig.calls())) == ([0], 2)
