"""Tuning glibc's allocator, so that it keeps freed memory for the next batch."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_MIB = 2**20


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
