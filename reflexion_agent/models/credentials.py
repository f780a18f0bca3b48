"""Where a model keeps its keys."""

import re
from collections.abc import Mapping
from typing import Any

from smolagents import Model

from reflexion_agent.models.wrapper import innermost
from reflexion_agent.support.redaction import is_secret_name, remember

_HOLDERS = ("api_key", "token", "kwargs", "client_kwargs")
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token) +", re.IGNORECASE)


def remember_keys(model: Model) -> None:
    """Have `redact` remove the keys that this model was given, as arguments, in headers or inside its client."""
    inner = innermost(model)
    _remember_within({name: getattr(inner, name, None) for name in _HOLDERS})
    _remember_within({"api_key": getattr(getattr(inner, "client", None), "api_key", None)})


def _remember_within(value: Any, name: str = "") -> None:
    if isinstance(value, Mapping):
        for inner_name, inner in value.items():
            _remember_within(inner, str(inner_name))
    elif isinstance(value, list | tuple):
        for inner in value:
            _remember_within(inner, name)
    elif isinstance(value, str) and is_secret_name(name):
        remember(_SCHEME.sub("", value))
