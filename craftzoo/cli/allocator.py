"""Tuning glibc's allocator and Python's garbage collector, for a command's own process."""

import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_MIB = 2**20
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def collect_less_often() -> None:
    """By default, Python searches the objects of PyTorch's thousands of modules again and again."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def keep_freed_memory() -> None:
    """Stop glibc from handing a step's tensors back to the system, only to fault them in again.

    Those page faults cost a small model on a CPU about an eighth of its time. If the user has set
    any of the allocator's environment variables, this does nothing.
    """
    chosen = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.system() == "Linux" and not chosen:
        libc = ctypes.CDLL(None)
        if hasattr(libc, "gnu_get_libc_version"):
            libc.mallopt(_MMAP_THRESHOLD, 32 * _MIB)  # the most that it accepts
            libc.mallopt(_TRIM_THRESHOLD, 512 * _MIB)
