"""Showing a slow model's reply as it is written."""

import re
import sys

from reflexion_agent.core.text import printable
from reflexion_agent.support.redaction import redact


class TextPrinter:
    """An `on_text` that prints to stderr. It waits for whole words, so that a key can be recognised and hidden."""

    def __init__(self) -> None:
        self._word = ""

    def __call__(self, piece: str) -> None:
        *finished, self._word = re.split(r"(?<=\s)", self._word + piece)
        print(printable(redact("".join(finished))), end="", file=sys.stderr, flush=True)
