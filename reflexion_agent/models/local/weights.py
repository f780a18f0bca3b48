"""From a model's name to a GGUF file on this machine, downloading and converting at most once."""

import os
import re
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from reflexion_agent.core.errors import ModelError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_CONVERTIBLE = (DEFAULT_MODEL, "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct")
_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_HUB_GGUF = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)/(?P<file>.+\.gguf)", re.IGNORECASE)


def check_name(model_id: str) -> None:
    """Refuse a name that cannot lead to a GGUF file."""
    if not (model_id in _CONVERTIBLE or model_id.lower().endswith(".gguf") or Path(model_id).expanduser().is_file()):
        raise ValueError(
            f"LocalModel cannot run {model_id!r}. Give the path of a GGUF file, a GGUF on the Hugging Face hub as "
            f"'owner/repository/file.gguf', or one of {', '.join(_CONVERTIBLE)}."
        )


def gguf_file(model_id: str) -> Path:
    """The file to load for this name. The network is used only for what is not yet here."""
    if model_id in _CONVERTIBLE:
        return _converted(model_id)
    path = Path(model_id).expanduser()
    if path.is_file():
        return path.resolve()
    if on_hub := _HUB_GGUF.fullmatch(model_id):
        return _download(on_hub["repo"], on_hub["file"])
    raise ModelError(f"There is no model file at {path.absolute()}. Check the path.")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get("REFLEXION_CACHE_DIR")
    return (Path(chosen).expanduser() if chosen else user_cache_path("reflexion-agent")).absolute() / "models"


def _converted(repo: str) -> Path:
    from filelock import FileLock

    target = cache_folder() / f"{repo.partition('/')[2]}-Q8_0.gguf"
    if target.is_file():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.is_file():
                _set_up(repo, target)
    except OSError as error:
        raise ModelError(
            f"Could not write {target}: {error}. Free some disk space, or set REFLEXION_CACHE_DIR to another folder."
        ) from error
    return target


def _set_up(repo: str, target: Path) -> None:
    """The target appears whole or not at all. A partial file left by a killed process is overwritten."""
    from reflexion_agent.models.local.convert import convert

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    console.print(f"Setting up {repo}, once: downloading it, then converting it to {target}")
    checkpoint = {name: _download(repo, name) for name in _CHECKPOINT_FILES}
    partial = target.with_suffix(".partial")
    try:
        with Progress(console=console, redirect_stdout=False) as progress:
            bar = progress.add_task("Converting")
            convert(checkpoint, partial, lambda done, of: progress.update(bar, completed=done, total=of))
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except (ValueError, KeyError) as error:
        folder = checkpoint["model.safetensors"].parents[2]
        raise ModelError(f"The download of {repo} is damaged ({error}). Delete {folder} and run again.") from error
    finally:
        partial.unlink(missing_ok=True)


def _download(repo: str, name: str) -> Path:
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(repo, name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(repo, name))
    except Exception as error:  # The hub's client lets through the errors of whichever HTTP library it uses.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"Could not download {name} from {repo} on the Hugging Face hub: {cause.rstrip('.')}. Check the name, the "
            "connection and the disk space, or give the path of a GGUF file on this machine."
        ) from error
