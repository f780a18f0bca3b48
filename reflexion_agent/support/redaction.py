"""Removing keys from text before it is shown or stored."""

import json
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(
    r"(?:(?:^|[_-])(?:key|pass|pat|auth|cookie)|apikey|token|secret|password|passwd|credentials?|authorization)"
    r"(?:[_-]?\d+)?$|(?:^|[_-])(?:api[_-]?keys?|secret[_-]key)[_-]?\w*(?<!file)(?<!path)(?<!name)(?<!url)$",
    re.IGNORECASE,
)
# Values that stand in for a key, or say where one is. Removing them would only damage ordinary text.
_HARMLESS = re.compile(
    r".{0,7}|[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,11}|not[-_ ](?:needed|required|used)|lm-studio|[~.]?(?:/[a-z_.-]+)+/?"
)


def _starting_a_word(prefix: str) -> str:
    """The prefix comes before the look-behind so that the search can skip to it. In JSON, `\\n` ends a word too."""
    return rf"{prefix}(?:(?<![A-Za-z0-9-]{prefix})|(?<=\\[nrt]{prefix}))"


_KEY_SHAPES = [
    re.compile(_starting_a_word(prefix) + rest, re.ASCII)
    for prefix, rest in {
        "sk-": r"[\w-]{20,}",
        "AIza": r"[\w-]{30,}",
        "hf_": r"[A-Za-z0-9]{30,}",
        "gsk_": r"[A-Za-z0-9]{30,}",
        "xai-": r"[A-Za-z0-9]{30,}",
        "gh[pousr]_": r"[A-Za-z0-9]{30,}",
        "github_pat_": r"\w{30,}",
        "xox[abprs]-": r"[\w-]{20,}",
        "A[KS]IA": r"[A-Z0-9]{16}\b",
    }.items()
]
_LABELLED_VALUES = [
    re.compile(r"(Bearer )([\w.~+/-]{20,}=*)", re.ASCII),
    re.compile(r"([?&](?i:(?:api[_-]?)?key|(?:access_)?token|password|(?:client_)?secret)=)([\w.~%+/-]{16,}=*)"),
]
# What code and manuals put where a password goes.
_PLACEHOLDER = (
    r"(?i:(?:your|my|db)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token)|x+)|\*+|%s|\$[A-Z_]+"
    r"|\$?\{+[\w.()]*\}+|<[\w-]+>|\[[\w-]+\]"
)
_URL_PASSWORD = re.compile(
    rf"""://[^\s/:@"'\\)]{{0,256}}+:(?!\d{{1,5}}[,;)|]|(?:{_PLACEHOLDER})@[^\s/@]*+(?!@))[^\s/?#"'\\]{{1,512}}@"""
)
# sk-learn-for-beginners-2024 and YOUR_API_KEY_HERE have a key's prefix or place, but none of its randomness.
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,18}|[A-Z]{1,15}|[xX]+|\d{1,4})(?:[-_./]|\Z))++")

_remembered: set[str] = set()


def is_secret_name(name: str) -> bool:
    """Whether a variable, argument or header of this name holds a credential."""
    return _SECRET_NAME.search(name) is not None


def remember(secret: str) -> None:
    """Have every later `redact` in this process remove `secret`."""
    _remembered.add(secret)


def redact(text: str, extra: Iterable[str] = ()) -> str:
    """The text without secret variables' values, remembered keys, `extra`, URL passwords and what looks like a key.

    A value under 8 characters, or a plain word, is left alone: it cannot be told from the text around it.
    """
    in_environment = [os.environ.get(name, "") for name in _secret_names(tuple(os.environ))]
    secrets = {form for secret in (*in_environment, *_remembered.copy(), *extra) for form in _spellings(secret)}
    # Longest first, so that a key which contains another goes whole.
    for secret in sorted((secret for secret in secrets if secret in text), key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    for shape in _KEY_SHAPES:
        text = shape.sub(lambda match: _unless_words(match[0]), text)
    for labelled in _LABELLED_VALUES:
        text = labelled.sub(lambda match: match[1] + _unless_words(match[2]), text)
    return _URL_PASSWORD.sub(f"://{REDACTED}@", text)


def _unless_words(candidate: str) -> str:
    return candidate if _WORDS.fullmatch(candidate) else REDACTED


@lru_cache(maxsize=4)
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if is_secret_name(name)]


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> frozenset[str]:
    """The secret as it is, as it stands in JSON and as it stands in a URL."""
    secret = secret.strip()
    if _HARMLESS.fullmatch(secret):
        return frozenset()
    return frozenset({secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")})
