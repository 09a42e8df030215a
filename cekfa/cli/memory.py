"""The allocator's settings for a cekfa process. The library leaves its host program's alone."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's numbers for them


def keep_freed_memory() -> None:
    """Each batch frees matrices that the next needs again. Fetching them anew takes a fifth of the time."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch then asks for huge pages, which arrive sooner
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)
        mallopt(_ARENA_MAX, 1)  # a thread's own arena would ignore both
