"""Handing batches from a loader's workers to their parent."""

from typing import Any

from torch import Tensor
from torch.utils.data import get_worker_info

from craftzoo.errors import InputError


def handed_over(batch: Any) -> Any:
    """End a `collate_fn` with this. It gives `batch`, or an `InputError` for the parent to raise.

    PyTorch would put the tensors into shared memory later, in a thread that drops the batch if
    there is no room. The parent would then wait for ever, or go on without it.
    """
    try:
        if get_worker_info():
            _share(batch)
    except RuntimeError as error:
        return InputError(
            f"A worker cannot put its batch into shared memory ({error}). Use fewer workers, or 0, "
            "or enlarge /dev/shm: in Docker, with --shm-size 8g."
        )
    return batch


def _share(value: object) -> None:
    if isinstance(value, Tensor):
        value.share_memory_()  # type: ignore[no-untyped-call]
    elif isinstance(value, dict | tuple | list):
        for part in value.values() if isinstance(value, dict) else value:
            _share(part)
