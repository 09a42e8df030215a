"""Creates the local server's data folder."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from cekfa.core.errors import DatabaseError
from cekfa.core.progress import Progress
from cekfa.store.server_account import Account
from cekfa.store.server_install import check_free_space

ROLE = "postgres"
DATABASE = "cekfa"

# In postgresql.conf, so that ALTER SYSTEM can change them.
_SETTINGS = {
    "shared_buffers": "256MB",
    "work_mem": "64MB",
    "temp_buffers": "128MB",
    "maintenance_work_mem": "512MB",
    "max_wal_size": "2GB",
    "wal_compression": "lz4",
    "checkpoint_timeout": "15min",
    "random_page_cost": "1.1",
    "jit": "off",
    "dynamic_shared_memory_type": "mmap",  # containers have a small /dev/shm
    "client_connection_check_interval": "1s",  # a killed command's query stops, and frees its locks
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",
    "search_path": "public, cekfa",
}


def create_data_folder(data: Path, programs: Path, account: Account, lock: int, progress: Progress) -> None:
    """The folder takes its name only when complete, so an interrupted attempt is never taken for data."""

    def run(*command: str | Path, script: str = "") -> None:
        options: dict[str, Any] = account.process_options() | {"stdin": None, "input": script}
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", pass_fds=[lock], **options
        )
        if result.returncode:
            check_free_space(data.parent)
            cause = result.stderr.strip().partition("\n")[0]
            raise DatabaseError(f"Cannot create the local database in {data}: {cause}")

    draft = data.with_name(f"{data.name}.new")
    shutil.rmtree(draft, ignore_errors=True)
    account.make_private_folder(draft)
    settings = [f"--set={name}={value}" for name, value in _SETTINGS.items()]
    locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
    access = [f"--username={ROLE}", "--auth-local=trust", "--auth-host=reject"]
    with progress.task(f"Creating a private database in {data}"):
        run(programs / "initdb", "--pgdata", draft, *locale, *access, *settings)
        single_user = ["--single", "-D", str(draft), "-c", "exit_on_error=on", "postgres"]
        run(programs / "postgres", *single_user, script=f"CREATE DATABASE {DATABASE}\n")
    draft.rename(data)
