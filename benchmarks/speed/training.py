"""The published configs on one GPU, in their own batches and precision, fed by their own loaders.

A step's time runs from the batch being on the device until the optimiser is done. Whatever else
the fit takes is the wait for the loader, the copy to the device, and Lightning.
"""

import gc
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from lightning import Callback

from benchmarks.speed.fitting import build_model, make_data, make_shards, quiet_trainer, silenced
from benchmarks.speed.memory import CONFIGS, read_config
from benchmarks.speed.shared import compared

RUNS = [*((name, 128) for name in CONFIGS), ("groot/paper", 224)]  # and the size to pack at
RECORDINGS, FRAMES = 80, 1_024
WARM_UP, TIMED = 10, 60  # batches


class Stopwatch(Callback):
    """Notes each batch's frames, and when it began and ended."""

    def __init__(self) -> None:
        self.frames: list[int] = []
        self.starts: list[float] = []
        self.ends: list[float] = []

    def on_train_batch_start(self, _trainer: Any, _model: Any, batch: Any, *_: Any) -> None:
        self.frames.append(int(batch["mask"].sum()))
        self.starts.append(time.perf_counter())

    def on_train_batch_end(self, *_: Any) -> None:
        torch.cuda.synchronize()
        self.ends.append(time.perf_counter())

    def rates(self) -> tuple[float, float]:
        """Frames a second of the whole fit, and of its steps alone."""
        frames = sum(self.frames[WARM_UP:])
        in_steps = sum(self.ends[WARM_UP:]) - sum(self.starts[WARM_UP:])
        return frames / (self.ends[-1] - self.ends[WARM_UP - 1]), frames / in_steps


def fit(
    config: dict[str, Any], folder: Path, batches: int, *, checkpointing: bool
) -> tuple[Stopwatch, float]:
    """The times, and the peak GiB."""
    gc.collect()  # An earlier Trainer is in a cycle, and holds gigabytes of AdamW's state.
    torch.cuda.reset_peak_memory_stats()
    with torch.device("cuda"):
        model = build_model(config, gradient_checkpointing=checkpointing)
    watch = Stopwatch()
    kept = ("precision", "accumulate_grad_batches", "gradient_clip_val")
    trainer = quiet_trainer(
        accelerator="cuda",
        devices=1,
        max_epochs=1,
        limit_train_batches=batches,
        callbacks=[watch],
        **{key: value for key, value in config["trainer"].items() if key in kept},
    )
    workers = config["data"]["init_args"]["num_workers"]
    trainer.fit(model, make_data(config, folder, num_workers=workers))
    return watch, torch.cuda.max_memory_allocated() / 2**30


def measure(args: Namespace) -> Iterator[str]:
    if args.device != "cuda":
        yield "Training at the published sizes is left out. It needs --device cuda."
        return
    with TemporaryDirectory() as scratch, silenced():
        yield "Training: the whole fit against its steps alone, and checkpointing against none"
        for name, side in RUNS:
            config, folder = read_config(name), Path(scratch, str(side))
            if not folder.exists():
                make_shards(args.recording, folder, RECORDINGS, FRAMES, side)
            is_on = config["model"]["init_args"].get("gradient_checkpointing", False)
            watch, peak = fit(config, folder, WARM_UP + TIMED, checkpointing=is_on)
            whole, steps = watch.rates()
            yield compared(f"{name} from {side}x{side}, frames a second", [whole], [steps], 0)
            _, other = fit(config, folder, WARM_UP, checkpointing=not is_on)
            on, off = (peak, other) if is_on else (other, peak)
            yield compared(f"{name}, peak GiB", [on], [off])
