"""The peak memory of the published configs' training steps, with and without checkpointing.

It is counted, not measured on a GPU: the steps run on PyTorch's `meta` device, and the sizes of the
tensors that are alive are summed. That includes weights, gradients and AdamW's state, and leaves
out the kernels' workspace. All is in float32, where `bf16-mixed` halves many activations.
"""

import weakref
from argparse import Namespace
from collections.abc import Iterator
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

import torch
import yaml
from torch import Tensor
from torch.fx.experimental import _config as symbolic
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.speed.shared import compared
from craftzoo.zoo.layers.gradient_checkpointing import set_recomputing

CONFIGS = ("vpt/1x", "vpt/3x", "steve1/paper", "groot/paper")


class Peak(TorchDispatchMode):
    """The most bytes that the tensors made within it have held at once."""

    def __init__(self) -> None:
        super().__init__()
        self.most, self._now = 0, 0
        self._alive: set[int] = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for storage in (x.untyped_storage() for x in tree_leaves(result) if isinstance(x, Tensor)):
            if id(storage) not in self._alive:
                self._alive.add(id(storage))
                self._now += storage.nbytes()
                weakref.finalize(storage, self._free, id(storage), storage.nbytes())
        self.most = max(self.most, self._now)
        return result

    def _free(self, key: int, size: int) -> None:
        self._alive.remove(key)
        self._now -= size


def read_config(name: str) -> dict[str, Any]:
    return yaml.safe_load((files("craftzoo.configs") / f"{name}.yaml").read_text())


def full_batch(model: Any, data: dict[str, Any]) -> dict[str, Any]:
    shape = data["batch_size"], data.get("window") or data["max_length"]
    frames = torch.zeros(*shape, *model.encoder.size, 3, dtype=torch.uint8)
    flags = torch.ones(shape, dtype=torch.bool)
    return {
        "actions": {head: flags.long() for head in model.action_space.heads},
        "goal": torch.zeros(*shape, getattr(model, "goal_width", 0)),
        **dict.fromkeys(("frames", "clip"), frames),
        **dict.fromkeys(("first", "mask", "clip_mask"), flags),
    }


def peak_gigabytes(config: dict[str, Any], *, checkpointing: bool) -> float:
    with Peak() as peak, symbolic.patch(meta_nonzero_assume_all_nonzero=True):
        with torch.device("meta"):
            model = resolve_name(config["model"]["class_path"])(**config["model"]["init_args"])
            batch = full_batch(model, config["data"]["init_args"])
        set_recomputing(model.to("meta"), checkpointing)
        optimizer = model.recipe.optimizer(model)
        for _ in range(2):  # The second has AdamW's state, and gradients as when they accumulate.
            model.objective("train", batch).loss.backward()
            optimizer.step()
    return peak.most / 2**30


def measure(args: Namespace) -> Iterator[str]:
    yield "A training step's peak GiB with gradient checkpointing, against none"
    for name in CONFIGS:
        on, off = (peak_gigabytes(read_config(name), checkpointing=on) for on in (True, False))
        yield compared(name, [on], [off])
