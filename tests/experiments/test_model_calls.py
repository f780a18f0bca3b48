import pytest

from reflexion_agent import Budget, ModelError, ReflexionAgent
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


def test_a_dollar_budget_stops_at_the_first_reply_with_no_price(tmp_path):
    def make_agent(task):
        return ReflexionAgent([], rig.model(answer(1)))

    run_experiment(rig.tasks(2), make_agent, tmp_path, arms="single", budget=Budget(dollars=1), concurrency=1)
    assert len(rig.calls()) == 1


def test_a_daily_quota_ends_the_experiment_at_once(tmp_path):
    def make_agent(task):
        return ReflexionAgent([], rig.model(rig.Refusal(429, "GenerateRequestsPerDayPerProjectPerModel")))

    with pytest.raises(ModelError, match="daily quota"):
        run_experiment(rig.tasks(3), make_agent, tmp_path, arms="single", concurrency=1)
    assert len(rig.calls()) == 1
