"""The environment that smolagents and LiteLLM find. A `.env` that is not UTF-8 is named, whoever would have read it."""

import importlib
import logging
import os
from importlib.util import find_spec
from pathlib import Path

from dotenv import dotenv_values, find_dotenv, load_dotenv

logger = logging.getLogger(__name__)

_DISABLED = "PYTHON_DOTENV_DISABLED"
# Without these, LiteLLM fetches its catalogues from GitHub as it is imported. The user's own values win.
_BUNDLED_DATA = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "true",
}


def load_env() -> None:
    """Read the working directory's `.env`. Variables that are set already win."""
    path = Path.cwd() / ".env"
    if _is_loaded(path) and (fault := _fault(path)):
        raise ValueError(fault)
    load_dotenv(path, encoding="utf-8-sig")


def load_env_for_a_command() -> None:
    """Every command sees the same variables, and so the same store, whether or not it imports smolagents."""
    if _is_loaded(path := _above_smolagents()) and not _fault(path):
        load_dotenv(path)
    load_env()


def prepare_imports() -> None:
    """Importing smolagents or LiteLLM loads the nearest `.env` above it, and LiteLLM then reads its settings."""
    # In a notebook or under `python -c`, the search starts in the working directory.
    nearest = [path for path in (_above_smolagents(), Path(find_dotenv())) if _is_loaded(path)]
    if fault := next(filter(None, map(_fault, nearest)), None):
        logger.warning("%s It was not loaded.", fault)
        _import_without_env_file()
    chosen = {name: value for path in nearest if not fault for name, value in dotenv_values(path).items()}
    for name, default in _BUNDLED_DATA.items():
        os.environ.setdefault(name, chosen.get(name) or default)


def _above_smolagents() -> Path:
    spec = find_spec("smolagents")
    above = [folder / ".env" for folder in Path(spec.origin).parents] if spec and spec.origin else []
    return next(filter(Path.is_file, above), Path())


def _import_without_env_file() -> None:
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # In which LiteLLM loads none.
    os.environ[_DISABLED] = "1"
    try:
        importlib.import_module("smolagents")
    finally:
        del os.environ[_DISABLED]


def _is_loaded(path: Path) -> bool:
    return path.is_file() and os.environ.get(_DISABLED, "").lower() not in ("1", "true", "t", "yes", "y")


def _fault(path: Path) -> str | None:
    # UTF-16 without a byte-order mark is valid UTF-8, full of NULs.
    is_text = {"\0", "\ufffd"}.isdisjoint(path.read_text(encoding="utf-8", errors="replace"))
    return None if is_text else f"{path} is not UTF-8 text. Save it as UTF-8."
