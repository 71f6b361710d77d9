"""The one `DataLoader` that craftzoo uses, in training and in inference."""

import multiprocessing
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset, get_worker_info

from craftzoo.child_processes import tie_worker
from craftzoo.errors import InputError

# A worker sends tensors through a socket in the temporary folder. A socket's path may have 103
# bytes on macOS and 107 on Linux, and Python adds 32 to the folder's.
_LONGEST_TEMPORARY_FOLDER = 71
_SECONDS_TO_EXIT = 2.0


def load_in_workers(dataset: Dataset[Any], workers: int, **options: Any) -> Iterator[Any]:
    """Yield the items of `dataset` as they are, without batching or converting them.

    The workers end with this process, and PyTorch's global random state is left alone.

    Args:
        dataset: To report bad input, it gives an `InputError` as an item, which is raised here. If
            the dataset raised it, PyTorch would add a traceback to the message.
        workers: The number of processes. With 0, this process loads the items.
        **options: Further arguments of `DataLoader`, such as `pin_memory`.
    """
    for item in DataLoader(
        dataset,
        batch_size=None,
        collate_fn=_prepare_to_send,
        num_workers=workers,
        worker_init_fn=_start_worker,
        generator=torch.Generator(),
        **options,
    ):
        if isinstance(item, Exception):
            raise item
        yield item


def _start_worker(number: int) -> None:
    tie_worker(number)
    if os.name == "posix" and len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMPORARY_FOLDER:
        tempfile.tempdir = "/tmp"
        # If the parent already has a folder for sockets, the worker has inherited its long path.
        vars(multiprocessing.current_process())["_config"].pop("tempdir", None)


@dataclass(frozen=True)
class _Pickled:
    """An item that is already pickled. The parent receives the item itself."""

    data: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.data,)


def _receive(data: bytes) -> Any:
    """In the parent, unpickle a worker's item. That fetches its tensors from the worker."""
    try:
        return pickle.loads(data)
    except (EOFError, ConnectionError, FileNotFoundError) as error:
        # PyTorch raises its own error when the worker has exited. It must not interrupt ours.
        time.sleep(_SECONDS_TO_EXIT)
        return RuntimeError(f"DataLoader worker died while it was sending a batch ({error!r}).")


def _prepare_to_send(item: Any) -> Any:
    """In a worker, pickle `item` now, which also moves its tensors to shared memory.

    PyTorch would do so later, in a thread that drops the item after any error. The parent would
    then wait for ever.
    """
    if get_worker_info() is None:
        return item
    try:
        return _Pickled(bytes(ForkingPickler.dumps(item)))
    except RuntimeError as error:
        return InputError(
            f"A worker cannot put its batch into shared memory ({error}). Use fewer workers, or 0, "
            "or enlarge /dev/shm: in Docker, with --shm-size 8g."
        )
    except OSError as error:
        return InputError(
            f"A worker cannot send its batch ({error}). Use 0 workers, or set TMPDIR to a writable "
            "folder with a short path, and check the limit on open files (ulimit -n)."
        )
