"""Runs of consecutive segments, each a turn of a language model, with their texts."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from craftzoo.datamodules.base import Indices, ShardDataModule
from craftzoo.datamodules.clips import clip_steps, padded_clips
from craftzoo.datamodules.loader import Plan, Reader
from craftzoo.datamodules.pieces import Pieces, read_pieces
from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.segmentation.words.narration import Narrator, final_goal


class TurnDataModule(ShardDataModule):
    """Rows of consecutive segments, with texts, for `OmniJARVIS`.

    The model's `turns`, `horizon` and `text` say how rows are cut and worded. A recording's
    instruction names the last new kind of event in it. Later steps are left out, and so are
    recordings without events. A segment longer than the horizon gives several turns, which all
    have the clip of the whole segment.

    Args:
        root: A folder of shards, or its URL.
        table: The segments that the behaviour tokenizer was trained on, in any form that
            `SegmentDataModule` takes. Without one, recordings are cut at every horizon.
        **settings: The batch size, the splits and so on. See `ShardDataModule`.
    """

    def __init__(self, root: str | Path, table: str | Path | None = None, **settings: Any) -> None:
        super().__init__(root, mask_idle=False, **settings)
        self.table = table

    @property
    def events(self) -> list[str]:
        """Every event that the recordings have."""
        return self._survey[1]

    def setup(self, stage: str) -> None:
        self._require_family("omnijarvis")
        super().setup(stage)
        if len(self._survey[0]) == 0:
            raise InputError(
                f"{self.table or self.root}: no segment leads to an event. Texts are made from the "
                "events in the recordings' logs: pack recordings that have some."
            )

    @cached_property
    def _survey(self) -> tuple[Pieces, list[str]]:
        """The turns that lead to a goal, in the order of time, and the names of all events."""
        pieces = read_pieces(self.table, self.shards, self._model.horizon)
        ends, names = np.zeros_like(self._lengths), set[str]()
        for recording in np.unique(pieces["recording"]):
            events = self.shards.read(self.shards.names[recording]).events
            ends[recording], _ = final_goal(events) or (0, "")
            names.update(*events.values())
        pieces = pieces[pieces["start"] < ends[pieces["recording"]]]
        return np.sort(pieces, order=["recording", "start"]), sorted(names)

    def _order_settings(self) -> list[object]:
        return [digest(self._survey[0].tobytes()), self._model.turns]

    def _covered(self) -> ArrayLike:
        return self._survey[0]["recording"]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        pieces, model = self._survey[0], self._model
        spans = []
        for first, stop in np.searchsorted(pieces["recording"], recordings[:, None] + [0, 1]):
            # Each epoch shifts where rows begin, but never by enough to add a row.
            early = random.integers((first - stop) % model.turns + 1) if random else 0
            starts = range(first - early, stop, model.turns)
            spans += [(max(start, first), min(start + model.turns, stop)) for start in starts]
        rows = random.permutation(spans) if random else np.array(spans)
        wordings = (random or np.random.default_rng(0)).integers(2**30, size=len(rows))
        rows, places = np.column_stack([rows, wordings]), self._deal(np.arange(len(rows)))
        return Plan(places, partial(_batch, pieces, rows, model.narrator, model.clip_length))


def _batch(
    pieces: Pieces,
    rows: Indices,
    narrator: Narrator,
    clip_length: int,
    reader: Reader,
    places: Indices,
) -> dict[str, Any]:
    """The `rows` at `places`. Each is a range of `pieces`, and a number that picks its wording."""
    counted = places.max() >= 0
    # A rank with nothing left repeats a row that does not count, to keep step with the others.
    rows = rows[places[places >= 0] if counted else [0]]
    served = np.concatenate([pieces[first:stop] for first, stop, _ in rows])
    batch: dict[str, Any] = {
        "turns": rows[:, 1] - rows[:, 0],
        "counted": np.full(len(rows), counted),
        "recording": served["recording"].astype(np.int64),
        "step": served["start"].astype(np.int64),
        "instructions": [],
        "memories": [],
        "thoughts": [],
    }
    frames, clips = [], []
    for first, stop, draw in rows:
        turns = pieces[first:stop]
        episode, starts = reader.episode(int(turns["recording"][0])), turns["start"].tolist()
        log = [(at, name) for at, names in sorted(episode.events.items()) for name in names]
        _, goal = final_goal(episode.events) or log[-1]
        wordings = narrator.instructions(goal)
        batch["instructions"].append(wordings[draw % len(wordings)])
        batch["memories"].append(narrator.memory(name for at, name in log if at <= starts[0]))
        coming = (next(name for at, name in log if at > start) for start in starts)
        batch["thoughts"] += map(narrator.thought, coming)
        spans = turns[["first", "last"]].tolist()
        steps = [clip_steps(a, b, len(episode), clip_length) for a, b in spans]
        wanted = sorted(set(starts).union(*steps))
        seen = dict(zip(wanted, episode.frames.read(wanted, reader.observations.size), strict=True))
        frames += [seen[start] for start in starts]
        clips += [np.stack([seen[step] for step in clip]) for clip in steps]
    return batch | {"frames": np.stack(frames)} | padded_clips(clips)
