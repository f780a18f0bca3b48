"""The embedded model: llama.cpp in this process, with no key and no server to start."""

from reflexion_agent.models.local.model import LocalModel
from reflexion_agent.models.local.weights import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "LocalModel"]
