import json

import pytest
from openai import OpenAI
from smolagents import AzureOpenAIModel, CodeAgent, InferenceClientModel, LiteLLMModel, OpenAIModel

from reflexion_agent import CachedModel, LocalModel, ReflexionAgent
from reflexion_agent.testing import ScriptedModel, answer
from tests.mock_provider import KEY, MockProvider
from tests.store.helpers import bytes_in

SERVER = "http://127.0.0.1:1/v1"
SECRET = "gateway-" + "5d0c77e1"
WITH_SECRETS = {
    "header": lambda: LiteLLMModel("openai/a", extra_headers={"Authorization": f"Bearer {SECRET}"}),
    "odd header": lambda: LiteLLMModel("openai/a", headers={"X-Gateway-Key": SECRET}),
    "client's header": lambda: OpenAIModel("a", client_kwargs={"default_headers": {"api-key": SECRET}}),
    "argument": lambda: LiteLLMModel("bedrock/a", aws_secret_access_key=SECRET),
    "address": lambda: LiteLLMModel("openai/a", api_base=f"http://me:{SECRET}@127.0.0.1:1"),
    "own server": lambda: OpenAIModel("a", api_base=SERVER, api_key=SECRET),
    "own client": lambda: OpenAIModel("a", client=OpenAI(base_url=SERVER, api_key=SECRET)),
    "own proxy": lambda: LiteLLMModel("openai/a", api_base=SERVER, api_key=SECRET),
    "cached": lambda: CachedModel(WITH_SECRETS["header"](), "never-opened.db"),
}


@pytest.fixture(autouse=True)
def _the_providers_keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(name, KEY)


def reloaded(model):
    return ReflexionAgent.from_dict(json.loads(json.dumps(ReflexionAgent([], model).to_dict()))).model


@pytest.mark.parametrize("make", WITH_SECRETS.values(), ids=WITH_SECRETS)
def test_a_credential_is_not_saved_and_the_model_is_asked_for_again(make):
    saved = ReflexionAgent([], make()).to_dict()
    assert SECRET not in json.dumps(saved)
    with pytest.raises(ValueError, match="Pass it again"):
        ReflexionAgent.from_dict(saved)
    assert ReflexionAgent.from_dict(saved, model=ScriptedModel(answer(1))).run("Go.").success


def test_no_file_holds_the_credential_of_a_judge_a_managed_agent_or_an_executor(tmp_path):
    model = WITH_SECRETS["header"]()
    staff = [kind([], model, name=kind.__name__, description="Works.") for kind in (CodeAgent, ReflexionAgent)]
    agent = ReflexionAgent([], LocalModel(), judge_model=model, managed_agents=staff)
    agent.executor_kwargs = {"api_key": SECRET, "timeout_seconds": 5}
    agent.save(tmp_path)
    assert SECRET.encode() not in bytes_in(tmp_path)
    with pytest.raises(ValueError, match="managed_agents="):
        ReflexionAgent.from_folder(tmp_path, judge_model=model)
    loaded = ReflexionAgent.from_folder(tmp_path, judge_model=model, managed_agents=staff)
    assert loaded.executor_kwargs == {"timeout_seconds": 5}
    assert SECRET in model.to_dict()["extra_headers"]["Authorization"]


def test_a_loaded_agent_asks_the_same_server(tmp_path):
    with MockProvider(answer(4)) as provider:
        ReflexionAgent([], OpenAIModel("qwen", api_base=provider.url), verbosity_level=-1).save(tmp_path)
        loaded = ReflexionAgent.from_folder(tmp_path)
        assert str(loaded.model.client.base_url).startswith(provider.url)
        assert loaded.run("Add.").output == 4


def test_other_kinds_of_model_keep_their_server_and_their_clients_settings():
    azure = reloaded(AzureOpenAIModel("a", azure_endpoint=SERVER, api_version="2024-10-21"))
    assert (azure.client_kwargs["azure_endpoint"], azure.client_kwargs["api_version"]) == (SERVER, "2024-10-21")
    assert reloaded(InferenceClientModel(None, base_url=SERVER)).client_kwargs["base_url"] == SERVER
    titled = reloaded(OpenAIModel("a", api_base=SERVER, client_kwargs={"default_headers": {"X-Title": "Shop"}}))
    assert titled.client.default_headers["X-Title"] == "Shop"


def test_a_key_for_the_providers_own_server_is_left_to_the_environment():
    assert reloaded(OpenAIModel("a", api_key=SECRET)).client.api_key == KEY
