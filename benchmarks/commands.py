"""Running the installed command, with its time and memory."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CEKFA = Path(sys.executable).with_name("cekfa")


@dataclass(frozen=True)
class Finished:
    result: dict
    seconds: float
    cpu_seconds: float  # the command's own, without the database's
    gigabytes: float


def command(graph, *arguments):
    started = time.perf_counter()
    with subprocess.Popen(
        [CEKFA, *map(str, arguments), "--graph", graph, "--json"], stdout=subprocess.PIPE
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(child.returncode)
    seconds = time.perf_counter() - started
    return Finished(
        json.loads(output), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    )


@contextmanager
def new_graph(name, *, keep=False):
    """A name that no graph has, so that embedding is timed too."""
    graph = f"{name.lower()}-{time.time_ns() // 10**6}"
    try:
        yield graph
    finally:
        if keep:
            print(f"Kept the graph {graph}.")
        else:
            subprocess.run([CEKFA, "graphs", "delete", graph, "--yes"], capture_output=True)
