"""Progress on stderr: bars on a terminal, and a few plain lines anywhere else."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from cekfa.cli.output import notice, printable
from cekfa.core.progress import Advance, Progress

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 20


def terminal_progress() -> Progress:
    return Bars() if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else Lines()


class Lines(Progress):
    def note(self, message: str) -> None:
        notice(message)

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Advance]:
        self.note(description)
        started = reported = time.monotonic()
        done = 0

        def advance(steps: int) -> None:
            nonlocal done, reported
            done += steps
            now = time.monotonic()
            if now - reported < _SECONDS_BETWEEN_LINES or not done:
                return
            reported = now
            if not total:
                self.note(f"{description}: {done:,}")
            elif done < total:
                left = timedelta(seconds=round((now - started) * (total - done) / done))
                self.note(f"{description}: {done / total:.0%}, about {left} left")

        yield advance


class Bars(Progress):
    def note(self, message: str) -> None:
        notice(message)  # while bars are drawn, rich moves what is written to stderr above them

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Advance]:
        bars = self._bars
        task = bars.add_task(printable(description), total=total)
        bars.start()
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    @cached_property
    def _bars(self) -> "rich.progress.Progress":
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
