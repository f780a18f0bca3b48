"""The embedded model: llama.cpp in this process, with no key and no server to start."""

from reflexion_agent.models.local.catalog import DEFAULT_MODEL
from reflexion_agent.models.local.display import TextPrinter
from reflexion_agent.models.local.model import LocalModel

__all__ = ["DEFAULT_MODEL", "LocalModel", "TextPrinter"]
