"""How long work tells its caller what it is doing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]

_log = logging.getLogger("cekfa")


class Progress:
    """Sends notices to the `cekfa` logger and draws nothing. The command line overrides both methods."""

    def note(self, message: str) -> None:
        _log.info(message)

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Advance]:
        """Yields a function to call with each number of finished steps."""
        self.note(description)
        yield lambda steps: None
