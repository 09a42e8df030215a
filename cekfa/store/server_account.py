"""Who the local server runs as: the user, or for root, which PostgreSQL refuses, a system account."""

import os
import pwd
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cekfa.core.errors import DatabaseError
from cekfa.core.progress import Progress

_NAME = "cekfa"
_SYSTEM_PATH = "/usr/sbin:/sbin:/usr/bin:/bin"


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @property
    def is_borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def process_options(self) -> dict[str, Any]:
        """Arguments for subprocess. The user's PG* variables and locale must not reach the server."""
        options = {"env": {"PATH": _SYSTEM_PATH, "LC_ALL": "C"}, "cwd": "/", "stdin": subprocess.DEVNULL}
        return options | (
            {"user": self.uid, "group": self.gid, "extra_groups": []} if self.is_borrowed else {}
        )

    def make_private_folder(self, path: Path) -> None:
        path.mkdir(mode=0o700)
        if self.is_borrowed:
            os.chown(path, self.uid, self.gid)

    def owns_privately(self, path: Path) -> bool:
        status = path.lstat()
        return stat.S_ISDIR(status.st_mode) and status.st_uid == self.uid and not status.st_mode & 0o077

    def admit_to(self, home: Path) -> None:
        """Lets the account pass through cekfa's own folder. The folders above it are never changed."""
        if not self.is_borrowed:
            return
        closed = next(
            (folder for folder in (*reversed(home.parents), home) if not self._can_enter(folder)), None
        )
        if closed is None:
            return
        status = closed.stat()
        if closed != home or status.st_uid != 0 or home == Path.home():
            raise DatabaseError(
                f"PostgreSQL cannot run as root, and its account '{_NAME}' may not enter {closed}.\n"
                "Set CEKFA_HOME to a folder outside it, such as /var/lib/cekfa, or give a URL with --db."
            )
        os.chown(home, -1, self.gid)
        home.chmod(status.st_mode & ~stat.S_IRWXG | stat.S_IXGRP)

    def _can_enter(self, folder: Path) -> bool:
        return subprocess.run(["test", "-x", folder], **self.process_options()).returncode == 0


def find_account() -> Account | None:
    """None for root, until the system account has been made."""
    if os.geteuid() != 0:
        return Account(os.geteuid(), os.getegid())
    try:
        entry = pwd.getpwnam(_NAME)
    except KeyError:
        return None
    return Account(entry.pw_uid, entry.pw_gid)


def ensure_account(progress: Progress) -> Account:
    if account := find_account():
        return account
    progress.note(
        f"Creating the system account '{_NAME}' for the local server: PostgreSQL cannot run as root."
    )
    if useradd := shutil.which("useradd", path=_SYSTEM_PATH):
        options = [
            "--system",
            "--user-group",
            "--no-create-home",
            "--home-dir=/nonexistent",
            "--shell=/bin/false",
        ]
        subprocess.run([useradd, *options, _NAME], capture_output=True)
    if account := find_account():  # another process may have been the one to make it
        return account
    raise DatabaseError(
        f"Cannot create the system account '{_NAME}' with useradd.\n"
        "Create it yourself, run cekfa as an ordinary user, or give a server's URL with --db."
    )
