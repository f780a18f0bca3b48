"""What you can declare of a tool, so that trying again does no harm. Each takes a smolagents tool or a function."""

from reflexion_agent.tools.ledger import NotMade
from reflexion_agent.tools.wrappers import checked, deferred, files_only, once, read_only, recorded, reused

__all__ = ["NotMade", "checked", "deferred", "files_only", "once", "read_only", "recorded", "reused"]
