"""Tools that nobody has declared."""

import json

import pytest
from smolagents import CodeAgent, DuckDuckGoSearchTool, ToolCallingAgent

from reflexion_agent import Profile, Reflexion, ReflexionAgent, current_trial
from reflexion_agent.strategies.built_in import STRATEGIES
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import files_only, read_only, recorded
from tests.helpers import capital, is_right, make_agent, never

LONG = "We are very sorry about your order, and we have now refunded all of it."


def trial(action, reply):
    return code(f"try:\n    print({action})\nexcept Exception as error:\n    print(error)\nfinal_answer({reply!r})")


def tool_call(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_customer_is_refunded_once(refund, done, strategy):
    agent = make_agent(trial("refund(7)", LONG), tools=[refund], success_criteria="At most 5 words.", strategy=strategy)
    result = agent.run("Refund order 7.")
    assert (done, result.trials) == ([7], 5)
    assert result["effects"] == [
        {"trial": 1, "name": "refund", "arguments": {"order": 7}, "result": "Refunded 7.", "error": ""}
    ]
    assert "refund(order=7) returned: Refunded 7." in result.history[1]["tool_calls"][0]["error"]
    assert ["again=True" in prompt for prompt in agent.model.prompts[:2]] == [False, True]


def test_one_trial_calls_freely_and_a_later_one_can_insist(refund, done):
    replies = trial("refund(7), refund(7)", "wrong"), trial("refund(8, again=True), refund(9)", "right")
    result = make_agent(*replies, tools=[refund], evaluators=[is_right]).run("Refund.")
    assert done == [7, 7, 8]
    assert [each["trial"] for each in result.effects] == [1, 1, 2]


def test_a_call_with_wrong_arguments_holds_nothing(refund, done):
    replies = trial("refund(number=7)", "wrong"), trial("refund(7)", "right")
    assert len(make_agent(*replies, tools=[refund], evaluators=[is_right]).run("Refund.").effects) == 1
    assert done == [7]


def test_an_attempt_that_was_cut_off_holds_the_tool_too(refund, done, tmp_path):
    options = {"tools": [refund], "store": tmp_path / "runs.db"}
    with pytest.raises(KeyboardInterrupt):
        make_agent(code("refund(7)"), KeyboardInterrupt(), **options).run("Refund.", run_id="r")
    agent = make_agent(trial("refund(7)", "Done."), **options)
    assert [each["result"] for each in agent.run("Refund.", run_id="r").effects] == ["Refunded 7."]
    assert done == [7] and "refund(order=7) returned: Refunded 7." in agent.model.prompts[0]


def test_a_tool_calling_agent_is_held_and_offered_again(refund, done):
    final = tool_call("final_answer", answer="wrong")
    again = tool_call("refund", order=8, again=True)
    model = ScriptedModel(tool_call("refund", order=7), final, tool_call("refund", order=7), again, final)
    agent = ToolCallingAgent([refund], model, verbosity_level=-1)
    Reflexion(agent, evaluators=[never], strategy="retry", max_trials=2).run("Refund.")
    assert done == [7, 8] and "again" not in refund.inputs


@pytest.mark.parametrize("kind", [CodeAgent, ReflexionAgent])
def test_a_managed_agents_tool_is_held_but_the_agent_is_not(refund, done, kind):
    model = ScriptedModel(trial("refund(7)", "done"))
    clerk = kind([refund], model, name="clerk", description="Refunds.", verbosity_level=-1)
    agent = make_agent(trial("clerk('Refund.')", "x"), managed_agents=[clerk], evaluators=[never], max_trials=2)
    assert [each["name"] for each in agent.run("Refund.").effects] == ["refund"]
    assert done == [7] and ["again=True" in prompt for prompt in model.prompts] == [False, True]


def test_a_small_model_cannot_insist_and_the_user_is_told_once_what_to_declare(refund, done, caplog):
    model = ScriptedModel(code("print(refund(7, again=True))"), answer("wrong"), code("print(refund(7, again=True))"))
    model.profile = Profile.small()
    ReflexionAgent([refund], model, evaluators=[never], strategy="feedback", max_steps=2, verbosity_level=-1).run("Go.")
    assert done == [7]
    assert caplog.text.count("read_only(refund)") == 1 and "pass again=True" not in "".join(model.prompts)


class Search(DuckDuckGoSearchTool):
    def forward(self, query):
        return "Lima"


@pytest.mark.parametrize(
    ("search", "call"), [(read_only(capital), "capital('Peru')"), (Search(), "web_search('Peru')")]
)
def test_a_search_is_never_held_or_described_as_an_effect(search, call):
    agent = make_agent(trial(call, "x"), tools=[search], evaluators=[never], max_trials=2)
    result = agent.run("Look it up.")
    assert (result.history[1]["tool_calls"][0]["error"], result.effects) == ("", [])
    told = agent.model.prompts[1]
    assert "Lima" in told and "again=True" not in told and "do not do it again" not in told


def test_a_recorded_or_reported_call_is_repeated_and_listed(done):
    save = recorded(done.append)

    def actor(task, guidance):
        save("row")
        current_trial().add_tool_call("post", {"text": "Hi"}, "Posted.")
        current_trial().add_tool_call("search", {"query": "Hi"}, "Found.", read_only=True)

    result = Reflexion(actor, evaluators=[never], strategy="retry", max_trials=2).run("Save.")
    assert done == ["row", "row"] and [each["name"] for each in result.effects] == ["append", "post"] * 2


def test_the_record_of_a_mail_is_whole_though_it_is_the_failed_answer(mail):
    body = " ".join([LONG] * 20)
    agent = make_agent(trial(f"mail('Ann', {body!r})", body), answer("right"), tools=[mail], evaluators=[is_right])
    agent.run("Mail Ann.")
    assert f"mail(to='Ann', body={body!r}) returned: Sent." in agent.model.prompts[-1]


def test_with_a_workspace_actor_and_reflector_are_told_what_was_undone_and_what_stands(refund, done, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    write = files_only((folder / "notes.txt").write_text)
    replies = trial("write('a'), refund(7)", "wrong"), trial("write('b'), refund(7)", "right")
    agent = make_agent(*replies, tools=[refund], evaluators=[is_right], workspace=folder)
    result = agent.run("Refund.", additional_args={"write": write})
    assert (done, (folder / "notes.txt").read_text(), len(result.effects)) == ([7], "b", 1)
    for told in (agent.model.prompts[1], agent.reflection_model.prompts[0]):
        undone, _, stands = told.partition("stays done")
        assert "have been undone: notes.txt" in undone and "refund(order=7) returned" in stands


def test_files_only_is_held_where_no_workspace_puts_the_files_back(done):
    write = files_only(done.append)
    Reflexion(lambda *_: write("line"), evaluators=[never], strategy="retry").run("Write.")
    assert done == ["line"]


def test_a_remote_executor_refuses_an_undeclared_tool_before_it_starts(refund):
    with pytest.raises(ValueError, match=r"read_only\(refund\)"):
        make_agent(answer(1), tools=[refund], executor_type="docker")


@pytest.mark.parametrize("given_as", ["additional_args", "additional_functions"])
def test_a_tool_is_held_however_it_reaches_the_code(refund, done, given_as):
    inputs, functions = ({"pay": refund}, {}) if given_as == "additional_args" else (None, {"pay": refund})
    agent = make_agent(trial("pay(7)", "x"), evaluators=[never], executor_kwargs={"additional_functions": functions})
    assert len(agent.run("Refund.", additional_args=inputs).effects) == 1
    assert len(agent.run("Refund.", additional_args=inputs).effects) == 1 and done == [7, 7]


def test_a_class_is_not_read_only_for_its_name(refund, done):
    refund.__class__ = type("WebSearchTool", (type(refund),), {})
    make_agent(trial("refund(7)", "x"), tools=[refund], evaluators=[never]).run("Refund.")
    assert done == [7]


def test_a_managed_agent_starts_a_fresh_trial_without_the_last_ones_variables():
    model = ScriptedModel(code("rows = [1]\nfinal_answer(0)"), code("final_answer(rows)"), answer("clean"))
    clerk = CodeAgent([], model, name="clerk", description="Counts.", verbosity_level=-1)
    agent = make_agent(code("final_answer(clerk('Go.'))"), managed_agents=[clerk], evaluators=[never], max_trials=2)
    assert "clean" in agent.run("Count.").output
