"""Where a model keeps its keys."""

import re
from collections.abc import Mapping
from typing import Any

from smolagents import Model

from reflexion_agent.models.wrapper import innermost
from reflexion_agent.support.redaction import is_credential, is_secret_name, remember, remember_address

_HOLDERS = ("api_key", "token", "api_base", "kwargs", "client_kwargs")
_ADDRESSES = ("api_base", "base_url", "azure_endpoint")
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token) +", re.IGNORECASE)


def remember_keys(model: Model) -> None:
    """Have `redact` remove the model's keys, whether they are in its arguments, headers, address or client."""
    inner = innermost(model)
    _remember_within({name: getattr(inner, name, None) for name in _HOLDERS})
    client = getattr(inner, "client", None)
    _remember_within({"api_key": getattr(client, "api_key", None), "base_url": str(getattr(client, "base_url", ""))})


def _remember_within(value: Any, name: str = "") -> None:
    if isinstance(value, Mapping):
        for inner_name, inner in value.items():
            _remember_within(inner, str(inner_name))
    elif isinstance(value, list | tuple):
        for inner in value:
            _remember_within(inner, name)
    elif isinstance(value, str) and name in _ADDRESSES:
        remember_address(value)
    elif isinstance(value, str) and (is_secret_name(name) or is_credential(name, value)):
        remember(_SCHEME.sub("", value))
