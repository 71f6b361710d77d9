"""Segments from a table, each with the clip that describes its goal."""

from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch.utilities import rank_zero_warn
from numpy.typing import ArrayLike

from craftzoo.datamodules.base import Indices, ShardDataModule, require_at_least
from craftzoo.datamodules.clips import CLIP_LENGTH, clip_steps, padded_clips
from craftzoo.datamodules.loader import Loader, Plan, Reader
from craftzoo.datamodules.pieces import Pieces, read_pieces
from craftzoo.io.files import digest
from craftzoo.recordings.observations import each

_POOL = 16  # batches whose pieces are sorted by length together


class SegmentDataModule(ShardDataModule):
    """Batches with a segment in each row, padded to the longest. Rows have similar lengths.

    Args:
        root: A folder of shards, or its URL.
        table: A `segments.jsonl`, a `boundaries.jsonl`, or the folder that `segment` wrote.
            Without one, recordings are cut every `max_length` steps, as for the original GROOT.
        max_length: Steps in a row, at most. A longer segment becomes several rows of about equal
            length, which all have the clip of the whole segment.
        clip_length: Frames in a clip, at most. By default the model's `clip_length`, or 16.
        **settings: The batch size, the splits and so on. See `ShardDataModule`.
    """

    def __init__(
        self,
        root: str | Path,
        table: str | Path | None = None,
        *,
        max_length: int = 128,
        clip_length: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(root, **settings)
        require_at_least(
            1, max_length=max_length, clip_length=1 if clip_length is None else clip_length
        )
        self.table, self.max_length, self.clip_length = table, max_length, clip_length
        self._loaded: Pieces | None = None
        self._replaced = False
        self._unserved = False  # The table is newer than the training loader.
        self._resumes_at_new_table = False

    def use_table(self, path: str | Path) -> None:
        """Draw from another table, from the next epoch on. Call this on every rank.

        Checkpoints remember the choice. A table that is refused leaves the old one in use.
        """
        self._loaded = read_pieces(path, self.shards, self.max_length)
        self.table, self._replaced, self._unserved = str(Path(path).absolute()), True, True
        if self.trainer is not None:  # Lightning otherwise keeps the first loaders and lengths.
            self.trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]

    def train_dataloader(self) -> Loader:
        if self._resumes_at_new_table and self.trainer is not None:
            # Under `max_steps`, Lightning would go on counting from the old table's last batch.
            self.trainer.fit_loop.epoch_loop.batch_progress.reset_on_run()
        self._unserved = self._resumes_at_new_table = False
        return super().train_dataloader()

    def state_dict(self) -> dict[str, Any]:
        epochs = self.trainer.fit_loop.epoch_progress.total if self.trainer else None
        between_epochs = epochs is not None and vars(epochs)["processed"] == epochs.ready
        return super().state_dict() | {
            "table": self.table if self._replaced else None,
            "at_new_table": self._unserved and between_epochs,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        table = state_dict.get("table")
        if self.trainer is None or self._fitting:
            self._resumes_at_new_table = bool(state_dict.get("at_new_table"))
            if table and not self._replaced and Path(table).exists():
                self.use_table(table)
        super().load_state_dict(state_dict)

    @property
    def _pieces(self) -> Pieces:
        if self._loaded is None:
            if self.table is None:
                rank_zero_warn(
                    f"No segment table is given, so recordings are cut every {self.max_length} "
                    "steps. To train on skills, set `data.table`."
                )
            self._loaded = read_pieces(self.table, self.shards, self.max_length)
        return self._loaded

    def _order_settings(self) -> list[object]:
        return [digest(self._pieces.tobytes())]

    def _covered(self) -> ArrayLike:
        return self._pieces["recording"]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        pieces = self._pieces
        order = np.flatnonzero(np.isin(pieces["recording"], recordings))
        together = self.batch_size * self._ranks
        turns = np.arange(ceil(len(order) / together))
        pools = np.zeros_like(order)
        if random is not None:
            random.shuffle(order)
            random.shuffle(turns)
            pools = np.arange(len(order)) // (_POOL * together)
        order = order[np.lexsort((pieces["length"][order], pools))]
        clip_length: int = self.clip_length or getattr(self._model, "clip_length", CLIP_LENGTH)
        return Plan(self._deal(order)[turns], partial(_batch, pieces, clip_length))


def _batch(pieces: Pieces, clip_length: int, reader: Reader, places: Indices) -> dict[str, Any]:
    """A row for each of `places` in `pieces`. A place of -1 gives none."""
    pieces = pieces[places[places >= 0]]
    # A rank with nothing left gets one row of padding, and so keeps step with the others.
    batch = reader.blank(max(len(pieces), 1), pieces["length"].max(initial=1))
    batch["first"][:, 0] = True
    clips, steps = [], []
    for row, (recording, start, length, first, last) in enumerate(pieces.tolist()):
        clip = clip_steps(first, last, len(reader.episode(recording)), clip_length)
        clips.append(reader.fill(batch, row, 0, recording, range(start, start + length), clip))
        steps += clip
    blank = reader.observations.join(batch.get("frames"), batch.get("state"))
    batch |= padded_clips(clips or [each(lambda part: part[0], blank)])
    batch["clip_step"] = np.full(batch["clip_mask"].shape, -1, np.int64)
    batch["clip_step"][batch["clip_mask"]] = steps or -1
    return batch
