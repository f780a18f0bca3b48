"""Editing a text that has nearly passed, in place of writing it again."""

from reflexion_agent.repair.editor import Editor

__all__ = ["Editor"]
