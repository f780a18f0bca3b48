"""Editing a text that has nearly passed, in place of writing it again."""

from reflexion_agent.strategies.editing.editor import Editor

__all__ = ["Editor"]
