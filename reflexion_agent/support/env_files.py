"""Loading `.env`. One that is not UTF-8 is named, with the fix, whoever would have read it."""

import importlib
import logging
import os
from importlib.util import find_spec
from pathlib import Path

from dotenv import find_dotenv, load_dotenv

logger = logging.getLogger(__name__)

_DISABLED = "PYTHON_DOTENV_DISABLED"


def load_env() -> None:
    """Read the working directory's `.env`. Variables that are set already win."""
    path = Path.cwd() / ".env"
    if fault := _fault(path):
        raise ValueError(fault)
    load_dotenv(path, encoding="utf-8-sig")


def import_smolagents() -> None:
    """Importing smolagents or LiteLLM loads the nearest `.env` above it, and a bad one would stop the import."""
    spec = find_spec("smolagents")
    above = [folder / ".env" for folder in Path(spec.origin).parents] if spec and spec.origin else []
    # In a notebook or under `python -c`, the search starts in the working directory.
    nearest = [next(filter(Path.is_file, above), Path()), Path(find_dotenv())]
    if fault := next(filter(None, map(_fault, nearest)), None):
        logger.warning("%s It was not loaded.", fault)
        os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # In which LiteLLM loads none.
        os.environ[_DISABLED] = "1"
        try:
            importlib.import_module("smolagents")
        finally:
            del os.environ[_DISABLED]


def _fault(path: Path) -> str | None:
    if os.environ.get(_DISABLED, "").lower() in ("1", "true", "t", "yes", "y") or not path.is_file():
        return None
    # UTF-16 without a byte-order mark is valid UTF-8, full of NULs.
    is_text = {"\0", "\ufffd"}.isdisjoint(path.read_text(encoding="utf-8", errors="replace"))
    return None if is_text else f"{path} is not UTF-8 text. Save it as UTF-8."
