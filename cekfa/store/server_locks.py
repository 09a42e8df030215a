"""File locks that child processes inherit, so that a lock lasts as long as the work that it guards."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def hold(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Yields the locked descriptor, for `pass_fds`. Without `wait`, a held lock is a BlockingIOError."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)  # unlocking would take the lock from the children too


def is_held(path: Path) -> bool:
    try:
        with hold(path, wait=False):
            return False
    except BlockingIOError:
        return True
