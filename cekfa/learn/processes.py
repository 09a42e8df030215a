"""The processes that torchrun starts. Without torchrun, there is one, and it leads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

T = TypeVar("T")

# The others wait this long while the leader embeds a large graph.
_PATIENCE = timedelta(hours=24)


@contextmanager
def join_processes() -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or distributed.is_initialized():
        yield
        return
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def process_rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def is_leader() -> bool:
    return process_rank() == 0


def broadcast(value: T) -> T:
    """The leader's value, in every process. It also makes them all wait for the leader."""
    box = [value]
    if process_count() > 1:
        distributed.broadcast_object_list(box, src=0, device=torch.device("cpu"))
    return box[0]
