"""PostgreSQL's programs, with pgvector, from conda-forge."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cekfa.core.errors import DatabaseError
from cekfa.core.progress import Progress
from cekfa.store import server_locks
from cekfa.store.versions import LOCAL_POSTGRESQL

_PACKAGES = (f"postgresql {LOCAL_POSTGRESQL}.*", "pgvector >=0.8.1")
_PROGRAMS = ("postgres", "initdb", "pg_dump", "pg_restore")
_NEARLY_FULL = 100 << 20


def can_install_at(prefix: Path) -> bool:
    """The programs have room for a path of 255 bytes, and initdb passes its own through a shell."""
    return len(os.fsencode(prefix)) <= 255 and not re.search(r'[$`"\\\n]', str(prefix))


def install(prefix: Path, progress: Progress, packages: Sequence[str] = _PACKAGES) -> Path:
    """The folder of programs. Installs them unless a working installation, made in this place, is there."""
    programs, marker = prefix / "bin", prefix / "installed-at"
    with server_locks.hold(prefix.parent / "install.lock") as lock:
        finished = marker.exists() and marker.read_bytes() == os.fsencode(prefix)
        if finished and _all_run(programs):
            return programs
        marker.unlink(missing_ok=True)
        shutil.rmtree(prefix, ignore_errors=True)
        cache = _package_cache(prefix)
        with progress.task("Installing PostgreSQL and pgvector from conda-forge"):
            download = subprocess.run(
                [
                    sys.executable,
                    "-P",
                    Path(__file__).with_name("server_download.py"),
                    prefix,
                    cache,
                    *packages,
                ],
                capture_output=True,
                text=True,
                errors="replace",
                umask=0o022,
                pass_fds=[lock],
            )
        if download.returncode:
            check_free_space(prefix.parent)
            check_free_space(cache)
            cause = download.stderr.strip().partition("\n")[0] or "the installer was stopped"
            raise DatabaseError(
                f"Cannot install PostgreSQL from conda-forge: {cause}\n"
                "Check the network and run the command again, or give a server's URL with --db."
            )
        if not _all_run(programs):
            raise DatabaseError(
                f"The PostgreSQL installed in {prefix} does not run.\n"
                f"Delete the downloads in {cache} and try again, or give a server's URL with --db."
            )
        marker.write_bytes(os.fsencode(prefix))
    return programs


def check_free_space(folder: Path) -> None:
    """Names a full disk as the cause of a failure, since a full disk also keeps the logs from saying so."""
    if shutil.disk_usage(folder).free < _NEARLY_FULL:
        raise DatabaseError(
            f"The disk that holds {folder} is full. Free some space and run the command again."
        )


def _all_run(programs: Path) -> bool:
    try:
        for name in _PROGRAMS:
            subprocess.run([programs / name, "--version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    return True


def _package_cache(prefix: Path) -> Path:
    """One cache for all of a user's homes, so that only the first one downloads anything."""
    import platformdirs

    shared = platformdirs.user_cache_path("cekfa", appauthor=False) / "conda"
    with suppress(OSError):
        shared.mkdir(mode=0o700, parents=True, exist_ok=True)
        if shared.stat().st_uid == os.geteuid():
            return shared
    own = prefix.parent / "conda"
    own.mkdir(exist_ok=True)
    return own
