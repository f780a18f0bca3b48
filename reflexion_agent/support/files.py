"""Writing a file so that a full disk or a kill leaves the old one."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_whole(path: Path, content: str | bytes) -> None:
    """Text is written as UTF-8. A link is followed, and a file that is replaced keeps its permissions."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        path.write_bytes(data)
        return
    with replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the file's place if the block ends well."""
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.errno is None:  # It has its own message, and is not about this file.
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
