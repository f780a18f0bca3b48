"""Choosing a model, and caching its replies."""

from reflexion_agent.models.cache import CachedModel
from reflexion_agent.models.choose import choose_model
from reflexion_agent.models.litellm_setup import prefer_bundled_data

__all__ = ["CachedModel", "choose_model"]

# Here, so that it also covers a LiteLLMModel that the user builds after importing this package.
prefer_bundled_data()
