"""The exceptions that cross module lines."""

from __future__ import annotations

from typing import Literal

from reflexion_agent.core.results import ReflexionResult


class ModelError(RuntimeError):
    """A model could not be used. The message names the cause and the fix; `result` holds the work so far."""

    result: ReflexionResult | None = None


class SandboxError(ModelError):
    """The actor's sandbox could not be used. Like an outage of its model, that is no trial."""


class MissingExtraError(ImportError):
    """A feature needs packages that the core install leaves out."""

    @classmethod
    def of(cls, feature: str, extra: str) -> MissingExtraError:
        return cls(
            f"{feature} needs the extra '{extra}'. In the project's folder, run "
            f'`pip install ".[{extra}]"` or `poetry install --extras {extra}`.'
        )


class RunStopped(Exception):
    """Raised in place of a model call once the run may spend no more."""

    def __init__(self, reason: Literal["budget", "interrupted"], message: str) -> None:
        super().__init__(message)
        self.reason = reason
