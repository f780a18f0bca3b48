from dataclasses import replace
from types import SimpleNamespace

import pytest

from reflexion_agent import Reflexion, ReflexionAgent
from reflexion_agent.core.attempts import Attempt, Step, ToolCall
from reflexion_agent.core.events import AttemptFinished, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import quoted
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.experiments import run_experiment
from reflexion_agent.store import LessonStore
from reflexion_agent.store.examples import worked_example
from reflexion_agent.testing import answer
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401
from tests.helpers import capital, is_right, make_agent, system_prompts
from tests.store.helpers import KEY, run_events, teach

PERU, CHILE = "Check the capital city of Peru.", "Check the capital city of Chile."
LOOK = "<code>print(capital('Peru'))</code>"


@pytest.fixture
def store(tmp_path):
    return LessonStore(tmp_path / "store.db", max_examples=1)


def example_of(*attempts):
    events = run_events("a", PERU, ending=None)
    for trial, attempt in enumerate(attempts, 1):
        events += [AttemptFinished(trial, attempt), VerdictGiven(trial, (Verdict(trial == len(attempts)),))]
    return worked_example(Progress(events))


def test_a_success_is_kept_without_its_slips_and_only_for_other_similar_tasks(store):
    replies = answer("wrong"), "<code>1 / 0</code>", LOOK, LOOK, answer("right")
    make_agent(*replies, tools=[capital], evaluators=[is_right], lessons=store).run(PERU)

    assert store.recall_examples(CHILE) == [f"Task: {PERU}\nSteps:\nprint(capital('Peru'))\nfinal_answer('right')"]
    assert store.recall_examples(PERU) == store.recall_examples("Bake a cake.") == []
    assert store.recall(CHILE) == [lesson.text for lesson in store.lessons()] == ["Reflection 1."]


@pytest.mark.parametrize("checks", [[], [is_right], [lambda _: Verdict(None)]], ids=["unchecked", "failed", "unjudged"])
def test_only_a_verified_success_is_kept(store, checks):
    make_agent(answer("wrong"), evaluators=checks, max_trials=1, lessons=store).run(PERU)
    assert store.lessons(examples=True) == []


@pytest.mark.parametrize("move", ["continue", "edit"])
def test_a_mended_attempt_shows_its_calls_and_not_the_answer_that_failed(move):
    calls = ToolCall("capital", {"country": "Per"}, error="Unknown."), ToolCall("capital", {"country": "Peru"}, "Lima")
    failed = Attempt("wrong", (Step("final_answer('wrong')"),), tool_calls=calls)
    assert example_of(failed, Attempt("Lima", move=move)).endswith("Steps:\ncapital(country='Peru')\nAnswer: Lima")


def test_an_example_is_short_and_shows_the_steps_without_their_output():
    attempt = Attempt("a" * 9_000, tuple(Step(f"print(turn({number}))", "o" * 9_000) for number in range(15)))
    example = example_of(attempt)
    assert all(step.code in example for step in attempt.steps)
    assert "oo" not in example and len(example) < 2_000
    assert len(example_of(replace(attempt, steps=(Step("c" * 9_000, "o"),)))) < 2_000


def test_a_repeated_step_stays_if_it_brought_something_new():
    steps = tuple(Step("print(next_page())", page) for page in ("one", "two", "two"))
    assert example_of(Attempt("Lima", steps)).count("next_page") == 2


def test_no_part_of_a_key_in_an_object_survives_the_shortening():
    for length in range(100, 300, 10):
        assert KEY[:8] not in example_of(Attempt(SimpleNamespace(text=f"{'x' * length} {KEY} {'y ' * 900}")))


def test_a_task_has_one_example_and_a_run_is_given_few(store):
    for run_id, task in enumerate([PERU, PERU, "Check the capital city of Mali.", "Check the capital city of Laos."]):
        teach(store, str(run_id), task, *["Look."] * run_id)
    assert len(store.lessons(examples=True)) == 3
    assert [len(LessonStore(store.path, max_examples=most).recall_examples(CHILE)) for most in (0, 1, 2)] == [0, 1, 2]
    with pytest.raises(ValueError, match="max_examples"):
        LessonStore(store.path, max_examples=3)


def test_examples_do_not_crowd_lessons_out(store):
    teach(store, "failed", "Check the capital city of Mali twice.", "Look it up.", ending="max_trials")
    for number in range(35):
        teach(store, str(number), f"{CHILE} {number}")
    assert store.recall(CHILE) == [lesson.text for lesson in store.search("capital", 1)] == ["Look it up."]


@pytest.mark.parametrize("examples", [False, True])
def test_a_tasks_lesson_and_example_are_forgotten_separately(store, examples):
    teach(store, "a", PERU, "Look it up.")
    for kind in (examples, not examples):
        (kept,) = store.relevant(CHILE, examples=kind)
        store.forget(kept.id)
        assert store.relevant(CHILE, examples=kind) == store.search("Peru", examples=kind) == []


def test_an_answer_that_a_person_rejects_is_no_longer_an_example(store):
    answers = iter(["Cusco", "Lima"])
    settings = {"evaluators": [lambda _: True], "strategy": "feedback", "lessons": store, "store": store.path}
    loop = Reflexion(lambda task, guidance: next(answers), **settings)
    loop.reopen(loop.run(PERU).run_id, feedback="That was long ago.", more_trials=1)
    assert [each.text for each in store.lessons(examples=True)] == [f"Task: {PERU}\nAnswer: Lima"]


def test_an_example_is_quoted_in_the_prompt_and_judged_by_the_runs_given_it(store):
    teach(store, "source", PERU)
    (example,) = store.recall_examples(CHILE)
    agent = make_agent(answer("right"), evaluators=[is_right], lessons=store)
    agent.run(CHILE)

    assert quoted(example, "example") in system_prompts(agent.model)[0]
    assert agent.model.prompts[0].count(example) == 1
    assert [(each.given, each.helped) for each in store.lessons(examples=True)] == [(0, 0), (1, 1)]


def test_an_example_that_does_not_help_is_retired(store):
    teach(store, "source", PERU)
    for number in range(8):
        started, *rest = run_events(str(number), CHILE, notes=["Look."], ending="max_trials")
        (example,) = store.recall_examples(CHILE)
        store.learn(Progress([replace(started, examples=(example,)), *rest]))
    assert store.recall_examples(CHILE) == []


def test_a_users_own_lessons_need_no_examples():
    own = SimpleNamespace(recall=lambda task: ["Look it up."], learn=lambda progress: None)
    agent = make_agent(answer("right"), evaluators=[is_right], lessons=own)
    assert agent.run(PERU).success
    assert "Look it up." in agent.model.prompts[0]


@pytest.mark.usefixtures("in_this_process", "no_report")
def test_an_experiment_shows_no_task_anothers_answer(tmp_path):
    def make(task):
        return ReflexionAgent([], rig.model(answer("right")), evaluators=[is_right])

    run_experiment(rig.tasks(2), make, tmp_path, arms="reflect", lessons=True, concurrency=1)
    assert ["<example-" in prompt for prompt in rig.prompts()] == [False, False]
