"""The events of a run, under their public path."""

from reflexion_agent.core.events import (
    Approved,
    AttemptFinished,
    Event,
    LimitReached,
    ReflectionWritten,
    Reopened,
    RunComplete,
    RunStarted,
    VerdictGiven,
)

__all__ = [
    "Approved",
    "AttemptFinished",
    "Event",
    "LimitReached",
    "ReflectionWritten",
    "Reopened",
    "RunComplete",
    "RunStarted",
    "VerdictGiven",
]
