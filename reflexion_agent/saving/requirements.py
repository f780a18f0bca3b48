"""A requirements.txt that installs this very code, and no package that merely has the name of an import."""

import base64
import csv
import hashlib
import io
import sys
import zipfile
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

PACKAGE = "reflexion_agent"

_WHEEL = f"Wheel-Version: 1.0\nGenerator: {PACKAGE}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_requirements(folder: Path, imports: Iterable[str], *, extras: Sequence[str]) -> None:
    try:
        own = f"./{_write_wheel(folder).name}" + (f"[{','.join(extras)}]" if extras else "")
    except metadata.PackageNotFoundError:
        own = f"# {PACKAGE} was run without being installed. Install it from its source."
    lines = ["# Install from inside this folder.", own, "smolagents[gradio]"]
    modules = sorted(set(imports) - sys.stdlib_module_names - {"*", "smolagents", PACKAGE})
    providers = metadata.packages_distributions() if modules else {}
    for module in modules:
        lines += providers.get(module) or [f"# {module!r} may be imported, but came from no installed package."]
    (folder / "requirements.txt").write_text("\n".join(dict.fromkeys(lines)) + "\n", encoding="utf-8")


def _write_wheel(folder: Path) -> Path:
    """From the installed files: the package is in no index, and the place that it came from may be gone."""
    installed, root = metadata.distribution(PACKAGE), Path(__file__).parents[1]
    name = f"{PACKAGE}-{installed.version}"
    files = {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for path in sorted(root.rglob("[!.]*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    for part in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(part):
            files[f"{name}.dist-info/{part}"] = text.encode()
    files[f"{name}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{name}.dist-info/RECORD"
    files[record] = _record(files, record)
    wheel = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return wheel


def _record(files: dict[str, bytes], own_path: str) -> bytes:
    rows = csv.writer(text := io.StringIO())
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.writerow((path, f"sha256={digest}", len(content)))
    rows.writerow((own_path, "", ""))
    return text.getvalue().encode()
