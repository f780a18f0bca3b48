"""From a model's name to a GGUF file on this machine, downloading and converting at most once."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from reflexion_agent.core.errors import ModelError
from reflexion_agent.small.catalog import CHECKPOINTS, Checkpoint

_HUB_GGUF = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)/(?P<file>.+\.gguf)", re.IGNORECASE)


def check_name(model_id: str) -> None:
    """Refuse a name that cannot lead to a GGUF file."""
    if not (model_id in CHECKPOINTS or model_id.lower().endswith(".gguf") or Path(model_id).expanduser().is_file()):
        raise ValueError(
            f"LocalModel cannot run {model_id!r}. Give the path of a GGUF file, a GGUF on the Hugging Face hub as "
            f"'owner/repository/file.gguf', or one of {', '.join(CHECKPOINTS)}."
        )


def gguf_file(model_id: str) -> Path:
    """The file to load for this name. The network is used only for what is not yet here."""
    if model_id in CHECKPOINTS:
        return _converted(CHECKPOINTS[model_id])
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


def _converted(checkpoint: Checkpoint) -> Path:
    from filelock import FileLock

    target = cache_folder() / checkpoint.gguf_name
    if target.is_file():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.is_file():
                _set_up(checkpoint, target)
    except OSError as error:
        raise ModelError(
            f"Could not write {target}: {error}. Free some disk space, or set REFLEXION_CACHE_DIR to another folder."
        ) from error
    return target


def _set_up(checkpoint: Checkpoint, target: Path) -> None:
    """The target appears whole or not at all. A partial file left by a killed process is overwritten."""
    from reflexion_agent.small.convert import convert

    repo = checkpoint.repo
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    console.print(
        f"Setting up {repo}, once: downloading {checkpoint.download_gb} GB, "
        f"then converting it to {target} ({checkpoint.converted_gb} GB)."
    )
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    _check_room(checkpoint, target.parent)
    files = {name: _download(repo, name, checkpoint.revision) for name in checkpoint.files}
    try:
        with Progress(console=console, redirect_stdout=False) as progress:
            bar = progress.add_task("Converting")
            convert(checkpoint, files, partial, lambda done, of: progress.update(bar, completed=done, total=of))
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except (ValueError, KeyError) as error:
        folder = files["config.json"].parents[2]
        raise ModelError(f"The download of {repo} is damaged ({error}). Delete {folder} and run again.") from error
    finally:
        partial.unlink(missing_ok=True)


def _check_room(checkpoint: Checkpoint, folder: Path) -> None:
    """The download and the converted file may or may not share a disk."""
    from huggingface_hub.constants import HF_HUB_CACHE

    here = filter(None, (_downloaded(checkpoint.repo, name, checkpoint.revision) for name in checkpoint.files))
    to_download = max(0.0, checkpoint.download_gb - sum(file.stat().st_size for file in here) / 1e9)
    downloads = Path(HF_HUB_CACHE).absolute()
    downloads = next(each for each in (downloads, *downloads.parents) if each.exists())
    needed: Counter[int] = Counter()
    for place, gb, setting in (
        (downloads, to_download, "HF_HOME"),
        (folder, checkpoint.converted_gb, "REFLEXION_CACHE_DIR"),
    ):
        disk, free = place.stat().st_dev, shutil.disk_usage(place).free
        needed[disk] += int(gb * 1e9)
        if free < needed[disk]:
            raise ModelError(
                f"{checkpoint.repo} needs {needed[disk] / 1e9:.1f} GB on the disk of {place}, which has "
                f"{free / 1e9:.1f} GB free. Free some disk space, or set {setting} to a folder on another disk."
            )


def _downloaded(repo: str, name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repo, name, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def _download(repo: str, name: str, revision: str | None = None) -> Path:
    """The hub's client shows the progress bar, and resumes a download that was cut short."""
    import huggingface_hub as hub

    try:
        return _downloaded(repo, name, revision) or Path(hub.hf_hub_download(repo, name, revision=revision))
    except Exception as error:  # The hub's client lets through the errors of whichever HTTP library it uses.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"Could not download {name} from {repo} on the Hugging Face hub: {cause.rstrip('.')}. Check the name, the "
            "connection and the disk space, or give the path of a GGUF file on this machine."
        ) from error
