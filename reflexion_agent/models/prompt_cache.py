"""What it costs to send a model a prompt that it has just been sent."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from smolagents import ChatMessage, LiteLLMModel, MLXModel, Model, TransformersModel
from smolagents.models import ApiModel

from reflexion_agent.models.chat import is_embedded, text_of
from reflexion_agent.models.wrapper import innermost, is_ollama, name_of

USUAL_SHARE = 0.1
"""Of the plain price, for a prefix that is read from the cache."""
USUAL_LEAST_TOKENS = 1_024
CHARS_PER_TOKEN = 4


def length_of(messages: Sequence[ChatMessage]) -> int:
    return sum(len(text_of(each)) for each in messages)


def cost_of_resending(model: Model, messages: Sequence[ChatMessage]) -> float:
    """In characters at the plain price. A model with no listed price is taken to have the usual cache."""
    inner, length = innermost(model), length_of(messages)
    # These keep only their last prompt, if any, and the judge's has come between.
    if is_embedded(model) or is_ollama(model) or isinstance(inner, TransformersModel | MLXModel):
        return length
    if length < USUAL_LEAST_TOKENS * CHARS_PER_TOKEN:
        return length
    if not (isinstance(inner, ApiModel) and (listed := _listing(name_of(model)))):
        return length * USUAL_SHARE
    plain, cached = listed.get("input_cost_per_token"), listed.get("cache_read_input_token_cost")
    is_too_short = length < listed.get("prompt_cache_min_tokens", 0) * CHARS_PER_TOKEN
    # Claude caches only what is marked, and only requests through LiteLLM are.
    is_unmarked = "claude" in name_of(model).lower() and not isinstance(inner, LiteLLMModel)
    return length * cached / plain if plain and cached and not (is_too_short or is_unmarked) else length


def _listing(name: str) -> dict[str, Any] | None:
    return _price_list().get(name) or _price_list().get(name.partition("/")[2])


@cache
def _price_list() -> dict[str, dict[str, Any]]:
    """LiteLLM's own, read as a file: its import takes seconds, and a replay must choose as the first run did."""
    package = find_spec("litellm")
    assert package and package.origin
    prices = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    return dict(json.loads(prices.read_bytes()))
