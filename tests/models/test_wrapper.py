import copy
import pickle

import pytest
from smolagents import ChatMessageStreamDelta, Model

from reflexion_agent.models.chat import is_embedded
from reflexion_agent.models.wrapper import ModelWrapper, innermost
from reflexion_agent.testing import ScriptedModel


class Embedded(Model):
    embedded = True

    def generate_stream(self, messages, **options):
        yield ChatMessageStreamDelta(content="a")


class Overriding(ModelWrapper):
    def generate_stream(self, messages, **options):
        yield from super().generate_stream(messages, **options)


def test_attributes_and_calls_reach_the_wrapped_model():
    inner = ScriptedModel("hi", model_id="m")
    model = ModelWrapper(ModelWrapper(inner))
    assert (model.model_id, model([]).content, model.to_dict()) == ("m", "hi", inner.to_dict())
    assert innermost(model) is inner
    assert not is_embedded(model)
    assert is_embedded(ModelWrapper(Embedded()))


@pytest.mark.parametrize("wrapper", [ModelWrapper, Overriding])
def test_it_streams_only_if_the_wrapped_model_does(wrapper):
    assert not hasattr(wrapper(wrapper(ScriptedModel("hi"))), "generate_stream")
    assert [delta.content for delta in wrapper(wrapper(Embedded())).generate_stream([])] == ["a"]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_it_can_be_copied(duplicate):
    twin = duplicate(ModelWrapper(Model(model_id="m", temperature=1)))
    assert (type(twin), twin.model_id, twin.kwargs) == (ModelWrapper, "m", {"temperature": 1})
