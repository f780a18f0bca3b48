"""Removing credentials from text, by their exact values.

Call `redact` where text comes in, before it is cut: half a key cannot be recognised. Nothing is ever guessed from what
a text looks like, since a wrong guess would damage an answer.
"""

import json
import operator
import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

REDACTED = "[redacted]"
_MAX_DEPTH = 200

# Most keys are not credentials (SORT_KEY) and most tokens are (HF_TOKEN), so each list names the fewer kinds.
_SECRET_KEYS = (
    "api|access|secret|private|auth|master|admin|account|service|role|subscription|signing|encryption|licen[cs]e"
    "|openai|anthropic|claude|gemini|groq|mistral|openrouter|litellm|azure|fal|stripe|supabase"
)
_PLAIN_TOKENS = "bos|eos|pad|unk|sep|cls|mask|start|stop|end|split|separator|delimiter|page|next|continuation|max|per"
_SECRET_NAME = re.compile(
    rf"""(?: (?:^|_)(?:{_SECRET_KEYS})_?keys?
           | ^(?!(?:.*_)?(?:{_PLAIN_TOKENS})_token).*token
           | secret | password | passwd | passphrase | authorization | (?:^|_)(?:auth|cookie|pat|(?:db|smtp)_pass)
         )
         (?:_?\d+|_(?:prod|production|staging|dev|test|backup|old|new|base))?$""",
    re.VERBOSE,
)
# What people type where a server needs no key. It cannot be told from the text around it.
_PLACEHOLDER = re.compile(r".{0,7}|[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|not[-_ ](?:needed|required|used)|lm-studio")

_remembered: set[str] = set()


def is_secret_name(name: str) -> bool:
    """Whether a variable, argument or header of this name holds a credential."""
    return _SECRET_NAME.search(name.lower().replace("-", "_")) is not None


def remember(secret: str) -> None:
    """Have every later `redact` in this process remove `secret`."""
    _remembered.add(secret)


def remember_address(address: str) -> None:
    """The same for the credentials in the address of a model's server."""
    remember(_login(address))
    for name, value in parse_qsl(address.partition("?")[2]):
        if name == "key" or is_secret_name(name):
            remember(value)


def redact(text: str) -> str:
    """The text without the credentials that are in the environment, or were remembered."""
    clean: str = redact_data(text)
    return clean


def redact_data(data: Any) -> Any:
    """`redact` for each text in nested dicts, lists, tuples and sets. Data that holds no key is returned itself."""
    secrets = _known_secrets()
    return _without(secrets, data, inside=()) if secrets else data


def _without(secrets: list[str], data: Any, inside: tuple[int, ...]) -> Any:
    if isinstance(data, str):
        for secret in secrets:
            data = data.replace(secret, REDACTED) if secret in data else data
        return data
    if type(data) not in (dict, list, tuple, set, frozenset) or id(data) in inside or len(inside) > _MAX_DEPTH:
        return data
    parts = list(data.items() if type(data) is dict else data)
    cleaned = [_without(secrets, part, (*inside, id(data))) for part in parts]
    return data if all(map(operator.is_, cleaned, parts)) else type(data)(cleaned)


def _known_secrets() -> list[str]:
    return _secrets(tuple(os.environ.items()), frozenset(_remembered))


@lru_cache(maxsize=1)
def _secrets(environment: tuple[tuple[str, str], ...], remembered: frozenset[str]) -> list[str]:
    """Each as it is, as JSON and as part of a URL. The longest come first, so a key that holds another goes whole."""
    values = remembered.union(value if is_secret_name(name) else _login(value) for name, value in environment)
    spellings = {
        spelling
        for secret in map(str.strip, values)
        if not _PLACEHOLDER.fullmatch(secret)
        for spelling in (secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"))
    }
    return sorted(spellings, key=len, reverse=True)


def _login(address: str) -> str:
    """The `user:password` of an address such as DATABASE_URL's, or "" if it has no password."""
    with suppress(ValueError):
        if (parts := urlsplit(address)).password:
            return parts.netloc.rpartition("@")[0]
    return ""
