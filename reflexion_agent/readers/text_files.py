"""Reading text files in the encodings that the docs promise."""

import codecs
import json
import logging
from collections.abc import Callable
from pathlib import Path

logger = logging.getLogger(__name__)


def read_text(path: str | Path) -> str:
    return decode(Path(path).read_bytes(), Path(path), logger.warning)


def decode(data: bytes, path: Path, note: Callable[[str], None]) -> str:
    """The text with plain newlines: Unicode, or else Windows-1252, of which `note` is told."""
    try:
        text = data.decode(json.detect_encoding(data))  # It goes by the byte-order mark.
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
        if "\ufffd" in text or data.startswith(codecs.BOM_UTF8):
            raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        note(f"{path.name} is not UTF-8, so it was read as Windows-1252. If its letters look wrong, save it as UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path}, line {line}: there is a NUL character. Remove it, or save the file as UTF-8.")
    return text
