"""Reading text files as people save them."""

import codecs
import re
from pathlib import Path

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)

# Nearly any bytes decode as Windows-1252. These are the traces that other encodings leave when they do.
_NOT_WESTERN = re.compile(
    r"""
      (?:[À-ÿ][^\x00-\x7f]{3}|[^\x00-\x7f]{3}[À-ÿ])  # whole words of accents: Cyrillic, Greek, Chinese, Korean
    | [ÂÃ][\x80-¿]|â€                                # UTF-8, in a file of mixed encodings
    | [a-z][‚ƒˆŠ‹ŒŽ˜Ÿ]|ƒ.ƒ                           # Mac Roman, DOS, Japanese
    | [A-Za-z][³¹¼¾¿][a-z]                           # Central European
    """,
    re.VERBOSE,
)


def read_text(path: str | Path) -> str:
    """The file's text with plain newlines: Unicode with or without a byte-order mark, else Windows-1252."""
    return decode(Path(path).read_bytes(), path)[0]


def decode(data: bytes, path: str | Path) -> tuple[str, str]:
    """The text in a file's bytes, and its encoding."""
    marked = next((encoding for mark, encoding in _BYTE_ORDER_MARKS if data.startswith(mark)), None)
    encoding = marked or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        encoding = "cp1252"
        text = data.decode(encoding, errors="replace")
        if marked or "\ufffd" in text or _NOT_WESTERN.search(text):
            raise _not_text(path, line=data.count(b"\n", 0, error.start) + 1) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise _not_text(path, line=text.count("\n", 0, text.index("\0")) + 1, cause=" (it has a NUL character)")
    return text, encoding


def _not_text(path: str | Path, line: int, cause: str = "") -> ValueError:
    return ValueError(
        f"{path}, line {line}: this is not text in an encoding that can be recognised{cause}. Save it as UTF-8 text."
    )
