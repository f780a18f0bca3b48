import copy
import os
import subprocess
import sys

import pytest
from smolagents import LiteLLMModel

from reflexion_agent import CachedModel, choose_model
from tests.mock_provider import KEY, MockProvider

GEMINI = "gemini/gemini-flash-latest"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "variables", "model_id", "reason"),
    [
        ("openai/a", {"REFLEXION_MODEL": "openai/b"}, "openai/a", "by name"),
        (None, {"REFLEXION_MODEL": "openai/b", "GEMINI_API_KEY": "k"}, "openai/b", "REFLEXION_MODEL is set"),
        (None, {"REFLEXION_MODEL": " ", "GEMINI_API_KEY": "k"}, GEMINI, "GEMINI_API_KEY is set"),
    ],
)
def test_the_choice_and_its_reason(name, variables, model_id, reason, capsys):
    os.environ.update(variables)
    assert choose_model(name).model_id == model_id
    printed = capsys.readouterr()
    assert printed.out == ""
    assert model_id in printed.err
    assert reason in printed.err


def test_no_other_key_starts_spending(capsys):
    pytest.importorskip("xllamacpp")
    os.environ.update(OPENAI_API_KEY="k", ANTHROPIC_API_KEY="k", GEMINI_API_KEY="")
    model = choose_model(seed=3)
    assert (model.embedded, model.seed) == (True, 3)
    assert "embedded" in capsys.readouterr().err


def test_local_takes_a_file(tmp_path):
    pytest.importorskip("xllamacpp")
    (tmp_path / "my.gguf").write_bytes(b"GGUF")
    assert choose_model("local:my.gguf").model_id == "my.gguf"


def test_dotenv_in_the_working_directory_is_read_but_does_not_win(tmp_path):
    choose_model("openai/a")  # LiteLLM's first import would look for a .env of its own.
    del os.environ["PYTHON_DOTENV_DISABLED"]
    (tmp_path / ".env").write_text("REFLEXION_MODEL=ollama_chat/x\n")
    model = choose_model(api_base="http://127.0.0.1:1", seed=3)
    assert (model.model_id, model.api_base) == ("ollama_chat/x", "http://127.0.0.1:1")
    os.environ["REFLEXION_MODEL"] = "openai/b"
    assert choose_model().model_id == "openai/b"


@pytest.mark.parametrize(
    ("name", "api_base", "fix"),
    [
        (" ", None, "empty"),
        ("local:", None, "GGUF"),
        (None, "http://127.0.0.1:1", "Name the model"),
        ("openai/a", "127.0.0.1:1", "http://"),
    ],
)
def test_bad_arguments_name_the_fix(name, api_base, fix):
    with pytest.raises(ValueError, match=fix):
        choose_model(name, api_base=api_base)


def test_importing_the_package_loads_no_litellm_but_keeps_it_offline():
    script = (
        "import os, sys, reflexion_agent\n"
        "print('litellm' in sys.modules, os.getenv('LITELLM_LOCAL_MODEL_COST_MAP'), os.getenv('LITELLM_OFFLINE_MODE'))"
    )
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")}
    printed = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert printed.split() == ["False", "True", "true"]


def test_the_embedded_models_slots_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("REFLEXION_SLOTS", "4")
    assert choose_model("local").slots == 4
    for bad in ("many", "0", "9"):
        monkeypatch.setenv("REFLEXION_SLOTS", bad)
        with pytest.raises(ValueError, match=r"(?i)slots must be"):
            choose_model("local")


def test_a_chosen_model_finds_the_replies_cached_for_a_plain_litellm_model(tmp_path):
    hello = [{"role": "user", "content": "Hello"}]
    with MockProvider("First", "Second") as provider:
        plain = LiteLLMModel("openai/a", api_base=provider.url, api_key=KEY)
        CachedModel(plain, tmp_path / "cache.db").generate(hello)
        chosen = choose_model("openai/a", api_base=provider.url)
        assert CachedModel(chosen, tmp_path / "cache.db").generate(hello).content == "First"


def test_a_chosen_models_client_is_litellm(monkeypatch):
    import litellm

    monkeypatch.setattr(litellm, "api_base", None)
    client = copy.deepcopy(choose_model("openai/a")).client
    client.api_base = "http://127.0.0.1:1"
    assert litellm.api_base == client.api_base == "http://127.0.0.1:1"
    assert client.completion is litellm.completion


def test_each_choice_is_announced_once(capsys):
    for name in ("openai/a", "openai/a", "openai/b"):
        choose_model(name)
    assert [line.split()[1] for line in capsys.readouterr().err.splitlines()] == ["openai/a", "openai/b"]


def test_importing_litellm_takes_nothing_from_a_budget_of_seconds():
    script = """
import sys, time
from reflexion_agent import Budget, ReflexionAgent, choose_model
now = time.monotonic
time.monotonic = lambda: now() + 10_000 * ("litellm" in sys.modules)
model = choose_model("openai/a", api_base=sys.argv[1])
print(ReflexionAgent([], model, budget=Budget(seconds=5_000), verbosity_level=-1).run("Go.").stop_reason)
"""
    with MockProvider("<code>print(1)</code>", "<code>final_answer(1)</code>") as provider:
        command = [sys.executable, "-c", script, provider.url]
        assert subprocess.check_output(command, env=os.environ | {"OPENAI_API_KEY": KEY}, text=True) == "passed\n"
