"""Finding and running the Rust compiler."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from reflexion_agent.core.text import cut
from reflexion_agent.evaluators.code import process
from reflexion_agent.evaluators.code.evaluator import CannotTest

_LIMITS = process.Limits(timeout=60, memory_mb=2048, max_output=10_000_000)
_FLAGS = ("--edition=2021", "--test", "--cap-lints=allow", "--color=never", "-Cdebuginfo=0")
_HOW_TO_GET = "Install Rust from https://rustup.rs, or with your package manager, and put rustc on PATH."


def find() -> str:
    """The compiler itself. What is on PATH is usually rustup's stand-in, which needs the user's own HOME."""
    cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    command = shutil.which("rustc") or shutil.which("rustc", path=cargo / "bin")
    if command is None:
        raise FileNotFoundError(f"RustTests needs rustc, which was not found. {_HOW_TO_GET}")
    asked = subprocess.run([command, "--print", "sysroot"], capture_output=True, text=True, check=False)
    if asked.returncode:
        said = cut(asked.stderr.strip(), 300)
        raise FileNotFoundError(f"{command} does not work: {said} With rustup, run `rustup default stable`.")
    return shutil.which("rustc", path=Path(asked.stdout.strip()) / "bin") or command


def errors(rustc: str, folder: Path, *flags: str) -> list[str]:
    """Compile answer.rs in the folder to a test program. The compiler's errors, or none if it succeeded."""
    ended = process.run([rustc, *_FLAGS, *flags, "answer.rs"], folder, _LIMITS)
    if ended.exceeded:
        return [f"{ended.exceeded} from the compiler"]
    if ended.status == 0:
        return []
    if re.search(r"(?m)^error: linker `.*` not found", ended.output):
        raise CannotTest("rustc found no linker. Install a C compiler, such as gcc or clang.")
    messages = [part.strip() for part in re.split(r"(?m)^(?=error)", ended.output) if part.startswith("error")]
    return [cut(each, 900) for each in messages if not each.startswith("error: aborting")] or [ended.cause]
