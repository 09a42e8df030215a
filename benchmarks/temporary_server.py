"""A local server that leaves the user's own data alone."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from cekfa.store.database import Database


@contextmanager
def temporary_server():
    """Yields a new CEKFA_HOME and its database, whose server starts on first use. Both go afterwards."""
    with tempfile.TemporaryDirectory(prefix="cekfa-benchmark-", dir="/tmp") as home:
        os.environ["CEKFA_HOME"] = home
        for name in ("CEKFA_DATABASE_URL", "CEKFA_GRAPH"):
            os.environ.pop(name, None)
        database = Database(None)
        try:
            yield Path(home), database
        finally:
            database.local_server.stop()
