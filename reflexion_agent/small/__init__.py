"""All that is particular to small models: the embedded engine, the steering of their steps, and judging by odds."""

from reflexion_agent.small.catalog import DEFAULT_MODEL
from reflexion_agent.small.display import TextPrinter
from reflexion_agent.small.model import LocalModel

__all__ = ["DEFAULT_MODEL", "LocalModel", "TextPrinter"]
