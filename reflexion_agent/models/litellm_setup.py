"""Using LiteLLM without its banners, and without its import, which takes seconds, until a request is made."""

import sys
from collections.abc import Iterable
from typing import Any

from smolagents.models import ApiModel

from reflexion_agent.models.wrapper import innermost

_SETTINGS = ("api_key", "api_base", "base_url")


def silence_litellm() -> None:
    """Stop LiteLLM from printing a help banner on each failure, which would spoil JSON on stdout."""
    if litellm := sys.modules.get("litellm"):
        vars(litellm)["suppress_debug_info"] = True


def import_litellm_for(models: Iterable[Any]) -> None:
    """Import it now, if it would else be imported to send or price the first call of one of these."""
    if any(isinstance(innermost(model), ApiModel) for model in models):
        _litellm()


class LazyLiteLLM:
    """The `litellm` module as a model's `client`, imported at its first use. A replay makes no request."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` and `pickle` look for these.
            raise AttributeError(name)
        if name in _SETTINGS and "litellm" not in sys.modules:
            return None  # Nobody can have set it yet.
        return getattr(_litellm(), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_litellm(), name, value)


def _litellm() -> Any:
    import litellm

    silence_litellm()
    return litellm
