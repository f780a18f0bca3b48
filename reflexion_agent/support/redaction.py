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
from typing import Any, AnyStr
from urllib.parse import parse_qsl, quote, unquote, urlsplit

REDACTED = "[redacted]"
_MAX_DEPTH = 200

# Most keys are not credentials (SORT_KEY) and most tokens are (HF_TOKEN), so each list names the fewer kinds.
_SECRET_KEYS = (
    "api|access|secret|private|auth|master|admin|account|service|role|subscription|signing|encryption|licen[cs]e"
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
# With a value that cannot be text, far less of a name will do, unless it says that the value is something else.
_SUSPECT_NAME = re.compile(r"(?:key|token|secret|pass(?:word|wd|phrase)?|_pwd?|_pat|auth|credential)s?\d*(?:_|$)")
_HARMLESS_NAME = re.compile(
    rf"(?:^|_)(?:(?:cache|sort|partition|idempotency|public|publishable|{_PLAIN_TOKENS})_(?:key|token)"
    r"|(?:file|path|dir|url|id|name)$)"
)
_PATH = re.compile(r"(?![A-Za-z0-9+/=]{32,}$)(?:~|\.{0,2}|[A-Za-z]:)[/\\]")  # Base64 may begin with a slash too.
_BETWEEN_WORDS = re.compile(r"[^\w!@#$%^&*+=?]|_|(?<=[A-Za-z][a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"(?:[A-Z]?[^\W\d_A-Z]{1,15}|[A-Z]{1,15})\d{0,4}|\d{0,6}")
_PASSPHRASE_CHARS = 25
# What people type where a server needs no key. It cannot be told from the text around it.
_PLACEHOLDER = re.compile(r".{0,7}|[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|not[-_ ](?:needed|required|used)|lm-studio")

_remembered: set[str] = set()


def is_secret_name(name: str) -> bool:
    """Whether the name of a variable, argument or header says by itself that it holds a credential."""
    return _SECRET_NAME.search(name.lower().replace("-", "_")) is not None


def is_credential(name: str, value: str) -> bool:
    """Whether the name hints at a credential, and the value could not turn up in an answer as ordinary text."""
    name, value = name.lower().replace("-", "_"), value.strip()
    if _PATH.match(value):
        return False
    if is_secret_name(name):
        return not _could_be_text(value) or (len(value) >= _PASSPHRASE_CHARS and "/" not in value)
    return bool(_SUSPECT_NAME.search(name)) and not _HARMLESS_NAME.search(name) and not _could_be_text(value)


def _could_be_text(value: str) -> bool:
    """Plain words, however they are joined, or a number. A lone word with a number, as in hunter42, is a password."""
    words = _BETWEEN_WORDS.split(value)
    if len(words) == 1 and value[-2:].isdigit():
        return value.isdigit()
    return all(map(_WORD.fullmatch, words))


def remember(secret: str) -> None:
    """Have every later `redact` in this process remove `secret`."""
    _remembered.add(secret)


def remember_address(address: str) -> None:
    """The same for the credentials in the address of a model's server."""
    _remembered.update(_login(address))
    for name, value in parse_qsl(address.partition("?")[2]):
        if name == "key" or is_secret_name(name) or is_credential(name, value):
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
    # Decoding every variable for each text would take a third of a tool call's time, so the raw form is the key.
    return _secrets(tuple(getattr(os.environ, "_data", os.environ).items()), frozenset(_remembered))


@lru_cache(maxsize=1)
def _secrets(raw: tuple[tuple[AnyStr, AnyStr], ...], remembered: frozenset[str]) -> list[str]:
    """Each as it is, as JSON and as part of a URL. The longest come first, so a key that holds another goes whole."""
    environment = (map(os.fsdecode, variable) for variable in raw)
    values = remembered.union(secret for name, value in environment for secret in _credentials_in(name, value))
    spellings = {
        spelling
        for secret in map(str.strip, values)
        if not _PLACEHOLDER.fullmatch(secret)
        for spelling in (secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"))
    }
    return sorted(spellings, key=len, reverse=True)


def _credentials_in(name: str, value: str) -> list[str]:
    return [value] if is_credential(name, value) else _login(value)


def _login(address: str) -> list[str]:
    """The `user:password` of an address such as DATABASE_URL's, and the password alone unless it could be text."""
    with suppress(ValueError):
        if password := (parts := urlsplit(address)).password:
            alone = [password, unquote(password)] if is_credential("password", unquote(password)) else []
            return [parts.netloc.rpartition("@")[0], *alone]
    return []
