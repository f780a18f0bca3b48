from types import SimpleNamespace

import pytest
from smolagents import ChatMessage, LiteLLMModel

from reflexion_agent.models.adapt import as_model
from reflexion_agent.testing import ScriptedModel


async def async_model(messages):
    return "hi"


@pytest.mark.parametrize("model", [ScriptedModel("hi"), SimpleNamespace(generate=lambda messages: "hi")])
def test_whatever_has_generate_is_kept(model):
    assert as_model(model) is model


@pytest.mark.parametrize(
    ("reply", "content"), [("a END b", "a "), (None, None), (ChatMessage("assistant", "a END b"), "a ")]
)
def test_a_functions_reply_becomes_a_trimmed_message(reply, content):
    assert as_model(lambda messages: reply).generate([], stop_sequences=["END"], temperature=1).content == content


def test_a_function_gets_the_options_that_it_takes():
    some = as_model(lambda messages, stop_sequences=None: str(stop_sequences))
    every = as_model(lambda messages, **options: " ".join(options))
    assert some.generate([], ["#"], seed=1).content == "['#']"
    assert every.generate([], ["#"], seed=1).content == "stop_sequences seed"


@pytest.mark.parametrize(
    ("model", "fix"),
    [("gemini/x", "LiteLLMModel"), (None, "LiteLLMModel"), (LiteLLMModel, "instance"), (async_model, "plain function")],
)
def test_anything_else_is_refused_with_the_fix(model, fix):
    with pytest.raises(TypeError, match=fix):
        as_model(model)
