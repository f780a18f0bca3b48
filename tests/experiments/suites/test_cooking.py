import shutil
from importlib.util import find_spec

import psutil
import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.core.attempts import Attempt, ToolCall
from reflexion_agent.core.events import AttemptFinished
from reflexion_agent.core.state import Progress
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.suites.cooking import Game
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.testing import ScriptedModel
from tests.experiments.rig import is_gone, wait_until

pytestmark = pytest.mark.skipif(
    not (shutil.which("java") and find_spec("textworld_express")), reason="needs Java and the extra 'cooking'"
)

GAME = Game("wing", "Cook.", fold="train", seed=0)
FETCH = ("open fridge", "Take  chicken wing")
FINISH = ("cook chicken wing in toaster", "prepare meal", "eat meal")


def play(*actions):
    return f"<code>\nfor action in {actions!r}:\n    act(action)\nfinal_answer('won')\n</code>"


def engines():
    return [child for child in psutil.Process().children() if not is_gone(child) and child.name() == "java"]


def test_the_games_differ_and_the_first_thirty_are_for_tuning():
    games = load_tasks("cooking").tasks
    assert [game.fold for game in games] == ["train"] * 30 + ["test"] * 100
    assert len({game.seed for game in games}) == len({game.task for game in games}) == 130


def test_missing_java_is_named_before_anything_runs(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ValueError, match="needs Java"):
        load_tasks("cooking")


def test_each_fresh_trial_has_a_new_game_and_only_the_engine_says_who_won():
    model = ScriptedModel(play(*FETCH, "cook chicken wing in oven", *FINISH), play(*FETCH), play(*FETCH, *FINISH))
    agent = ReflexionAgent(GAME.tools(), model, evaluators=GAME.evaluators(), strategy="feedback", verbosity_level=-1)
    result = agent.run(GAME.task)

    assert (result.success, len(result["history"])) == (True, 3)
    assert "a loss on 'cook chicken wing in oven'" in model.prompts[1]
    assert "the meal was not eaten" in model.prompts[2]
    recorded = tuple(ToolCall(**call) for call in result["history"][2]["tool_calls"])
    assert GAME.evaluators()[0].evaluate(None, Context(tool_calls=recorded)).passed
    wait_until(lambda: not engines())


def test_a_loss_names_the_nearest_actions_that_have_not_lost_before():
    model = ScriptedModel(*(play(*FETCH, f"cook chicken wing in {place}") for place in ("oven", "stove", "oven")))
    agent = ReflexionAgent(GAME.tools(), model, evaluators=GAME.evaluators(), strategy="feedback", verbosity_level=-1)
    agent.run(GAME.task)
    assert (
        'in oven" loses. Valid instead: cook chicken wing in stove, cook chicken wing in toaster.' in model.prompts[2]
    )
    assert 'in stove" loses. Valid instead: cook chicken wing in toaster.' in model.prompts[2]


def test_a_continued_trial_takes_up_another_runs_game_and_a_crash_ends_the_engine():
    calls = [ToolCall("act", {"action": "dance"}, error="No."), *(ToolCall("act", {"action": each}) for each in FETCH)]
    (act,) = GAME.tools()
    with (
        pytest.raises(KeyboardInterrupt),
        act.during_run(Progress([AttemptFinished(1, Attempt("", tool_calls=calls))])),
    ):
        act.before_attempt(2, fresh=False)
        act(FINISH[0])
        assert "prepare meal" in act.next_choices() and not {FINISH[0], "close fridge"} & set(act.next_choices())
        with pytest.raises(ValueError, match=r"Valid actions: .*prepare meal"):
            act("eat meal")
        act.before_attempt(3, fresh=False)
        assert ["You have won" in act(action) for action in FINISH[1:]] == [False, True]
        assert engines() and not act.next_choices()
        raise KeyboardInterrupt
    wait_until(lambda: not engines())
