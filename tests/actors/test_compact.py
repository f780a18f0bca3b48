"""The compact style, through a real agent: with a hosted model, and with the embedded one on a scripted engine."""

import pytest
from PIL import Image
from smolagents import ActionStep, ChatMessageStreamDelta, CodeAgent, TaskStep, Timing, Tool, tool

from reflexion_agent import Finding, LocalModel, ModelError, Profile, ReflexionAgent, Verdict
from reflexion_agent.actors.code_agent import compact
from reflexion_agent.core.seams import Hook
from reflexion_agent.evaluators import Check
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.testing import ScriptedModel, answer, code, cut_off
from reflexion_agent.tools import once, read_only, recorded
from tests.helpers import capital

LOOK_UP = "<code>\nprint(look_up(topic='tides'))\n"


@tool
def look_up(topic: str) -> str:
    """Finds a fact.

    Args:
        topic: What to find.
    """
    return "The moon causes tides: https://example.org/moon"


class ScriptedEngine:
    def __init__(self, replies, finish_reason, kind="fact"):
        self.replies, self.finish_reason, self.kind, self.requests = iter(replies), finish_reason, kind, []

    def stream(self, request):
        if "What kind of task is this?" in request["messages"][-1]["content"]:
            yield {"choices": [{"delta": {"content": self.kind}, "finish_reason": "stop"}]}
            return
        self.requests.append(request)
        yield {"choices": [{"delta": {"content": next(self.replies)}, "finish_reason": self.finish_reason}]}
        yield {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}


def run_embedded(*replies, tools=(look_up,), finish_reason="stop", task="What causes tides?", kind="fact", **options):
    model, engine = LocalModel(), ScriptedEngine(replies, finish_reason, kind)
    model._engine = lambda: engine
    return ReflexionAgent(tools, model, verbosity_level=-1, **options).run(task), engine.requests


def test_the_system_prompt_is_short_and_honours_the_agents_settings():
    member = CodeAgent([], ScriptedModel(""), name="geographer", description="Knows the coasts.")
    settings = {"instructions": "Be {{ brief }}.", "additional_authorized_imports": ["csv"], "managed_agents": [member]}
    agent = CodeAgent(
        [look_up], ScriptedModel(""), compact.prompt_templates(), code_block_tags=("<py>", "</py>"), **settings
    )
    for expected in ("look_up(topic", "What to find.", "geographer(task", "coasts", "Be {{ brief }}.", "csv", "</py>"):
        assert expected in agent.system_prompt
    assert "<code>" not in agent.system_prompt and len(agent.system_prompt) < 1000


def test_the_templates_are_the_callers_own():
    compact.prompt_templates()["planning"].clear()
    assert compact.prompt_templates()["planning"]


def test_a_hosted_model_sees_each_step_once_and_without_boilerplate():
    model = ScriptedModel(code("print(look_up('tides'))"), code("1 +"), code("import math"), answer("The moon."))
    assert ReflexionAgent([look_up], model, prompt_style="compact", verbosity_level=-1).run("Explain tides.").success
    prompt = model.prompts[-1]
    assert prompt.count("look_up('tides')") == prompt.count("The moon causes tides") == 1
    assert "SyntaxError" in prompt and "printed nothing" in prompt and "Every reply must be" in prompt
    assert not any(noise in prompt for noise in ("Calling tools", "Execution logs", "None", "Now let's retry"))
    assert not {"grammar", "dialect"} & set(model.options[0])


def test_images_are_kept():
    image = Image.new("L", (1, 1))
    for step in (TaskStep("Look.", [image]), ActionStep(1, Timing(0), observations_images=[image])):
        assert compact.step_messages(step)[-1].content[-1] == {"type": "image", "image": image}


@pytest.mark.parametrize("streamed", [False, True])
def test_the_embedded_model_looks_up_and_then_answers_in_plain_text(streamed):
    text = '## Tides\nObservation: the moon\'s "pull" \\ causes them.'
    result, (first, second) = run_embedded(LOOK_UP, text, stream_outputs=streamed)
    assert result.output == text and result.metrics["usage"]["actor"]["output_tokens"] == 2
    assert '"look_up("' in first["grammar"] and '"example.org/moon"' in second["grammar"]
    assert second["stop"] == ["</code>"]
    system, user = second["messages"]
    assert "reply with just that" in system["content"] and "Every reply must be" not in system["content"]
    assert "The moon causes tides" in user["content"] and user["content"].endswith("What causes tides?")


def test_without_tools_it_may_calculate_at_once():
    result, [request] = run_embedded("<code>\nfinal_answer(12 * 12)\n", tools=())
    assert result.output == 144 and request["messages"][-1]["content"] == "What causes tides?"


@pytest.mark.parametrize(("look_ups", "max_steps"), [(1, 2), (2, 9)], ids=["last step", "repeated call"])
def test_it_is_made_to_answer(look_ups, max_steps):
    _, requests = run_embedded(*[LOOK_UP] * look_ups, "The moon.", max_steps=max_steps)
    assert "<code>" not in requests[-1]["grammar"]
    assert requests[-1]["messages"][-1]["content"].count("The moon causes tides") == 1


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("text", ["Take two. But never do so if you ar", "<code>\nfinal_answer('Take two.')\nfinal"])
def test_a_cut_off_reply_is_not_run_and_never_passes(text, streamed):
    options = {"finish_reason": "length", "stream_outputs": streamed, "max_trials": 1}
    result, requests = run_embedded(text, tools=(), **options)
    assert (result.success, result.output, len(requests)) == (False, text, 1)
    assert "cut off" in result.error


def test_a_whole_answer_passes_after_one_that_was_cut_off():
    model = ProfiledModel(ScriptedModel("fact", cut_off("Take two. But nev"), "Take one."), Profile.small())
    result = ReflexionAgent([], model, strategy="retry", verbosity_level=-1).run("How many?")
    assert (result.success, result.output, result.trials) == (True, "Take one.", 2)


def test_a_small_models_code_is_run_though_it_ends_in_part_of_the_closing_tag():
    assert run_embedded("<code>\nfinal_answer(4)\n</code", tools=())[0].output == 4


def test_the_embedded_model_is_free_under_a_dollar_budget():
    result, _ = run_embedded(LOOK_UP, "The moon.", budget={"dollars": 0.01})
    assert (result.success, result.metrics["dollars"]) == (True, 0)


def test_errors_plans_and_reflections_reach_the_embedded_model():
    replies = ["Plan A", "Wrong.", "Name the moon.", "Plan B", "<code>\nprint(tide)\n", "The moon."]
    options = {"evaluators": [lambda answer: "moon" in answer], "planning_interval": 9}
    result, requests = run_embedded(*replies, tools=(), **options)
    system, user = requests[-1]["messages"]
    assert result.trials == 2 and "Name the moon." in system["content"]
    assert "`tide` is not defined" in user["content"] and "Plan B" in user["content"]


def test_a_call_that_failed_must_be_corrected_before_the_answer():
    _, (first, second, third) = run_embedded("<code>\nprint(look_up(topic=tides))\n", LOOK_UP, "The moon.")
    assert second["grammar"] == first["grammar"] != third["grammar"]
    assert "`tides` is not defined" in second["messages"][-1]["content"]


def test_the_embedded_reflector_is_shown_only_the_criteria_that_failed():
    checks = {"success_criteria": "At most 9 words.", "evaluators": [Check(lambda text: "moon" in text, name="Lunar")]}
    _, (_, reflector, _) = run_embedded("The sun.", "Name the moon.", "The moon.", tools=(), **checks)
    prompt = reflector["messages"][-1]["content"]
    assert "Lunar" in prompt and "9 words" not in prompt


@tool
def weight(parcel: str) -> int:
    """Weighs a parcel.

    Args:
        parcel: Which.
    """
    return 1200


def ask_embedded(task, *replies, tools=(), **options):
    model, engine = LocalModel(), ScriptedEngine(replies, "stop")
    model._engine = lambda: engine
    result = ReflexionAgent(list(tools), model, verbosity_level=-1, **options).run(task)
    return result, [request["messages"][-1]["content"] for request in engine.requests]


WEIGH = "<code>\nprint(weight(parcel='A'))\n"


def test_the_wording_of_a_task_does_not_change_what_may_be_written():
    def grammars(task):
        model, engine = LocalModel(), ScriptedEngine([WEIGH, "555-1234"], "stop")
        model._engine = lambda: engine
        assert ReflexionAgent([weight], model, verbosity_level=-1).run(task).output == "555-1234"
        return [request["grammar"] for request in engine.requests]

    assert grammars("What is Bob's phone number?") == grammars("How much is the total?") == grammars("Describe A.")


@pytest.mark.parametrize("text", ["It is <b>so</b>.", "Use <code>x</code>. Observation: so.", "Ends in <co"])
def test_an_answer_is_streamed_as_it_is_written_and_arrives_whole(text):
    class Spelling:
        def stream(self, request):
            yield from ({"choices": [{"delta": {"content": each}, "finish_reason": "stop"}]} for each in text)
            yield {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}

    model, shown = LocalModel(), []
    model._engine, model.on_text = Spelling, shown.append
    agent = ReflexionAgent([], model, stream_outputs=True, verbosity_level=-1)
    events = agent.run("Explain tides.", stream=True)
    assert [each.content for each in events if isinstance(each, ChatMessageStreamDelta)][:3] == list(text[:3])
    assert shown == [*text, "\n"]
    assert agent.memory.steps[-1].action_output == text


@pytest.mark.parametrize(
    ("options", "is_reminded"),
    [({}, True), ({"strategy": "retry"}, False), ({"max_reflections": 0}, False)],
)
def test_what_failed_is_said_again_at_the_end_of_the_turn(options, is_reminded):
    criteria, options = ["At most 9 words", 'Contains "moon"'], {"strategy": "feedback"} | options
    _, turns = ask_embedded("Explain tides.", "The sea moves.", "The moon pulls.", success_criteria=criteria, **options)
    assert turns[1] == turns[0] + '\n\nImportant: Contains "moon".' * is_reminded


def test_a_lesson_holds_the_advice_without_the_values_and_ends_the_next_tasks_turn(tmp_path):
    def in_kilograms(answer):
        return Verdict(False, findings=[Finding("answer", "kilograms", answer, "The scale shows grams.")])

    options = {
        "evaluators": [in_kilograms],
        "strategy": "feedback",
        "max_trials": 1,
        "lessons": tmp_path / "lessons.db",
    }
    ask_embedded("Weigh the red parcel.", "1200", **options)
    _, turns = ask_embedded("Weigh the blue parcel.", "900", **options)
    assert turns == ["Weigh the blue parcel.\n\nImportant: The scale shows grams."]


class Maze(Tool):
    name, description, output_type = "walk", "Goes through a door.", "string"

    def __init__(self, *rooms):
        self.inputs = {"door": {"type": "string", "description": "Its name."}}
        super().__init__()
        self.rooms = list(rooms)

    def next_choices(self):
        return self.rooms[0] if self.rooms else []

    def forward(self, door):
        self.rooms.pop(0)
        return f"Through {door}."


def test_a_tool_that_offers_choices_is_called_with_them_until_it_has_none():
    maze = Maze(["left", 'the "red" one'], ["up"])
    result, (first, second, closing) = run_embedded('walk("left")', 'walk("up")', 'walk("out")', tools=[maze])
    assert first["grammar"].startswith(r'root ::= "walk(\"left\")" | "walk(\"the \\\"red\\\" one\")"' + "\n")
    assert 'walk("left")\nThrough left.\n\nChoices for walk: up\n' in second["messages"][-1]["content"]
    assert "Through up." in closing["messages"][-1]["content"] and "<code>" not in closing["grammar"]
    assert result.output == 'walk("out")'


def test_choices_leave_the_other_tools_in_reach():
    replies = LOOK_UP, 'walk("up")', "The moon."
    result, (first, _, after) = run_embedded(*replies, tools=[Maze(["up"]), look_up])
    assert "look_up(" in first["grammar"] and "<code>" in after["grammar"]
    assert result.output == "The moon."


def test_the_last_step_answers_though_choices_are_left():
    result, (_, last) = run_embedded('walk("up")', "Lost.", tools=[Maze(["up"], ["down"])], max_steps=2)
    assert result.output == "Lost." and "down" not in last["grammar"]


def test_a_choice_keeps_its_type_and_one_that_changes_nothing_ends_the_choosing():
    result, requests = run_embedded("walk(1)", "walk(1)", "Stuck.", tools=[Maze(*[[1, 2]] * 9)])
    assert requests[0]["grammar"].startswith('root ::= "walk(1)" | "walk(2)"')
    assert result.output == "Stuck." and "walk" not in requests[2]["grammar"]


def test_a_dead_end_is_recalled_only_when_it_is_on_offer():
    def not_down(answer):
        maze.rooms = [["left"], ["down", "out"]]
        return Verdict(False, findings=(Finding("way", "a safe one", "a pit", "Do not go down."),))

    trial = 'walk("left")', 'walk("down")', "Fell."
    maze = Maze(["left"], ["down", "out"])
    _, requests = run_embedded(*trial * 2, tools=[recorded(maze)], evaluators=[not_down], max_trials=2)
    assert ["Do not go down" in each["messages"][-1]["content"] for each in requests[3:5]] == [False, True]


def test_a_small_model_is_not_told_of_the_look_ups_and_moves_that_it_makes_over(tmp_path):
    class Restarting(Maze, Hook):
        def before_attempt(self, trial, fresh):
            self.rooms = [["left"]]

    trial = 'walk("left")', LOOK_UP
    (folder := tmp_path / "work").mkdir()
    options = {"success_criteria": "No exclamation marks", "workspace": folder}
    _, requests = run_embedded(
        *trial, "The sun!", *trial, "The moon.", tools=[Restarting(), read_only(look_up)], **options
    )
    told = requests[3]["messages"][0]["content"]
    assert "No exclamation marks" in told and "returned:" not in told


def test_a_small_model_is_reminded_of_every_failure_that_it_still_has_notes_on():
    def not_these(answer):
        return Verdict(answer == "C", findings=(Finding("the letter", "another", answer, f"Avoid {answer}."),))

    _, requests = run_embedded("A", "B", "D", "C", tools=(), evaluators=[not_these], max_trials=4, max_reflections=2)
    reminder = requests[-1]["messages"][-1]["content"].partition("Important: ")[2]
    assert "Avoid B" in reminder and "Avoid D" in reminder and "Avoid A" not in reminder


def test_a_tool_that_is_held_is_not_offered_again():
    options = {"evaluators": [lambda text: text == "Heavy."], "strategy": "feedback"}
    _, alone = run_embedded(WEIGH, "Light.", "Heavy.", tools=[weight], **options)
    _, beside = run_embedded(WEIGH, "Light.", LOOK_UP, "Heavy.", tools=[weight, read_only(look_up)], **options)
    assert ["weight(" in each["grammar"] for each in (alone[0], alone[2], beside[2])] == [True, False, False]
    assert "look_up(" in beside[2]["grammar"]


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        ("Answer: Lima", "Lima"),
        ("Three boxes of 100 make 300.\n\nfinal_answer(300)", 300),
        ("So the result is `final_answer(300)`.", 300),
        ("It is due on final_answer(2024-10-12)", "It is due on final_answer(2024-10-12)"),
        ("What has keys but no locks?\nAnswer: piano", "What has keys but no locks?\nAnswer: piano"),
    ],
)
def test_the_answer_is_what_was_asked_for_and_not_the_working(reply, output):
    result, [_] = run_embedded(reply, tools=())
    assert result.output == output


@pytest.mark.parametrize("kind", ["math", "logic"])
@pytest.mark.parametrize("working", ["8 x 8.\nAnswer: $64 in all", "8 x 8 is 64, so she pays that.", "63"])
def test_a_problem_is_worked_out_and_then_concluded_in_the_same_conversation(working, kind):
    result, (first, second) = run_embedded(working, "64", tools=(), kind=kind)
    assert result.output == "64" and "<code>" not in second["grammar"]
    assert first["messages"][-1]["content"].endswith("First reason step by step.")
    assert second["messages"][:3] == [*first["messages"], {"role": "assistant", "content": working}]


def test_a_problem_may_be_worked_out_from_what_a_tool_found():
    result, (_, working, _) = run_embedded(LOOK_UP, "There are 2 a day.", "2", tools=[read_only(look_up)], kind="math")
    assert result.output == "2" and "The moon causes tides" in working["messages"][-1]["content"]


def test_with_no_step_left_to_conclude_in_it_is_asked_for_the_answer():
    result, [request] = run_embedded("64", tools=(), max_steps=1, kind="math")
    assert result.output == "64" and "step by step" not in request["messages"][-1]["content"]


def test_it_is_never_made_to_call_a_tool_that_has_effects():
    act = once(capital)
    result, (asked, answered) = run_embedded("Nothing", "The moon.", tools=[act])
    assert (result.output, result.effects) == ("The moon.", []) and '| "Nothing"' in asked["grammar"]
    assert answered["messages"][-1]["content"] == "What causes tides?"
    _, (first, second, third) = run_embedded(LOOK_UP, code("capital('Peru')"), "Done.", tools=[act, read_only(look_up)])
    assert "capital" not in first["grammar"]
    assert ["next action" in each["messages"][-1]["content"] for each in (second, third)] == [True, False]


@pytest.mark.parametrize("task", ["What is 8 x 8? Show your steps.", "Explain what 8 x 8 is.", 'End with "Answer:".'])
def test_working_that_the_task_asks_for_stays(task):
    result, [_] = run_embedded(reply := "8 x 8.\nAnswer: 64", tools=(), task=task, kind="math")
    assert result.output == reply


@pytest.mark.parametrize("note", ["Please explain the bill.", "Question: 1 + 1? Answer: 2"])
def test_words_in_the_inputs_do_not_make_the_working_the_answer(note):
    model = ProfiledModel(ScriptedModel("math", "8 x 8 is 64, I think.", "Answer: 64"), Profile.small())
    agent = ReflexionAgent([], model, verbosity_level=-1)
    assert agent.run("What is 8 x 8?", additional_args={"note": note}).output == "64"


def test_a_link_that_it_made_up_in_its_working_is_not_one_that_a_tool_found():
    working = "There are 2, says https://invented.example/tides"
    _, (*_, concluding) = run_embedded(LOOK_UP, working, "2", tools=[read_only(look_up)], kind="math")
    assert "example.org/moon" in concluding["grammar"] and "invented" not in concluding["grammar"]


@pytest.mark.parametrize("reply", ["", "<think>Hm.</think>"])
def test_a_small_model_that_keeps_saying_nothing_ends_the_run(reply):
    model = ScriptedModel(reply)
    with pytest.raises(ModelError, match="no usable reply 4 times"):
        ReflexionAgent([], ProfiledModel(model, Profile.small()), verbosity_level=-1).run("Go.")
    assert len(model.calls) <= 8


def test_a_small_model_that_repeats_one_error_costs_at_most_25_calls():
    small = ScriptedModel(code("print(1 / 0)"))
    result = ReflexionAgent([], ProfiledModel(small, Profile.small()), verbosity_level=-1).run("Divide.")
    assert not result.success and len(small.calls) <= 25
    assert sum("What kind of task" in prompt for prompt in small.prompts) == 1


def test_a_conversation_that_goes_on_holds_the_answer_and_not_the_working():
    options = {"tools": (), "kind": "math", "strategy": "continue", "evaluators": [lambda text: text == "64"]}
    result, requests = run_embedded("8 x 8 is 63.", "63", "8 x 8 is 64.", "64", **options)
    said = str(requests[2]["messages"])
    assert result.success and "63" in said and "8 x 8 is 63" not in said
