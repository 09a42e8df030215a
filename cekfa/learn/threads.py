"""Whole jobs side by side. Their steps are too small for torch to split well between cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # more would mostly wait for Python's lock


def useful_threads(device: torch.device) -> int:
    return min(torch.get_num_threads(), _MOST_THREADS) if device.type == "cpu" else 1


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that share out torch's own. Work that has not started is dropped at the end."""
    available = torch.get_num_threads()

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first use of torch would undo the setting
        torch.set_num_threads(max(available // count, 1))

    pool = ThreadPoolExecutor(count, initializer=take_share)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(available)  # threads that start later take the last number set


@contextmanager
def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Iterator[Result]]:
    """Yields the results, in order."""
    if threads == 1:
        yield map(work, items)
        return
    with thread_pool(threads) as pool:
        yield pool.map(work, items)
