"""Wrappers that make a tool safe to try again with. Each takes a smolagents tool or a plain function."""

from reflexion_agent.tools.wrappers import deferred, once, recorded, reused

__all__ = ["deferred", "once", "recorded", "reused"]
