"""The private local server: started on demand, and reachable only through a socket in a private folder."""

import hashlib
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from psycopg import pq

from cekfa.core.errors import DatabaseError
from cekfa.core.home import default_home, make_home
from cekfa.core.progress import Progress
from cekfa.store import server_locks
from cekfa.store.server_account import Account, ensure_account, find_account
from cekfa.store.server_data import DATABASE, ROLE, create_data_folder
from cekfa.store.server_install import can_install_at, check_free_space, install
from cekfa.store.versions import LOCAL_POSTGRESQL

_PORT = 5432  # only a part of the socket's name
_POLL_SECONDS = 0.02
_SILENCE_SECONDS = 30
_RECOVERY_SECONDS = 900


class LocalServer:
    """Every process of the server inherits the lock on `running.lock`.

    That lock, not a process id, says whether the data is in use: ids are reused, and mean nothing
    to another container or host that shares the folder.
    """

    def __init__(self, home: Path, progress: Progress) -> None:
        self._home = home
        self._progress = progress
        self._folder = home / "server"
        self._data = self._folder / "data"
        self._log = self._folder / "server.log"
        self._control_lock = self._folder / "control.lock"
        self._running_lock = self._folder / "running.lock"

    def start(self) -> str:
        """Returns the URL, once the server answers. Installs and creates whatever is missing."""
        self._check_owner()
        if self._ping() != pq.Ping.OK:
            account = ensure_account(self._progress)
            programs = self.programs(account)
            with server_locks.hold(self._control_lock) as lock:
                if not self._data.exists():
                    create_data_folder(self._data, programs, account, lock, self._progress)
                self._check_data(account)
                self._bring_up(programs, account)
        return self._url()

    def stop(self) -> bool:
        """Returns whether it was running. Open transactions are rolled back."""
        self._check_owner()
        if not self._data.exists():
            return False
        with server_locks.hold(self._control_lock):
            was_running = self._ask_to_stop()
            deadline = time.monotonic() + (_RECOVERY_SECONDS if was_running else _SILENCE_SECONDS)
            while server_locks.is_held(self._running_lock):
                if time.monotonic() > deadline:
                    raise self._in_use()
                time.sleep(_POLL_SECONDS)
            with suppress(OSError):
                self._socket_folder().rmdir()
        return was_running

    def programs(self, account: Account | None = None) -> Path:
        """The folder of PostgreSQL's programs, installed if need be, where the account can run them."""
        self._check_owner()
        make_home(self._home)
        if account:
            account.admit_to(self._home)
        self._folder.mkdir(exist_ok=True)
        self._folder.chmod(0o711)
        prefix = self._folder / f"postgresql-{LOCAL_POSTGRESQL}"
        if can_install_at(prefix):
            return install(prefix, self._progress)
        if self._home == default_home():
            raise DatabaseError(
                f"PostgreSQL cannot be installed in {prefix}. Set CEKFA_HOME to a plainer path."
            )
        return LocalServer(default_home(), self._progress).programs(account)

    def check_disk(self) -> None:
        check_free_space(self._folder)

    def _check_owner(self) -> None:
        if self._folder.exists() and self._folder.stat().st_uid != os.geteuid():
            raise DatabaseError(
                f"The local server in {self._home} belongs to another user. "
                "Run cekfa as that user, or set CEKFA_HOME to a folder of your own."
            )

    def _check_data(self, account: Account) -> None:
        if self._data.stat().st_uid != account.uid:
            raise DatabaseError(
                f"{self._data} does not belong to the account that runs the server. "
                f"Run `chown -R {account.uid}:{account.gid}` on it."
            )
        if not (self._data / "PG_VERSION").exists():
            raise DatabaseError(
                f"{self._data} is not a PostgreSQL data folder. Move it away to start afresh."
            )

    def _socket_folder(self) -> Path:
        # A socket's path is limited to about 100 bytes, so it cannot lie under any home. The time of
        # creation tells this data from that of a deleted home in the same place, whose server may linger.
        created = int((self._data / "PG_VERSION").stat().st_mtime)
        digest = hashlib.sha256(os.fsencode(f"{self._data} {created}")).hexdigest()
        return Path("/tmp") / f"cekfa-{digest[:16]}"

    def _url(self) -> str:
        return f"postgresql://{ROLE}@/{DATABASE}?host={self._socket_folder()}&port={_PORT}"

    def _ping(self) -> int:
        account = find_account()
        try:
            if not (account and account.owns_privately(self._socket_folder())):
                return pq.Ping.NO_RESPONSE
        except FileNotFoundError:
            return pq.Ping.NO_RESPONSE
        return pq.PGconn.ping(f"{self._url()}&hostaddr=&connect_timeout=5".encode())

    def _bring_up(self, programs: Path, account: Account) -> None:
        started = answered = time.monotonic()
        log_start = self._log.stat().st_size if self._log.exists() else 0
        launched = False
        while (state := self._ping()) != pq.Ping.OK:
            now = time.monotonic()
            if not server_locks.is_held(self._running_lock):
                if launched:
                    raise self._failure(log_start)
                self._launch(programs, account)
                launched = True
            elif state == pq.Ping.REJECT:  # recovering from a crash, or shutting down
                answered = now
            elif not launched and now - answered > 1 and not self._socket().exists() and self._ask_to_stop():
                answered = now  # whatever emptied /tmp took the socket, and only a new server makes one
            if now - answered > _SILENCE_SECONDS or now - started > _RECOVERY_SECONDS:
                raise self._failure(log_start) if launched else self._in_use()
            time.sleep(_POLL_SECONDS)

    def _socket(self) -> Path:
        return self._socket_folder() / f".s.PGSQL.{_PORT}"

    def _launch(self, programs: Path, account: Account) -> None:
        sockets = self._socket_folder()
        with suppress(FileExistsError):
            account.make_private_folder(sockets)
        if not account.owns_privately(sockets):
            raise DatabaseError(f"The server's socket folder {sockets} is open to another user. Remove it.")
        settings = {
            "listen_addresses": "",
            "port": _PORT,
            "unix_socket_directories": sockets,
            "unix_socket_permissions": "0700",
        }
        with server_locks.hold(self._running_lock) as lock, self._log.open("ab") as log:
            self._log.chmod(0o600)
            # Left by a crash, these may name a process id that something else has by now.
            (self._data / "postmaster.pid").unlink(missing_ok=True)
            Path(f"{self._socket()}.lock").unlink(missing_ok=True)
            process = subprocess.Popen(
                [
                    programs / "postgres",
                    "-D",
                    self._data,
                    *(f"--{name}={value}" for name, value in settings.items()),
                ],
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
                **account.process_options(),
            )
        threading.Thread(target=process.wait, daemon=True).start()

    def _ask_to_stop(self) -> bool:
        """Signals the server, if the process that its data folder names really is the server."""
        import psutil

        with suppress(FileNotFoundError, ValueError, psutil.Error):
            process = psutil.Process(int((self._data / "postmaster.pid").read_bytes().partition(b"\n")[0]))
            if process.name() == "postgres" and str(self._data) in process.cmdline():
                process.send_signal(signal.SIGINT)
                return True
        return False

    def _in_use(self) -> DatabaseError:
        self.check_disk()
        return DatabaseError(
            f"{self._data} is in use by a server that does not answer, perhaps on another host.\n"
            "Run `cekfa db stop` where it was started, or set CEKFA_HOME to another folder."
        )

    def _failure(self, log_start: int) -> DatabaseError:
        self.check_disk()
        written = self._log.read_bytes()[log_start:].decode(errors="replace")
        causes = re.findall(r"(?:FATAL|PANIC): +(?!the database system is)(.*)", written)
        cause = causes[0] if causes else written.strip().rpartition("\n")[2]
        return DatabaseError(f"The local server did not start: {cause}\nIts log is {self._log}.")
