"""What a fit carries from step to step and Lightning does not save: memory and random draws."""

from typing import Any

import torch
from lightning import Trainer

from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.zoo.cloning import Cloning
from craftzoo.zoo.layers.transformer_xl import Memory

_MOST_BYTES = 2**28  # of all ranks' memory. Beyond that, a resumed fit starts with none.


def gather_carried(trainer: Trainer) -> list[dict[str, Any]]:
    """Every rank's, as tensors on the CPU. All ranks must call it."""
    model, device = trainer.lightning_module, trainer.strategy.root_device
    own: dict[str, Any] = {"random": torch.get_rng_state()}
    if device.type == "cuda":
        own["random_cuda"] = torch.cuda.get_rng_state(device)
    memory = model._memories.get("train") if isinstance(model, Cloning) else None
    if memory and trainer.world_size * sum(past.nbytes for past in memory.past) <= _MOST_BYTES:
        own["memory"] = [part.to("cpu", copy=True) for part in (memory.age, *memory.past)]
    return ProcessGroup(torch.distributed.group.WORLD if trainer.world_size > 1 else None).gather(
        own
    )


def restore_carried(trainer: Trainer, carried: list[dict[str, Any]]) -> None:
    """Take this rank's part, unless the number of ranks has changed."""
    if len(carried) != trainer.world_size:
        return
    model, device = trainer.lightning_module, trainer.strategy.root_device
    own = carried[trainer.global_rank]
    torch.set_rng_state(own["random"])
    if device.type == "cuda" and "random_cuda" in own:
        torch.cuda.set_rng_state(own["random_cuda"], device)
    if isinstance(model, Cloning) and "memory" in own:
        age, *past = (part.to(device) for part in own["memory"])
        model._memories["train"] = Memory(tuple(past), age)
