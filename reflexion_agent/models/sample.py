"""Which draw from a model a call is. Plain retry sends one prompt in every trial, and each must be a new sample."""

import zlib
from contextvars import ContextVar

current_sample: ContextVar[str | None] = ContextVar("current_sample", default=None)
"""A label such as "trial 2 actor call 1": unique within a run, the same in a rerun, and None outside the agent."""


def seed_for_sample(seed: int) -> int:
    """`seed` itself in the first trial, and afterwards a seed derived from it, so that a retry can differ."""
    label = current_sample.get()
    if label is None or label.startswith("trial 1 "):
        return seed
    return zlib.crc32(f"{seed} {label}".encode()) >> 1
