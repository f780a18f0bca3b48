"""SmolLM2-135M, from the hub to an agent's answer. The weights are kept in pytest's cache between runs."""

from concurrent.futures import ThreadPoolExecutor

import huggingface_hub.constants
import pytest
from smolagents import Tool, tool

from reflexion_agent import LocalModel, ModelError, ReflexionAgent
from reflexion_agent.models.chat import message
from reflexion_agent.small.weights import gguf_file
from reflexion_agent.tools import read_only

pytestmark = pytest.mark.real_model


@pytest.fixture
def weights(pytestconfig, monkeypatch):
    folder = pytestconfig.cache.mkdir("real-model")
    monkeypatch.setenv("REFLEXION_CACHE_DIR", str(folder))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(folder / "hub"))
    try:
        return gguf_file("HuggingFaceTB/SmolLM2-135M-Instruct")
    except ModelError as error:
        if not str(error).startswith("Could not download"):
            raise
        pytest.skip(str(error))


def test_the_converted_model_reads_its_prompt(weights):
    # Copying from far back needs the attention weights in the right order and the right tokenizer.
    prompt = "The code word is marzipan. It is a fine day, and the shops are open until late. What is the code word?"
    reply = LocalModel(weights, threads=1).generate([message("user", prompt)], temperature=0, max_tokens=12)
    assert "marzipan" in reply.content.lower()


def test_an_agent_takes_a_step_reflects_and_tries_again(weights):
    @tool
    def look_up(city: str) -> str:
        """Gives a city's weather.

        Args:
            city: Its name.
        """
        return "It is sunny."

    model = LocalModel(weights, seed=100, threads=1, temperature=0, max_tokens=40)
    second_time = [lambda answer, context: context.trial == 2]
    agent = ReflexionAgent(
        [read_only(look_up)], model, evaluators=second_time, max_trials=2, max_steps=2, verbosity_level=-1
    )
    result = agent.run("What is the weather in Paris?")
    # Whether a model of this size picks the tool, or ends its answer within the limit, is chance.
    assert result.trials == 2 and result.output
    assert any(getattr(step, "observations", None) for step in agent.memory.steps)
    assert result.metrics["usage"]["actor"]["calls"] >= 4 and result.metrics["usage"]["reflector"]["output_tokens"] > 0


def test_the_model_calls_a_tool_with_one_of_its_choices(weights):
    class Door(Tool):
        name, description, output_type = "open_door", "Opens a door.", "string"
        inputs = {"colour": {"type": "string", "description": "Which door."}}  # noqa: RUF012
        opened = ()

        def next_choices(self):
            return [] if self.opened else ["red", "green"]

        def forward(self, colour):
            self.opened += (colour,)
            return "It is open."

    door, model = Door(), LocalModel(weights, seed=100, threads=1, max_tokens=40)
    ReflexionAgent([door], model, max_trials=1, max_steps=2, verbosity_level=-1).run("Open a door.")
    assert door.opened in [("red",), ("green",)]


def test_slots_answer_several_callers_each_with_its_own_reply(weights):
    model, words = LocalModel(weights, threads=1, slots=2, context_tokens=256), ["marzipan", "lighthouse", "walrus"]

    def ask(word):
        return model.generate([message("user", "Say a word.")], grammar=f'root ::= "{word}"').content

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(ask, words)) == words
