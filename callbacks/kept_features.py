"""Keeping a frozen encoder's output on disk, so that training computes it once for each frame."""

import os
import zlib
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.datamodules.base import ShardDataModule
from craftzoo.errors import InputError
from craftzoo.inference.devices import weights_key
from craftzoo.io.files import digest
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.modes import eval_mode
from craftzoo.zoo.vpt import VPT

__all__ = ["KeptFeatures"]

_VERSION = 1  # Raise it when the files' layout, or the pixels that the loader gives, change.


class KeptFeatures(Callback):
    """Encodes a frame when a fit first meets it, and reads its features back from then on.

    Later epochs, other ranks and other fits with the same encoder, precision and shards all gain.

    Args:
        folder: Where they are kept, at 4 bytes a number. It can be deleted between fits. The
            default is `features` in the trainer's `default_root_dir`.
    """

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = folder
        self._files: list[Path] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._files = []
        if not isinstance(pl_module, VPT | GROOT) or any(
            weight.requires_grad for weight in pl_module.encoder.parameters()
        ):
            raise InputError(
                "KeptFeatures is for a GROOT or a STEVE-1 whose encoder is frozen. Set "
                "`model.freeze_encoder=True`, or leave the callback out."
            )
        if pl_module.encoder.observations.columns:
            raise InputError("KeptFeatures is for a model that takes only frames. Leave it out.")
        if not isinstance(getattr(trainer, "datamodule", None), ShardDataModule):
            raise InputError("KeptFeatures tells frames apart by their shards. Give a datamodule.")

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        self._files = self._files or self._name_files(trainer, pl_module)
        try:
            batch["features"] = self._features(
                trainer, batch["frames"], batch["recording"], batch["step"]
            )
            if "clip" in batch:
                recording = batch["recording"][:, :1].expand_as(batch["clip_step"])
                batch["clip_features"] = self._features(
                    trainer, batch["clip"], recording, batch["clip_step"]
                )
        except OSError as error:
            raise InputError(
                f"{self._files[0].parent}: cannot keep features here ({error.strerror}). Give "
                "KeptFeatures another folder, or leave it out."
            ) from error

    on_validation_batch_start = on_train_batch_start

    def _name_files(self, trainer: Any, policy: VPT | GROOT) -> list[Path]:
        """A file for each recording. Only at the first batch are the weights sure to be loaded."""
        folder = Path(self.folder or Path(trainer.default_root_dir, "features")).expanduser()
        encoder, settings = policy.encoder, policy.hparams.get("encoder")
        key = digest(_VERSION, weights_key(encoder), encoder.size, settings, trainer.precision)
        entries = trainer.datamodule.shards.entries.values()
        return [folder / f"{digest(key, entry.digest)}.rows" for entry in entries]

    def _features(self, trainer: Any, frames: Tensor, recording: Tensor, step: Tensor) -> Tensor:
        """The features of `(B, T)` frames, with zeros for padding."""
        policy = trainer.lightning_module
        encoder = policy.encoder
        recordings, steps = recording.flatten().cpu().numpy(), step.flatten().cpu().numpy()
        rows = np.zeros((len(steps), prod(encoder.shape)), np.float32)
        missing = steps >= 0
        for number in np.unique(recordings[missing]):
            with _opened(self._files[number]) as file:
                for place in np.flatnonzero(missing & (recordings == number)):
                    missing[place] = not _read(file, int(steps[place]), rows[place])
        if missing.any():
            places = torch.from_numpy(np.flatnonzero(missing)).to(frames.device)
            with torch.no_grad(), eval_mode(encoder), trainer.precision_plugin.forward_context():
                new = encoder(policy.prepare(frames).flatten(0, 1).index_select(0, places))
            rows[missing] = new.flatten(1).float().cpu().numpy()
        for number in np.unique(recordings[missing]):
            with _opened(self._files[number]) as file:
                for place in np.flatnonzero(missing & (recordings == number)):
                    _write(file, int(steps[place]), rows[place])
        features = torch.from_numpy(rows).view(*step.shape, *encoder.shape)
        return features.to(policy.device, policy.dtype)


def _opened(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
    return os.fdopen(os.open(path, flags, 0o666), "rb+")


def _checksum(row: NDArray[np.float32], step: int) -> bytes:
    """Follows each row. Rows come in any order, and this tells one from a hole or a torn write."""
    return (zlib.crc32(row.data, step) | 1).to_bytes(4, "little")


def _read(file: Any, step: int, row: NDArray[np.float32]) -> bool:
    file.seek(step * (row.nbytes + 4))
    return bool(file.readinto(row.data) == row.nbytes and file.read(4) == _checksum(row, step))


def _write(file: BinaryIO, step: int, row: NDArray[np.float32]) -> None:
    file.seek(step * (row.nbytes + 4))
    file.write(row.tobytes() + _checksum(row, step))
