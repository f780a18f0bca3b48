"""Keeping LiteLLM off the network and off stdout, without paying for its import."""

import os
import sys


def prefer_bundled_data() -> None:
    """Stop LiteLLM from fetching its catalogues from GitHub. It reads these as it is imported; a user's values win."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")


def silence_litellm() -> None:
    """Stop LiteLLM from printing a help banner on each failure, which would spoil JSON on stdout."""
    if litellm := sys.modules.get("litellm"):
        vars(litellm)["suppress_debug_info"] = True
