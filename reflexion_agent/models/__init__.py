"""The path of a model call: retries, prices, the reply cache and the reading of replies."""

from reflexion_agent.models.cache import CachedModel

__all__ = ["CachedModel"]
