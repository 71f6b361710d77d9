"""What the datamodules share: splits, checks against the model, and the place in an epoch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule
from lightning.pytorch.trainer.states import TrainerFn
from lightning.pytorch.utilities import rank_zero_warn
from numpy.typing import ArrayLike, NDArray

from craftzoo.actions import ActionSpace, find_space, names_apart
from craftzoo.actions.space import AUTO
from craftzoo.datamodules.fit_split import (
    EXCLUDED,
    Division,
    Job,
    SplitByName,
    SplitSettings,
    divide,
    divide_anew,
    divide_as,
    read_split,
)
from craftzoo.datamodules.loader import Loader, Plan, Reader
from craftzoo.datamodules.shards import Shards
from craftzoo.datamodules.splits import SPLITS
from craftzoo.datamodules.store import is_url
from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.observations import ObservationSpace

Indices = NDArray[np.int64]


def require_at_least(least: int, **settings: int) -> None:
    for name, value in settings.items():
        if value < least:
            raise InputError(f"{name} is {value}. Make it {least} or more.")


class ShardDataModule(LightningDataModule):
    """Serves the splits of a folder of shards. A subclass says how to plan their batches.

    A fit leaves its split with the model, as `fit_split`. Whenever that model is scored, its
    recordings keep their splits, and the fractions divide only those that are new to it.

    Args:
        root: A folder of shards, or its URL.
        batch_size: Rows in a batch, on each device.
        num_workers: Decoding processes for each device. The batches do not depend on it.
        seed: The seed of the order of training. The splits do not depend on it.
        val_fraction: The share of recordings held out for validation.
        test_fraction: The share of recordings held out for testing.
        mask_idle: Leave steps without input out of the loss. The model still sees their frames.
        group_by: A regular expression. Recordings in whose names it finds the same text, such as
            a player or a level, share a split. OpenAI's recordings are grouped by sitting.
    """

    def __init__(
        self,
        root: str | Path,
        batch_size: int = 8,
        num_workers: int = 0,
        seed: int = 0,
        val_fraction: float = 0.05,
        test_fraction: float = 0.0,
        mask_idle: bool = False,
        group_by: str | None = None,
    ) -> None:
        super().__init__()
        require_at_least(1, batch_size=batch_size)
        require_at_least(0, num_workers=num_workers, seed=seed)
        self._address = root
        self.root = without_secrets(str(root)) if is_url(root) else root
        self.batch_size = batch_size
        self.num_workers, self.seed = num_workers, seed
        self.val_fraction, self.test_fraction = val_fraction, test_fraction
        self.mask_idle, self.group_by = mask_idle, group_by
        self._resuming = False
        self._divided: tuple[object, Division] | None = None  # and the `fit_split` that it is for

    def __str__(self) -> str:
        """Lightning's own builds every loader, and fails on ours."""
        return f"{type(self).__name__}({str(self.root)!r})"

    @cached_property
    def shards(self) -> Shards:
        return Shards(self._address)

    def names(self, split: str) -> list[str]:
        """The recordings of `train`, `val`, `test` or `predict`, which is all that have actions.

        Without a test split, `test` is `val`.
        """
        if split == "predict":
            return [name for name, entry in self.shards.entries.items() if entry.action_space]
        if split not in SPLITS:
            raise InputError(f"Unknown split {split!r}. Choose one of: {', '.join(SPLITS)}.")
        if split == "test" and not (self.test_fraction or self._named("test")):
            split = "val"
        return self._named(split)

    def training_episodes(self) -> Iterator[Episode]:
        """The recordings of the training split, one at a time, for a model's statistics."""
        return (self.shards.read(self.shards.names[place]) for place in self._training())

    def holds_out(self, split: str) -> bool:
        """Whether `val` or `test` has anything to score."""
        return len(self._recordings(split)) > 0

    @property
    def fit_splits(self) -> dict[str, str]:
        """The split that the model's fit gave each recording. Those new to it are left out."""
        return self._division.known

    @property
    def tested_split(self) -> str:
        """`val` if `test_dataloader` has only the validation recordings to serve, else `test`."""
        if self.test_fraction or self._named("test"):
            return "test"
        separate = self.val_fraction == 1 and "val" not in self.fit_splits.values()
        return "val" if self._named("val") and not separate else "test"

    def setup(self, stage: str) -> None:
        """Refuse data that is incomplete or does not fit the model, before any step is taken."""
        self._resuming, self._divided = False, None
        entries, space = self.shards.entries.values(), self.shards.action_space
        wanted = getattr(self._model, "action_space", space)
        if (wanted := wanted if isinstance(wanted, ActionSpace) else find_space(wanted)) != space:
            ours, theirs = names_apart(space, wanted)
            raise InputError(
                f"{self.root}: the shards have the action space {ours}, and the model has "
                f"{theirs}. Choose a model or config for {space.name}, or for a new model give "
                f"`model.action_space={AUTO}`."
            )
        self.shards.check()
        if unlabelled := sum(entry.action_space is None for entry in entries):
            rank_zero_warn(f"{self.root}: leaving out {unlabelled} recordings without actions.")
        seen = self._observations()
        for entry in (entry for entry in entries if entry.action_space):
            seen.check(f"{self.root}: {entry.name}", entry.has_frames, entry.state)
        if seen.size and any(e.original_size != e.size != seen.size for e in entries):
            height, width = seen.size
            rank_zero_warn(
                f"{self.root}: frames were resized in packing and will be again, to "
                f"{height}x{width}. To train on the pixels that the model will meet in play, pack "
                f"at that size: `craftzoo pack --size {height}x{width}`."
            )

    def train_dataloader(self) -> Loader:
        recordings = self._training()
        if self._fitting:
            division = self._division
            self._model.fit_split = stored = division.fit and division.fit.to_plain()
            self._divided = stored, division
        return self._loader(recordings, training=True)

    def val_dataloader(self) -> Loader | list[Loader]:
        if self._fitting and (excluded := len(self._named(EXCLUDED))):
            rank_zero_warn(
                f"{self.root}: leaving {excluded} recordings out of validation and test, because "
                "the weights have already been trained on them."
            )
        if self._fitting and not self.holds_out("val"):
            if self.val_fraction:
                rank_zero_warn(f"{self.root}: no recording can be held out, so none is validated.")
            return []
        return self._held_out("val")

    def test_dataloader(self) -> Loader:
        if self.tested_split == "val":
            rank_zero_warn(
                f"{self.root}: there is no test split, so the validation recordings are scored, "
                "under val/. To have a test split, set test_fraction before the fit."
            )
        return self._held_out("test")

    def predict_dataloader(self) -> Loader:
        return self._loader(self._recordings("predict"), training=False)

    def state_dict(self) -> dict[str, Any]:
        return {"order": self._order_key()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._resuming, self._divided = self._fitting, None
        if self._fitting and state_dict.get("order") != self._order_key():
            rank_zero_warn(
                "The data, its settings or the number of devices has changed since the checkpoint. "
                "If that was saved within an epoch, the rest of it will repeat or skip some steps."
            )

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        """Shuffle by `random` for training. Without it, serve each step once, in a fixed order."""
        raise NotImplementedError

    def _order_settings(self) -> list[object]:
        """What else the order of training batches depends on."""
        raise NotImplementedError

    def _covered(self) -> ArrayLike:
        """The recordings that it has anything to serve from, as places in `shards.names`."""
        return range(len(self.shards.names))

    def _deal(self, order: Indices) -> Indices:
        """This rank's share of `order` as `(batches, B)`, padded with -1.

        Ranks take alternate rows of one batch, so that a sorted batch costs each the same.
        """
        together = self.batch_size * self._ranks
        padded = np.pad(order, (0, -len(order) % together), constant_values=-1)
        return padded.reshape(-1, together)[:, self._rank :: self._ranks]

    def _require_family(self, family: str) -> None:
        if (found := getattr(self._model, "family", None)) != family:
            raise InputError(
                f"{type(self).__name__} serves the family {family}, not {found}. Choose another "
                "datamodule."
            )

    def _order_key(self) -> str:
        data = [(name, self.shards.entries[name].steps) for name in self.names("train")]
        return digest(data, self.seed, self.batch_size, self._ranks, self._order_settings())

    @property
    def _model(self) -> Any:
        return self.trainer.lightning_module if self.trainer else None

    @property
    def _fitting(self) -> bool:
        return bool(self.trainer and self._model and self.trainer.state.fn == TrainerFn.FITTING)

    @property
    def _rank(self) -> int:
        return self.trainer.global_rank if self.trainer else 0

    @property
    def _ranks(self) -> int:
        return self.trainer.world_size if self.trainer else 1

    @property
    def _division(self) -> Division:
        """Not made in `setup`, because Lightning restores a checkpoint only after that."""
        fit = getattr(self._model, "fit_split", None)
        if self._divided is None or self._divided[0] is not fit:
            self._divided = fit, self._divide(fit)
        return self._divided[1]

    def _divide(self, stored: object) -> Division:
        fit = read_split(stored)
        settings = SplitSettings(self.val_fraction, self.test_fraction, self.group_by)
        if isinstance(fit, SplitByName):
            job: Job = "score" if not self._fitting else "resume" if self._resuming else "start"
            fit = fit.restore(self._address, self.shards, settings, job)
        if self._fitting and not (fit and self._resuming and fit.settings == settings):
            return divide_anew(self.shards, settings, fit)
        return divide_as(self.shards, settings, fit) if fit else divide(self.shards, settings)

    def _named(self, split: str) -> list[str]:
        return [name for name, found in self._division.splits.items() if found == split]

    @cached_property
    def _lengths(self) -> Indices:
        return np.array([entry.steps for entry in self.shards.entries.values()], np.int64)

    def _observations(self) -> ObservationSpace:
        """What the model's encoder takes, or else the shards' state and their largest frames."""
        encoder, shards = getattr(self._model, "encoder", None), self.shards
        if isinstance(seen := getattr(encoder, "observations", None), ObservationSpace):
            return seen
        largest = max(entry.size for entry in shards.entries.values())
        height, width = getattr(encoder, "size", None) or largest
        return ObservationSpace((height, width) if shards.has_frames else None, shards.state_names)

    @property
    def _on_gpu(self) -> bool:
        return self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"

    def _served(self) -> ObservationSpace:
        """What batches hold. A GPU enlarges frames itself, where workers would keep it waiting."""
        seen = self._observations()
        sizes = {entry.size for entry in self.shards.entries.values() if entry.action_space}
        may_enlarge = self._on_gpu and getattr(self._model, "resizes_batches", False)
        if may_enlarge and seen.size and len(sizes) == 1 and prod(min(sizes)) < prod(seen.size):
            return replace(seen, size=min(sizes))
        return seen

    def _recordings(self, split: str) -> Indices:
        """Places in `shards.names`."""
        names = set(self.names(split))
        places = np.flatnonzero([name in names for name in self.shards.names])
        return np.intersect1d(places, self._covered()).astype(np.int64)

    def _training(self) -> Indices:
        if len(recordings := self._recordings("train")) == 0:
            raise InputError(
                f"{self.root}: no recording is left to train on. Lower val_fraction or "
                "test_fraction, and check that a segment table covers more than the held-out ones."
            )
        return recordings

    def _held_out(self, split: str) -> Loader:
        recordings = self._recordings(split)
        if len(recordings) == 0:
            recordings = self._recordings("predict")
            new = [self.shards.names[place] not in self.fit_splits for place in recordings]
            if len(recordings) and not any(new):
                raise InputError(
                    f"{self.root}: the model's fit held out none of these recordings for {split}, "
                    "and those that it trained on are never scored. Set "
                    f"{split}_fraction before a new fit, or give other shards with val_fraction 1."
                )
            recordings = recordings[np.array(new, np.bool_)]
            scored = "all that are new to the model" if self.fit_splits else "all of them"
            rank_zero_warn(
                f"{self.root}: no recording is held out for {split}, so {scored} are scored."
            )
        return self._loader(recordings, training=False)

    def _loader(self, recordings: Indices, *, training: bool) -> Loader:
        def plan(before: int) -> Plan:
            random = np.random.default_rng([self.seed, before]) if training else None
            return self._plan(recordings, random)

        if len(recordings) == 0:
            raise InputError(f"{self.root}: no recording has actions. Pack videos with their logs.")
        chunk = getattr(getattr(self._model, "mixture_head", None), "chunk", 1)
        return Loader(
            plan,
            Reader(self.shards, self.shards.action_space, self._served(), self.mask_idle, chunk),
            workers=self.num_workers,
            pin_memory=self._on_gpu,
            position=self._position if training else lambda: None,
            remembers=lambda: getattr(self._model, "remembers", False),
        )

    def _position(self) -> tuple[int, int] | None:
        """The training batches that were consumed before this epoch, and in it.

        The first of these seeds the epoch's order. The epoch's number would not do: when
        `max_steps` or `max_time` stops a run, Lightning resumes the same epoch under the next one.
        """
        if self.trainer is None or not self.trainer.training:
            return None
        progress = self.trainer.fit_loop.epoch_loop.batch_progress
        return progress.total.completed - progress.current.completed, progress.current.completed
