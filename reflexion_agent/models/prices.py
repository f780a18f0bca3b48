"""What a call costs, where that is known. The prices and the sums are LiteLLM's."""

from typing import Any

from smolagents import AmazonBedrockModel, AzureOpenAIModel, ChatMessage, LiteLLMModel, Model, OpenAIModel

from reflexion_agent.core.usage import Usage
from reflexion_agent.models.chat import Reply, field, is_embedded
from reflexion_agent.models.wrapper import innermost, is_ollama, name_of, settings_of

_PREFIXES = {LiteLLMModel: "", AzureOpenAIModel: "azure/", OpenAIModel: "openai/", AmazonBedrockModel: "bedrock/"}


def usage_of(model: Model, reply: ChatMessage) -> Usage:
    """The tokens and dollars of the call that gave this reply."""
    counts, reported = reply.token_usage, field(reply.raw, "usage")
    read, written = (counts.input_tokens, counts.output_tokens) if counts else (0, 0)
    if isinstance(reply, Reply) and reply.cached:
        return Usage(input_tokens=read, output_tokens=written, cached_calls=1)
    from_cache = field(reported, "prompt_tokens_details", "cached_tokens") or field(reported, "cache_read_input_tokens")
    to_cache = field(reported, "cache_creation_input_tokens")
    price = dollars(model, read, written, from_cache=from_cache or 0, to_cache=to_cache or 0)
    return Usage(input_tokens=read, output_tokens=written, dollars=price or 0.0, unpriced_calls=int(price is None))


def dollars(model: Model, read: int, written: int, *, from_cache: int = 0, to_cache: int = 0) -> float | None:
    """The price of one call, or None if it is unknown. `read` includes the tokens read from and put in the cache."""
    if is_embedded(model) or is_ollama(model):
        return 0.0
    own = settings_of(model)
    if (rate := own.get("input_cost_per_token")) is not None and own.get("output_cost_per_token") is not None:
        cached = from_cache * own.get("cache_read_input_token_cost", rate)
        cached += to_cache * own.get("cache_creation_input_token_cost", rate)
        return float((read - from_cache - to_cache) * rate + cached + written * own["output_cost_per_token"])
    listed = listing(model)
    if listed.get("input_cost_per_token") is None or listed.get("output_cost_per_token") is None:
        return None
    import litellm

    try:
        costs = litellm.cost_per_token(
            _litellm_id(model), read, written, cache_read_input_tokens=from_cache, cache_creation_input_tokens=to_cache
        )
    except Exception:  # A reply that has been paid for must not be lost over its price.
        return None
    return float(sum(costs))


def listing(model: Model) -> dict[str, Any]:
    """The model's entry in LiteLLM's bundled map. LiteLLM's own look-up asks some providers over the network."""
    if not (model_id := _litellm_id(model)):
        return {}
    import litellm

    provider, name = model_id.split("/")[0], model_id.split("/")[-1]
    for key in (model_id, f"{provider}/{name}"):
        if key in litellm.model_cost:
            return dict(litellm.model_cost[key])
    entry = dict(litellm.model_cost.get(name, {}))
    return entry if provider == "litellm_proxy" or entry.get("litellm_provider", "").startswith(provider) else {}


def _litellm_id(model: Model) -> str:
    inner = innermost(model)
    return next((prefix + name_of(inner) for kind, prefix in _PREFIXES.items() if isinstance(inner, kind)), "")
