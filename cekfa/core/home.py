"""The folder for the local server, checkpoints and cached models."""

import os
import sys
from pathlib import Path

from cekfa.core.errors import UsageError

# PostgreSQL refuses to run as root, and the account that it runs as cannot see into root's home.
_ROOT_HOME = Path("/var/lib/cekfa")


def home_path() -> Path:
    """CEKFA_HOME, or the platform's folder for a user's data. It may not exist yet."""
    if chosen := os.environ.get("CEKFA_HOME"):
        return Path(chosen).expanduser().resolve()
    return default_home()


def default_home() -> Path:
    if sys.platform == "linux" and os.geteuid() == 0:
        return _ROOT_HOME
    import platformdirs

    return platformdirs.user_data_path("cekfa", appauthor=False).resolve()


def make_home(home: Path) -> Path:
    """Creates the folder for its owner alone, because what is kept there holds the user's phrases."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot create the folder {home}: {error.strerror}. Set CEKFA_HOME to one that you can write."
        ) from error
    return home
