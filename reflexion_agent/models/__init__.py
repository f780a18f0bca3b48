"""The path of a model call: retries, prices, the reply cache and the reading of replies."""

from reflexion_agent.models.cache import CachedModel
from reflexion_agent.models.litellm_setup import prefer_bundled_data

__all__ = ["CachedModel"]

# Here, so that it also covers a LiteLLMModel that the user builds after importing this package.
prefer_bundled_data()
