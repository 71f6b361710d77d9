"""Windows in which every step has a goal: a moment still to come, or an instruction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch.utilities import rank_zero_warn
from numpy.typing import ArrayLike, NDArray

from craftzoo.datamodules.balancing import balanced_draw, check_balance
from craftzoo.datamodules.base import Indices, require_at_least
from craftzoo.datamodules.embeddings import Embeddings
from craftzoo.datamodules.goal_sources import ClipGoals, GoalSource, TextGoals, instructed_spans
from craftzoo.datamodules.loader import Plan, Reader
from craftzoo.datamodules.pieces import read_pieces
from craftzoo.datamodules.windows import WindowDataModule
from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.segmentation.detector import Cut
from craftzoo.segmentation.pruning import prune

_NO_GOAL = -1
_KEPT_BYTES = 2**26  # of goals that a process remembers


class GoalDataModule(WindowDataModule):
    """Consecutive windows, with the goal of the segment that each step is in (STEVE-1).

    A segment's goal is the feature of the clip that ends on the frame after its last action.
    Memory runs on from one goal to the next. Steps outside every segment do not count in the loss.

    Args:
        root: A folder of shards, or its URL.
        embeddings: What `craftzoo embed` wrote for those shards. Without it, each goal is the
            model's own for an instruction in the recordings, and a table only selects steps.
        table: A `segments.jsonl`, a `boundaries.jsonl`, or the folder that `segment` wrote.
            Without one, segments have random lengths, drawn anew each epoch, as in the original.
        min_length: A shorter segment is merged with those after it. The default suits Minecraft.
        max_length: A longer segment is cut. The default suits Minecraft.
        goal_dropout: The share of training steps whose goal is all zeros, which guidance needs.
        dropout_span: Goals are dropped for this many steps at a time, so that the policy's memory
            holds no trace of a goal either.
        balance: If set, training windows are drawn at random, each from empty memory, which suits
            a policy without any. At 0 all steps are equally likely, and at 1 all skills are. A
            segment's skill is its instruction, or the event that it ends with.
        **windows: The other settings. See `WindowDataModule`.
    """

    def __init__(
        self,
        root: str | Path,
        embeddings: str | Path | None = None,
        table: str | Path | None = None,
        *,
        min_length: int = 15,
        max_length: int = 200,
        goal_dropout: float = 0.1,
        dropout_span: int = 640,
        balance: float | None = None,
        **windows: Any,
    ) -> None:
        super().__init__(root, **windows)
        require_at_least(1, min_length=min_length, dropout_span=dropout_span)
        require_at_least(min_length, max_length=max_length)
        if not 0 <= goal_dropout <= 1:
            raise InputError(f"goal_dropout is {goal_dropout}. Make it from 0 to 1.")
        check_balance(balance)
        self.embeddings, self.table, self.balance = embeddings, table, balance
        self.min_length, self.max_length = min_length, max_length
        self.goal_dropout, self.dropout_span = goal_dropout, dropout_span

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if isinstance(self._source, ClipGoals):
            self._check_embeddings(self._source.embeddings, stage)

    def _check_embeddings(self, kept: Embeddings, stage: str) -> None:
        kept.check(self.shards)
        found = kept.width
        if (wanted := getattr(self._model, "goal_width", found)) != found:
            raise InputError(
                f"{self.embeddings}: its goals have {found} numbers, and the model's have "
                f"{wanted}. Set `model.goal_width={found}`."
            )
        mineclip = getattr(self._model, "mineclip", None)
        if mineclip is not None and mineclip.fingerprint() != kept.mineclip:
            raise InputError(
                f"{self.embeddings}: these were made by another MineCLIP than the model's. Give "
                "the same checkpoint to `craftzoo embed` and as `mineclip`."
            )
        kept.mark(self._model, stage)
        if self.table is None:
            rank_zero_warn(
                "No segment table is given, so goals are set at random steps. To train on skills, "
                "set `data.table`."
            )

    @cached_property
    def _source(self) -> GoalSource:
        if self.embeddings is not None:
            return ClipGoals(Embeddings(self.embeddings))
        episodes = map(self._episode, self._segments or ())
        texts = sorted({text for episode in episodes for *_, text in episode.instructions})
        if not texts or not getattr(self._model, "takes_text", False):
            raise InputError(
                f"{self.root}: goals need `data.embeddings`, from `craftzoo embed`. Without that, "
                "the recordings must have instructions and the model must read text."
            )
        with torch.no_grad():
            goals = self._model.encode_goal(text=texts).float().cpu().numpy()
        return TextGoals(dict(zip(texts, goals, strict=True)))

    def _episode(self, recording: int) -> Episode:
        return self.shards.read(self.shards.names[recording])

    @cached_property
    def _segments(self) -> dict[int, Indices] | None:
        """Each recording's `(first, stop)` pairs, within the limits on length."""
        if self.table is None and self.embeddings is not None:
            return None
        pieces = read_pieces(self.table, self.shards, int(self._lengths.max()))
        found: dict[int, list[tuple[int, int]]] = {}
        for recording, _, _, first, last in pieces.tolist():
            found.setdefault(recording, []).append((first, last + 1))
        if self.embeddings is None:
            told = {at: instructed_spans(self._episode(at), spans) for at, spans in found.items()}
            return {recording: spans for recording, spans in told.items() if len(spans)}
        return {
            recording: pruned_segments(spans, self.min_length, self.max_length)
            for recording, spans in found.items()
        }

    @cached_property
    def _skills(self) -> dict[int, Indices]:
        """A number for the skill of each step of each recording, or -1 outside every segment."""
        if self._segments is None:
            raise InputError("`data.balance` needs to know the skills. Set `data.table`.")
        numbers: dict[str, int] = {}
        found = {recording: np.full(self._lengths[recording], -1) for recording in self._segments}
        for recording, segments in self._segments.items():
            skills = self._source.skills(self._episode(recording), segments)
            for (first, stop), skill in zip(segments.tolist(), skills, strict=True):
                found[recording][first:stop] = numbers.setdefault(skill, len(numbers))
        return found

    def _order_settings(self) -> list[object]:
        balance = [] if self.balance is None else [self.balance]
        return [*super()._order_settings(), digest(sorted(self._segments or {})), *balance]

    def _covered(self) -> ArrayLike:
        return super()._covered() if self._segments is None else [*self._segments]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        if self.balance is None or random is None:
            windows = super()._plan(recordings, random)
        else:
            skills = np.concatenate([self._skills[recording] for recording in recordings])
            rows = self.batch_size * self._ranks
            count = rows * ceil(np.count_nonzero(skills >= 0) / (rows * self.window))
            steps = balanced_draw(skills, self.balance, count, random)
            windows = self._plan_around(recordings, steps, random)
        build = _WithGoals(
            windows,
            self._source,
            self._segments,
            (self.min_length, self.max_length),
            dropout=0.0 if random is None else self.goal_dropout,
            dropout_span=self.dropout_span,
            seed=0 if random is None else int(random.integers(2**63)),
        )
        return Plan(windows.batches, build)


def pruned_segments(spans: Sequence[tuple[int, int]], shortest: int, longest: int) -> Indices:
    """`(first, stop)` pairs within the limits. Segments are never joined across a gap."""
    runs: list[list[int]] = []
    for first, stop in sorted(spans):
        if not runs or runs[-1][-1] != first:
            runs.append([first])
        runs[-1].append(stop)
    pairs: list[tuple[int, int]] = []
    for start, *inner, end in runs:
        cuts = prune([Cut(edge - start, "table") for edge in inner], end - start, shortest, longest)
        edges = [start, *(start + cut.frame for cut in cuts), end]
        pairs += pairwise(edges)
    return np.array(pairs, np.int64)


def random_segments(
    steps: int, shortest: int, longest: int, random: np.random.Generator
) -> Indices:
    """`(first, stop)` pairs of uniform lengths. The last takes in what would be too short."""
    lengths = random.integers(shortest, max(longest, shortest + 1), steps // shortest + 1)
    stops = lengths.cumsum()
    edges = np.array([0, *stops[stops <= steps - shortest], steps])
    return np.stack([edges[:-1], edges[1:]], axis=1)


class _Goals(NamedTuple):
    """A recording's goals.

    Attributes:
        features: One for each segment, and then the zero goal, `(S + 1, G)`.
        places: Each step's row in those.
        covered: Whether each step is in a segment.
    """

    features: NDArray[np.float32]
    places: Indices
    covered: NDArray[np.bool_]


@dataclass(frozen=True)
class _WithGoals:
    """Builds a batch of windows and adds goals. These depend on `seed`, not on rank or worker."""

    windows: Plan
    source: GoalSource
    segments: dict[int, Indices] | None
    limits: tuple[int, int]
    dropout: float
    dropout_span: int
    seed: int
    _kept: dict[int, _Goals] = field(default_factory=dict)
    _kept_bytes: list[int] = field(default_factory=lambda: [0])

    def __call__(self, reader: Reader, place: Any) -> dict[str, Any]:
        batch = self.windows.build(reader, place)
        batch["goal"] = np.zeros((*batch["mask"].shape, self.source.width), np.float32)
        if self._kept_bytes[0] > _KEPT_BYTES:
            self._kept.clear()
            self._kept_bytes[0] = 0
        for recording in np.unique(batch["recording"][batch["step"] >= 0]).tolist():
            if recording not in self._kept:
                self._kept[recording] = self._goals(reader, recording)
                self._kept_bytes[0] += sum(part.nbytes for part in self._kept[recording])
            goals, here = self._kept[recording], batch["recording"] == recording
            steps = batch["step"][here]
            batch["goal"][here] = goals.features[goals.places[steps]]
            batch["mask"][here] &= goals.covered[steps]
        return batch

    def _goals(self, reader: Reader, recording: int) -> _Goals:
        random, episode = np.random.default_rng([self.seed, recording]), reader.episode(recording)
        steps = len(episode)
        if self.segments is None:
            segments = random_segments(steps, *self.limits, random)
        else:
            segments = self.segments[recording]
        features = self.source.goals(episode, segments)
        places = np.full(steps, _NO_GOAL)
        for place, (first, stop) in enumerate(segments.tolist()):
            places[first:stop] = place
        covered = places != _NO_GOAL
        spans = (np.arange(steps) + random.integers(self.dropout_span)) // self.dropout_span
        places[(random.random(spans[-1] + 1) < self.dropout)[spans]] = _NO_GOAL
        return _Goals(np.pad(features, ((0, 1), (0, 0))), places, covered)
