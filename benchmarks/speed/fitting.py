"""Where a fit's time goes: the loader beside the model, and kept features beside none.

All are frames for a second of one core's time, so a ratio says how many cores of model one loading
worker feeds. The shards are compact, the slowest kind to read.
"""

import gc
import logging
import time
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import torch
from lightning import Callback, Trainer

from benchmarks.speed.memory import read_config
from benchmarks.speed.shared import compared, make_corpus
from craftzoo.callbacks.kept_features import KeptFeatures
from craftzoo.datamodules import embeddings
from craftzoo.datamodules.shards import Shards
from craftzoo.pipelines.pack import pack

CONFIGS = ("vpt/1x", "steve1/paper", "groot/paper")
RECORDINGS, FRAMES = 4, 512
STEPS = 8  # in the model's one row. A published batch would take a CPU minutes.


class Stopwatch(Callback):
    """Notes the frames for each processor second of every training step."""

    def __init__(self) -> None:
        self.rates: list[float] = []

    def on_train_batch_start(self, *_: Any) -> None:
        self._start = time.process_time()

    def on_before_optimizer_step(self, *_: Any) -> None:
        """The optimiser is left out, as a published batch spreads it over far more frames."""
        self.rates.append(STEPS / (time.process_time() - self._start))


def make_shards(
    recording: Path, folder: Path, recordings: int, frames: int, side: int = 128
) -> None:
    """With goals of zeros, which take as long to read as any."""
    make_corpus(recording, frames, recordings, folder / "in")
    pack(folder / "in", folder / "shards", size=(side, side), encoding="compact")
    shards, key = Shards(folder / "shards"), "0" * 32
    for entry in shards.entries.values():
        path = embeddings.array_path(folder / "goals", key, entry.digest)
        embeddings.write_array(path, torch.zeros(entry.steps, 512).numpy())
    sizes = {"width": 512, "clip_length": 16}
    embeddings.write_index(folder / "goals", shards, shards.names, {}, mineclip=key, **sizes)


def make_data(config: dict[str, Any], folder: Path, **changes: Any) -> Any:
    settings = config["data"]["init_args"] | {"num_workers": 0, "val_fraction": 0} | changes
    if config["data"]["class_path"].endswith("GoalDataModule"):
        settings["embeddings"] = folder / "goals"
    return resolve_name(config["data"]["class_path"])(folder / "shards", **settings)


def quiet_trainer(**settings: Any) -> Trainer:
    extras = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(**settings, **dict.fromkeys(extras, False))


@contextmanager
def silenced() -> Iterator[None]:
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        yield


def model_rate(model: Any, config: dict[str, Any], folder: Path, *callbacks: Callback) -> float:
    """The rate of the second step."""
    length = "window" if "window" in config["data"]["init_args"] else "max_length"
    watch = Stopwatch()
    trainer = quiet_trainer(accelerator="cpu", max_steps=2, callbacks=[watch, *callbacks])
    model.trainer = None
    gc.collect()  # An earlier Trainer is in a cycle, and holds gigabytes of AdamW's state.
    trainer.fit(model, make_data(config, folder, batch_size=1, **{length: STEPS}))
    return watch.rates[-1]


def loader_rate(model: Any, config: dict[str, Any], folder: Path) -> float:
    """One pass in the config's own batches."""
    data = make_data(config, folder)
    data.trainer = model.trainer  # It says what size of frame and of clip the model takes.
    start = time.process_time()
    frames = sum(int(batch["mask"].sum()) for batch in data.train_dataloader())
    return frames / (time.process_time() - start)


def build_model(config: dict[str, Any], **changes: Any) -> Any:
    settings = config["model"]["init_args"] | changes
    if "pretrained" in settings["encoder"]:
        settings["encoder"] = settings["encoder"] | {"pretrained": False}
    return resolve_name(config["model"]["class_path"])(**settings)


def measure(args: Namespace) -> Iterator[str]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch, silenced():
        folder = Path(scratch)
        make_shards(args.recording, folder, RECORDINGS, FRAMES)
        yield "Fitting, frames a core-second: the loader against the model"
        for name in CONFIGS:
            config = read_config(name)
            model = build_model(config)
            rate = model_rate(model, config, folder)
            yield compared(name, [loader_rate(model, config, folder)], [rate])
        yield "With a frozen encoder: kept features against none"
        for name in CONFIGS[1:]:
            config, keeping = read_config(name), [KeptFeatures(folder / "kept")]
            model = build_model(config, freeze_encoder=True)
            none, _, kept = (model_rate(model, config, folder, *c) for c in ([], keeping, keeping))
            yield compared(name, [kept], [none])
    torch.set_num_threads(threads)
