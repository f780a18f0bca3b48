"""Picking a model from a name or the environment, as the command and the example do."""

import os
import sys
from functools import cache
from urllib.parse import urlsplit

from smolagents import LiteLLMModel, Model

from reflexion_agent.core.text import printable
from reflexion_agent.models.litellm_setup import LazyLiteLLM
from reflexion_agent.models.senders import OLLAMA_CONTEXT_TOKENS
from reflexion_agent.models.wrapper import is_ollama
from reflexion_agent.support.env_files import load_env

GEMINI = "gemini/gemini-flash-latest"
LOCAL = "local"


def choose_model(name: str | None = None, *, api_base: str | None = None, seed: int | None = None) -> Model:
    """The model called `name`, else `REFLEXION_MODEL`, else Gemini if `GEMINI_API_KEY` is set, else the embedded one.

    A name is a LiteLLM id, `local`, or `local:` and a GGUF file or hub id. The working directory's `.env` is read
    first, and the choice is printed to stderr.
    """
    load_env()
    name, reason = name_and_reason(name)
    is_local = name.partition(":")[0] == LOCAL
    if api_base is not None:
        _check_address(api_base, is_local)
    announce(f"Model: {name} ({reason}).")
    return _local_model(name, seed) if is_local else _hosted_model(name, api_base, seed)


@cache
def announce(choice: str) -> None:
    """Once in a process, since a batch chooses the model again for each row."""
    print(printable(choice), file=sys.stderr)


def name_and_reason(name: str | None) -> tuple[str, str]:
    if name is not None:
        if not name.strip():
            raise ValueError(f"The model's name is empty. Give a LiteLLM id such as {GEMINI}, or {LOCAL}.")
        return name.strip(), "asked for by name"
    if configured := os.environ.get("REFLEXION_MODEL", "").strip():
        return configured, "REFLEXION_MODEL is set"
    if os.environ.get("GEMINI_API_KEY", "").strip():
        return GEMINI, "GEMINI_API_KEY is set"
    return LOCAL, "the embedded model, as neither REFLEXION_MODEL nor GEMINI_API_KEY is set"


def _check_address(api_base: str, is_local: bool) -> None:
    if is_local:
        raise ValueError(
            "An API address was given, but the embedded model has none. Name the model that it serves, "
            "such as openai/NAME or ollama_chat/NAME."
        )
    address = urlsplit(api_base)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ValueError("The API address must start with http:// or https:// and a host.")


def _local_model(name: str, seed: int | None) -> Model:
    from reflexion_agent.small import LocalModel

    slots = os.environ.get("REFLEXION_SLOTS", "").strip() or "1"
    if not slots.isdecimal():
        raise ValueError(f"REFLEXION_SLOTS must be a whole number, not {slots!r}.")
    if name == LOCAL:
        return LocalModel(seed=seed, slots=int(slots))
    source = name.partition(":")[2].strip()
    if not source:
        raise ValueError("Put a GGUF file or a hub id after 'local:', or use plain 'local' for the default model.")
    return LocalModel(source, seed=seed, slots=int(slots))


def _hosted_model(name: str, api_base: str | None, seed: int | None) -> Model:
    model = LiteLLMModel(name, api_base=api_base, client=LazyLiteLLM())
    if is_ollama(model):
        # Ollama's default window is smaller than a few steps of an agent, and it cuts a longer prompt silently.
        model.kwargs["num_ctx"] = OLLAMA_CONTEXT_TOKENS
    if seed is not None:
        model.kwargs["seed"] = seed
    return model
