import threading
from functools import partial

import pytest

from reflexion_agent.testing import answer, code, cut_off
from tests.helpers import capital, is_right, make_agent, never, search

PRINT = code("print('thinking')")


@pytest.mark.parametrize(
    ("reply", "category"),
    [
        ("I have no code for you!", "code_parsing_error"),
        (code("def broken(:"), "syntax_error"),
        (code("print(zz)"), "name_error"),
        (code("zz()"), "name_error"),
        (code("{}['a']"), "index_key_error"),
        (code("[][1]"), "index_key_error"),
        (code("int('x')"), "type_value_error"),
        (code("1 + 'a'"), "type_value_error"),
        (code("import os"), "unauthorized_import_error"),
        (code("from os import path"), "unauthorized_import_error"),
        (code("search('rivers')"), "tool_error"),
        (code("capital(nation='Peru')"), "tool_error"),
        (code("def f():\n    return search('a')\nf()"), "tool_error"),
        (code("1 / 0"), "runtime_error"),
        (code("raise SystemExit(1)"), "runtime_error"),
        (code("x = ['SyntaxError', \"' due to: KeyError: Import of os\", 1 / 0]"), "runtime_error"),
        (code("try:\n    search('a')\nexcept Exception:\n    pass\n1 / 0"), "runtime_error"),
        (cut_off("<code>\nfinal_answer('Once upon"), "truncated_output"),
        (cut_off("<code>\nx = 1\n"), "truncated_output"),
        (cut_off(None), "truncated_output"),
        (None, "generation_error"),
        ("", "generation_error"),
    ],
)
def test_a_failed_step_is_categorised_and_reaches_the_reflector(reply, category):
    agent = make_agent(reply, answer("wrong"), answer("right"), tools=[search, capital], evaluators=[is_right])
    first = agent.run("Go.").metrics["trials"][0]
    assert (first["step_errors"], first["error_type"], first["steps"]) == ([category], "criteria_not_met", 2)
    assert category in agent.reflection_model.prompts[0]


def test_a_time_out_reaches_the_reflector(step_clock):
    over = threading.Event()

    def hang():
        step_clock.now += 100
        over.wait()

    agent = make_agent(code("hang()"), answer("wrong"), answer("right"), evaluators=[is_right])
    agent.run("Go.", additional_args={"hang": hang})
    over.set()
    assert "timeout_error" in agent.reflection_model.prompts[0]


def test_a_trial_stuck_on_an_error_is_blamed_on_it():
    result = make_agent(code("search('a')"), tools=[search], max_steps=2, max_trials=1).run("Go.")
    assert result.metrics["errors"] == {"tool_error": 1}


def test_with_no_criteria_an_out_of_steps_answer_fails_and_is_reflected_on():
    agent = make_agent(PRINT, "Still working on it.", answer("done"), max_steps=1)
    result = agent.run("Go.")
    first = result.metrics["trials"][0]
    assert (first["status"], first["error_type"], first["steps"]) == ("failure", "max_steps_error", 1)
    assert [entry["out_of_steps"] for entry in result.history] == [True, False]
    assert "max_steps_error" in agent.reflection_model.prompts[0]


@pytest.mark.parametrize("reply", ["right", answer("right"), "Here:\n```python\nfinal_answer(answer='right')\n```"])
def test_an_out_of_steps_answer_passes_by_meeting_the_criteria(reply):
    result = make_agent(PRINT, reply, max_steps=1, evaluators=[is_right]).run("Go.")
    assert (result.success, result.output) == (True, "right")


def test_an_out_of_steps_answer_must_also_pass_final_answer_checks():
    refuse = partial(lambda verdict, *_, agent: verdict, False)
    agent = make_agent(answer("right"), max_steps=1, max_trials=1, evaluators=[is_right], final_answer_checks=[refuse])
    result = agent.run("Go.")
    assert not result.success
    assert "final_answer_checks" in result.error


def test_an_empty_out_of_steps_reply_is_no_answer():
    agent = make_agent(answer("wrong"), PRINT, None, max_steps=1, max_trials=2, evaluators=[never])
    assert agent.run("Go.").output == "wrong"
    result = make_agent(PRINT, None, max_steps=1, max_trials=1, success_criteria="At most 5 words.").run("Go.")
    assert (result.success, result.output) == (False, None)


def test_observations_are_what_tools_returned_and_not_what_was_printed():
    seen = []
    step = code("fact = capital('Peru')\nprint('The capital is Cusco.')")
    agent = make_agent(step, answer("x"), tools=[capital], evaluators=[lambda _, context: not seen.append(context)])
    agent.run("Go.")
    assert (seen[0].task, seen[0].trial, seen[0].observations) == ("Go.", 1, ("The capital of Peru is Lima.",))


def test_an_answer_past_the_size_limit_fails_but_is_kept():
    result = make_agent(code("final_answer('a' * 200_001)"), evaluators=[lambda _: True], max_trials=1).run("Go.")
    assert (result.success, len(result.output)) == (False, 200_001)
    assert "200,000 characters" in result.error


@pytest.mark.parametrize(
    "reply",
    [
        cut_off("The capital of Peru is"),
        code("final_answer(result)"),
        "Thought: search more.\n<code>print(search('x'))</code>",
        "```python\nprint(2)\n```",
    ],
)
def test_an_out_of_steps_reply_that_is_no_whole_answer_never_passes(reply):
    result = make_agent(PRINT, reply, max_steps=1, max_trials=1, success_criteria="At most 20 words.").run("Go.")
    assert result.stop_reason == "max_trials"


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        ('<code>final_answer("Lima")</code> (done)', "Lima"),
        ('I cannot call final_answer("Lima").', 'I cannot call final_answer("Lima").'),
        ("```python\ndef f():\n    return 1\n```", "```python\ndef f():\n    return 1\n```"),
    ],
)
def test_what_an_out_of_steps_reply_answers(reply, output):
    assert make_agent(PRINT, reply, max_steps=1, max_trials=1).run("Go.").output == output


@pytest.mark.parametrize("source", ["x = 2**20000", "final_answer(2**20000)", "final_answer([2**20000])"])
def test_a_value_that_cannot_be_printed_is_only_a_failed_step(source):
    result = make_agent(code(source), answer("right")).run("Go.")
    assert (result.output, result.metrics["trials"][0]["step_errors"]) == ("right", ["type_value_error"])


def test_neither_a_later_trial_nor_an_evaluator_can_change_an_answer():
    replies = code("xs.append(1)\nfinal_answer(xs)"), code("xs.clear()\nfinal_answer(xs)")
    agent = make_agent(*replies, evaluators=[lambda xs: xs.pop() / 2], max_trials=2)
    assert agent.run("Go.", additional_args={"xs": []}).output == [1]
