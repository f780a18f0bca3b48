"""What a call costs, where that is known."""

import re
from typing import Any

from smolagents import LiteLLMModel, Model

from reflexion_agent.models.chat import is_embedded
from reflexion_agent.models.tuning import is_ollama
from reflexion_agent.models.wrapper import innermost


def dollars(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """The list price of one call, before any discount for cached prompts. None if the price is unknown."""
    inner = innermost(model)
    if is_embedded(model) or is_ollama(model):
        return 0.0
    if not isinstance(inner, LiteLLMModel):
        return None
    own_input, own_output = inner.kwargs.get("input_cost_per_token"), inner.kwargs.get("output_cost_per_token")
    if own_input is not None and own_output is not None:
        return float(own_input * input_tokens + own_output * output_tokens)
    return _listed_price(inner, input_tokens, output_tokens)


def _listed_price(model: LiteLLMModel, input_tokens: int, output_tokens: int) -> float | None:
    import litellm

    # Some providers' look-ups in LiteLLM go to the network, so only ids in its bundled map are priced.
    model_id = model.model_id or ""
    provider, _, name = model_id.partition("/")
    listed = litellm.model_cost.get(model_id) or litellm.model_cost.get(name, {})
    if model_id not in litellm.model_cost and listed.get("litellm_provider") != provider:
        return None
    if listed.get("input_cost_per_token") is None or listed.get("output_cost_per_token") is None:
        return None
    input_rate, output_rate = (_rate(listed, side, input_tokens) for side in ("input", "output"))
    return input_rate * input_tokens + output_rate * output_tokens


def _rate(listed: dict[str, Any], side: str, input_tokens: int) -> float:
    """Dollars a token. Some models charge more for the whole call once the prompt passes a size."""
    rates = {0: listed[f"{side}_cost_per_token"]}
    for name, rate in listed.items():
        tier = re.fullmatch(rf"{side}_cost_per_token_above_(\d+)k_tokens", name)
        if tier and rate is not None and input_tokens > int(tier[1]) * 1000:
            rates[int(tier[1])] = rate
    return float(rates[max(rates)])
