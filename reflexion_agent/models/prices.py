"""What a reply cost, by the provider's figure or LiteLLM's."""

import math
from typing import Any

from smolagents import (
    AmazonBedrockModel,
    AzureOpenAIModel,
    ChatMessage,
    LiteLLMModel,
    Model,
    OpenAIModel,
)

from reflexion_agent.core.usage import Usage
from reflexion_agent.models.chat import Reply, field, is_embedded
from reflexion_agent.models.litellm_setup import silence_litellm
from reflexion_agent.models.wrapper import is_ollama, name_of, settings_of

_PROVIDERS = {AzureOpenAIModel: "azure", OpenAIModel: "openai", AmazonBedrockModel: "bedrock"}


def usage_of(model: Model, reply: ChatMessage) -> Usage:
    """The tokens and dollars of the call that gave this reply."""
    counts = reply.token_usage
    read, written = (counts.input_tokens, counts.output_tokens) if counts else (0, 0)
    if isinstance(reply, Reply) and reply.cached:
        return Usage(input_tokens=read, output_tokens=written, cached_calls=1)
    price = _dollars(model, reply)
    return Usage(input_tokens=read, output_tokens=written, dollars=price or 0.0, unpriced_calls=int(price is None))


def _dollars(model: Model, reply: ChatMessage) -> float | None:
    rates = [settings_of(model).get(f"{side}_cost_per_token") for side in ("input", "output")]
    if is_embedded(model) or is_ollama(model) or rates == [0, 0]:
        return 0.0
    if field(reply.raw, "_hidden_params", "cache_hit"):
        return 0.0
    usage = field(reply.raw, "usage")
    charged = _amount(field(usage, "cost"))
    upstream = _amount(field(usage, "cost_details", "upstream_inference_cost"))
    # With the user's own key for a provider, OpenRouter's cost is only its fee.
    if field(usage, "is_byok") or (upstream and not charged):
        return None if upstream is None else upstream + (charged or 0.0)
    if not isinstance(model, LiteLLMModel):
        return (_priced_by_litellm(model, reply) or None) if charged is None else charged
    if charged == 0 and (field(usage, "is_byok") is False or name_of(model).endswith(":free")):
        return 0.0
    # LiteLLM puts its figure here, or for a stream in `usage.cost`. Its 0 may only mean that it knows no price.
    return _amount(field(reply.raw, "_hidden_params", "response_cost")) or charged or None


def _amount(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < math.inf else None


def _priced_by_litellm(model: Model, reply: ChatMessage) -> float | None:
    """For a reply that came through another client."""
    provider = next((name for kind, name in _PROVIDERS.items() if isinstance(model, kind)), None)
    if not (provider and reply.token_usage and reply.token_usage.total_tokens):
        return None
    import litellm

    silence_litellm()
    counts: dict[str, Any] = {
        "prompt_tokens": reply.token_usage.input_tokens,
        "completion_tokens": reply.token_usage.output_tokens,
    }
    reported = field(reply.raw, "usage")
    try:
        usage = reported.model_dump() if hasattr(reported, "model_dump") else counts
        response = litellm.ModelResponse(model=field(reply.raw, "model") or name_of(model), usage=usage)
        tier = field(reply.raw, "service_tier") or model.kwargs.get("service_tier")
        return float(litellm.completion_cost(response, name_of(model), custom_llm_provider=provider, service_tier=tier))
    except Exception:  # It raises for a model that it does not know.
        return None
