import contextlib
import io

import pytest
from smolagents import AgentLogger, FinalAnswerTool, LocalPythonExecutor, tool
from smolagents.local_python_executor import CodeOutput
from smolagents.remote_executors import RemotePythonExecutor

from reflexion_agent import ReflexionAgent
from reflexion_agent.evaluators import Grounded
from reflexion_agent.testing import answer, code
from reflexion_agent.tools import read_only
from tests.helpers import is_right, make_agent, never

DEFINE = code("def vat(x):\n    return x / 5\ntotal = 10\nfinal_answer('wrong')")


@pytest.mark.parametrize("own_executor", [False, True])
def test_a_trial_inherits_no_variable_or_function(own_executor):
    executor = LocalPythonExecutor([]) if own_executor else None
    replies = DEFINE, code("vat(1)"), code("print(total)"), answer("right")
    agent = make_agent(*replies, evaluators=[is_right], executor=executor)
    before = agent.python_executor
    assert agent.run("Go.").metrics["trials"][1]["step_errors"] == ["name_error", "name_error"]
    assert agent.python_executor is before
    assert "def vat" not in agent.model.prompts[1]


def test_what_the_user_put_in_the_interpreter_stays():
    agent = make_agent(code("given += 1\nfinal_answer(given + later)"), evaluators=[never], max_trials=2)
    agent.python_executor.send_variables({"given": 1, "later": 0})
    assert [entry["answer"] for entry in agent.run("Go.").history] == [2, 2]
    agent.state["later"] = 10
    assert [entry["answer"] for entry in agent.run("Go.").history] == [12, 12]


def test_additional_args_reach_every_trial_and_leave_with_a_reset():
    agent = make_agent(code("n = n + 1\nfinal_answer(n)"), evaluators=[never], max_trials=2, max_steps=1)
    assert [entry["answer"] for entry in agent.run("Go.", additional_args={"n": 1}).history] == [2, 2]
    assert agent.run("Go.").metrics["errors"] == {"name_error": 2}


def test_without_a_reset_the_conversation_goes_on_less_its_failed_trials():
    first_run = code("junk = 1\nfinal_answer('wrong')"), code("kept = 'right'\nfinal_answer(kept)")
    second_run = code("kept = 'spoilt'\nfinal_answer(junk)"), answer("wrong"), code("final_answer(kept)")
    agent = make_agent(*first_run, *second_run, evaluators=[is_right])
    agent.run("First task.")
    result = agent.run("Second task.", reset=False)

    assert (result.output, result.trials) == ("right", 2)
    assert result.metrics["trials"][0]["step_errors"] == ["name_error"]
    conversation = agent.model.prompts[-1].split("New task:", 1)[1]
    assert "First task." in conversation
    assert "kept = 'right'" in conversation
    assert "junk" not in conversation
    assert "spoilt" not in conversation


@pytest.fixture(autouse=True)
def _undo_what_remote_executors_do_to_the_shared_tool_class():
    yield
    vars(FinalAnswerTool.forward).pop("__source__", None)


class Sandbox(RemotePythonExecutor):
    """Runs, in a namespace of its own, the code that a remote executor would be sent."""

    def __init__(self):
        super().__init__([], AgentLogger(-1))
        self.namespace, self.cleaned = {}, False

    def install_packages(self, packages):
        return packages

    def run_code_raise_errors(self, source):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                exec(source, self.namespace)
            except BaseException as error:
                if type(error).__name__ != "FinalAnswerException":
                    raise
                return CodeOutput(self._deserialize_final_answer(error.value, False), "", True)
        return CodeOutput(None, printed.getvalue(), False)

    def cleanup(self):
        self.cleaned = True


def test_a_users_sandbox_is_kept_and_survives_later_trials():
    sandbox = Sandbox()
    agent = make_agent(answer("wrong"), answer("wrong"), answer("right"), evaluators=[is_right], executor=sandbox)
    result = agent.run("Go.")
    assert (result.output, result.trials) == ("right", 3)
    assert agent.python_executor is sandbox
    assert not sandbox.cleaned


def test_a_sandbox_that_the_agent_made_is_made_anew_for_each_trial(monkeypatch):
    made = []
    monkeypatch.setattr(ReflexionAgent, "create_python_executor", lambda _: made.append(Sandbox()) or made[-1])
    replies = DEFINE, code("print(total)"), answer("right")
    result = make_agent(*replies, evaluators=[is_right], executor_type="docker").run("Go.")
    assert result.success
    assert len(result.metrics["trials"][1]["step_errors"]) == 1
    assert [sandbox.cleaned for sandbox in made] == [True, False]


@tool
def visit(url: str) -> str:
    """Reads a page.

    Args:
        url: Its address.
    """
    if "gone" in url:
        raise ValueError("No such page.")
    return f"You asked for {url} and it links to https://shop.example/returns"


@pytest.mark.parametrize(
    ("action", "link", "is_grounded"),
    [
        ("print(visit('https://shop.example/made-up'))", "made-up", False),
        ("print(visit(url='https://shop.example/' + 'made-up'))", "made-up", False),
        ("print('See', 'https://shop.example/made-up')", "made-up", False),
        ("print(visit('https://shop.example'))", "returns", True),
        ("page = visit('https://shop.example')\ntry: visit('gone')\nexcept ValueError: pass", "returns", True),
    ],
)
def test_in_a_sandbox_only_what_a_tool_found_is_a_source(action, link, is_grounded):
    replies = code(action), answer(f"See https://shop.example/{link}")
    agent = make_agent(*replies, tools=[read_only(visit)], evaluators=[Grounded()], executor=Sandbox(), max_trials=1)
    assert agent.run("Go.").success is is_grounded


def test_a_sandboxs_tool_calls_are_on_record_once_even_if_the_step_fails():
    replies = code("visit('gone')"), answer("wrong"), code("visit(url='a')"), answer("right")
    options = {"evaluators": [is_right], "executor": Sandbox(), "strategy": "continue"}
    first, second = make_agent(*replies, tools=[read_only(visit)], **options).run("Go.").history
    assert [(call["arguments"], call["error"]) for call in (*first["tool_calls"], *second["tool_calls"])] == [
        ({"url": "gone"}, "ValueError: No such page."),
        ({"url": "a"}, ""),
    ]


def test_a_function_with_effects_is_not_sent_to_a_sandbox():
    with pytest.raises(ValueError, match=r"read_only\(save\)"):
        make_agent(answer(1), executor=Sandbox()).run("Go.", additional_args={"save": [].append})


def test_an_executor_that_cannot_report_its_calls_still_runs_but_grounds_nothing(caplog):
    class Restricted(Sandbox):
        def __call__(self, source):
            if "_reflexion" in source:
                raise SyntaxError("Names may not begin with an underscore.")
            return super().__call__(source)

    replies = code("print(visit('https://shop.example/made-up'))"), answer("https://shop.example/made-up")
    agent = make_agent(*replies, tools=[read_only(visit)], evaluators=[Grounded()], executor=Restricted(), max_trials=1)
    result = agent.run("Go.")
    assert (result.output, result.success) == ("https://shop.example/made-up", False)
    assert "did not report" in caplog.text
