"""Importing a public name at its first use."""

import importlib
import threading
from typing import Any

# Threads that enter one subpackage by different modules would be given each other's half-imported ones.
_IMPORTING = threading.RLock()


def imported(module: str, name: str) -> Any:
    """The modules that this loads must not use it themselves, or two threads could wait for each other."""
    with _IMPORTING:
        return getattr(importlib.import_module(module), name)
