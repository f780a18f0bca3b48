"""A built-in strategy as plain data, and back."""

import logging
from dataclasses import asdict
from typing import Any

from reflexion_agent.strategies.base import Strategy
from reflexion_agent.strategies.built_in import STRATEGIES

logger = logging.getLogger(__name__)

_CLASSES = {type(each).__name__: type(each) for each in (Strategy("base"), *STRATEGIES.values())}
_FLAGS: dict[str, set[str]] = {
    "Retry": set(),
    "Feedback": {"findings"},
    "Reflect": {"findings", "reflects"},
    "Revise": {"findings", "reflects", "revises"},
}


def export_strategy(strategy: str | Strategy) -> str | dict[str, Any] | None:
    """None for a class of the user's, which is code."""
    if isinstance(strategy, str):
        return strategy
    return {"class": type(strategy).__name__, **asdict(strategy)} if type(strategy) in _CLASSES.values() else None


def import_strategy(saved: str | dict[str, Any]) -> str | Strategy:
    if isinstance(saved, str):
        return current_name(saved)
    kind = _CLASSES[saved.get("class") or _class_for_flags(saved)]
    return kind(saved["name"], notice=saved["notice"], temperatures=saved["temperatures"])


def current_name(stored: str) -> str:
    """The strategy with which to go on, for a name that an agent or a run was stored with."""
    if stored != "repair":
        return stored
    logger.warning('There is no longer a strategy "repair", so "feedback" takes its place.')
    return "feedback"


def _class_for_flags(saved: dict[str, Any]) -> str:
    """Formats 1 and 2 hold flags in place of a class."""
    on = {flag for flag in ("findings", "reflects", "revises", "tidies", "rewords") if saved.get(flag)}
    kind = next(kind for kind, flags in _FLAGS.items() if on - {"tidies", "rewords"} <= flags)
    if on != _FLAGS[kind]:
        logger.warning(
            "No strategy has the options that %r was saved with. The closest one, %s, takes its place.",
            saved["name"],
            kind,
        )
    return kind
