"""Writing a user's file so that nobody ever finds it half written."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from cekfa.core.errors import InputError


def checked_output(name: str | os.PathLike[str]) -> Path:
    """Call it early too, so that a long run does not end with nowhere to put its result."""
    path = Path(name)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file's name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    folder = path.resolve().parent
    if not (_is_stream(path) or (folder.is_dir() and os.access(folder, os.W_OK))):
        raise InputError(f"Cannot write {path}: its folder does not exist or cannot be written.")
    return path


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file that replaces `path` if the block succeeds. A pipe or a device is its own draft."""
    if _is_stream(checked_output(path)):
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".cekfa-{secrets.token_hex(8)}.partial")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from error
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """`draft_of`, open for text."""
    with draft_of(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()
