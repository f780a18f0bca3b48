import pytest

from reflexion_agent import ModelError, ReflexionAgent
from reflexion_agent.testing import answer
from tests.actors.test_interpreter import Sandbox
from tests.helpers import is_right, make_agent


def test_a_sandbox_that_does_not_restart_is_named_and_the_work_so_far_is_kept(monkeypatch):
    def fail(_):
        raise RuntimeError("The port is in use.")

    monkeypatch.setattr(ReflexionAgent, "create_python_executor", lambda _: Sandbox())
    agent = make_agent(answer("wrong"), evaluators=[is_right], executor_type="docker")
    monkeypatch.setattr(ReflexionAgent, "create_python_executor", fail)
    with pytest.raises(ModelError, match=r"sandbox could not be restarted.*The port is in use") as raised:
        agent.run("Go.")
    result = raised.value.result
    assert (result["output"], result["trials"], result["stop_reason"]) == ("wrong", 1, "model_error")
