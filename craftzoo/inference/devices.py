"""Choosing a device and a number of decoding workers, and a key for a model's weights."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import nn

from craftzoo.corpus.workers import core_count
from craftzoo.errors import InputError
from craftzoo.io.files import digest

_MOST_WORKERS = 16


def find_device(name: str | None) -> torch.device:
    """The device called `name`. By default, a GPU if there is one."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.empty(0, device=name).device
        if device.type == "meta":
            raise RuntimeError("it holds no values")
        return device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Try cpu.") from error


def count_workers(asked: int | None, device: torch.device) -> int:
    """By default, the cores left for decoding when this machine's ranks each feed a GPU."""
    if asked is not None and asked < 0:
        raise InputError(f"`workers` must be 0 or more, not {asked}.")
    if asked is not None or device.type != "cuda":
        return asked or 0
    ranks = torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1
    return min(max(1, core_count() // min(ranks, torch.cuda.device_count()) - 1), _MOST_WORKERS)


def weights_key(module: nn.Module) -> str:
    """A digest of a module's `repr` and tensors. Stored labels and libraries depend on it."""

    def hashed(tensor: torch.Tensor) -> str:
        data = np.asarray(tensor.cpu().reshape(-1).view(torch.uint8)).data
        return f"{tensor.shape} {tensor.dtype} {hashlib.sha256(data).hexdigest()}"

    state = module.state_dict()
    with ThreadPoolExecutor() as threads:  # VPT 3x has 2 GB of weights.
        return digest(repr(module), list(state), list(threads.map(hashed, state.values())))
