"""Pairs of a clip and a caption: as frames for MineCLIP, and as embeddings for the prior."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from craftzoo.datamodules.balancing import balanced_draw, check_balance
from craftzoo.datamodules.base import Indices, ShardDataModule
from craftzoo.datamodules.clips import CLIP_LENGTH
from craftzoo.datamodules.embeddings import Embeddings, distinct_texts
from craftzoo.datamodules.loader import Plan, Reader
from craftzoo.datamodules.pieces import read_pieces
from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Events
from craftzoo.recordings.observations import stacked
from craftzoo.segmentation.names import given_name
from craftzoo.segmentation.table import read_table, spelt_as
from craftzoo.segmentation.words.captions import NO_EVENT, Captions, plain_words

_SEGMENT_LENGTH = 16  # without a table
_UNCUT = 2**30

Rows = NDArray[np.void]
"""Each is the clip that ends at `step` of a `recording`. `event` and `caption` are indices."""

Content = Callable[[Reader, Rows], dict[str, Any]]
"""Reads the clips and texts of some rows, or their embeddings. It runs in a worker."""

_ROW = np.dtype([(name, np.int32) for name in ("recording", "step", "event", "caption")])


def moments(
    events: Events, spans: Sequence[tuple[int, int]], steps: int, clip_length: int
) -> Iterator[tuple[int, str]]:
    """The last frame and the event of each clip that the segments `spans` give.

    An event's clip ends at the frame that first shows it. A segment that ends with nothing in its
    last `clip_length` frames also gives that clip, with `NO_EVENT`.
    """
    for first, last in spans:
        end = min(last + 1, steps - 1)
        for step in range(first + 1, end + 1):
            yield from ((step, event) for event in events.get(step, ()))
        if not any(step in events for step in range(min(end - clip_length + 2, end), end + 1)):
            yield end, NO_EVENT


class CaptionDataModule(ShardDataModule):
    """A clip for each event of each segment, with a caption that is drawn anew in each epoch.

    The model's `clip_length` and `captions` say how long clips are and how events are worded.

    Args:
        root: A folder of shards, or its URL.
        table: A `segments.jsonl`, a `boundaries.jsonl`, or the folder that `segment` wrote.
            Without one, every event is used, and an uneventful clip may end every 16 steps.
        names: Whether the captions are the names of the table's segments, in place of events. Each
            named segment then gives the clip at its end.
        balance: If set, pairs are drawn at random. At 0 all clips are equally likely, and at 1 all
            events are.
        batch_size: Pairs in a batch, on each device. The loss contrasts those of all devices.
        **settings: The workers, the splits and so on. See `ShardDataModule`.
    """

    _family = "mineclip"

    def __init__(
        self,
        root: str | Path,
        table: str | Path | None = None,
        *,
        names: bool = False,
        balance: float | None = None,
        batch_size: int = 64,
        **settings: Any,
    ) -> None:
        super().__init__(root, batch_size=batch_size, mask_idle=False, **settings)
        if names and table is None:
            raise InputError("`data.names` needs a table of named segments. Set `data.table`.")
        check_balance(balance)
        self.table, self.by_name, self.balance = table, names, balance

    @property
    def texts(self) -> list[str]:
        """Every caption that a batch can hold."""
        return distinct_texts(self._pairs[1])

    @property
    def texts_by_event(self) -> dict[str, list[str]]:
        """The captions of each event that the recordings have."""
        return {event: list(texts) for event, texts in self._pairs[1].items()}

    def setup(self, stage: str) -> None:
        if hasattr(self._model, "family"):
            self._require_family(self._family)
        super().setup(stage)
        if self.by_name and not self._pairs[1].keys() - {NO_EVENT}:
            raise InputError(
                f"{self.table}: no segment has a name with a caption. Name some with `craftzoo "
                "review`. For the prior, give this table to `craftzoo embed` too."
            )
        if not self._pairs[1].keys() - {NO_EVENT}:
            raise InputError(
                f"{self.table or self.root}: no segment has an event with a caption. Captions are "
                "made from the events in the recordings' logs: pack recordings that have some. "
                "To use the names in the table instead, set `data.names=True`."
            )

    @property
    def _clip_length(self) -> int:
        return int(getattr(self._model, "clip_length", CLIP_LENGTH))

    def _captions(self, event: str) -> Sequence[str]:
        return getattr(self._model, "captions", Captions())(event)

    def _content(self) -> Content:
        return partial(_clips_and_texts, self.texts, self._clip_length)

    @cached_property
    def _pairs(self) -> tuple[Rows, dict[str, Sequence[str]]]:
        """The rows, with no caption chosen yet, and the captions of each event that they have."""
        longest = _SEGMENT_LENGTH if self.table is None else _UNCUT
        pieces = read_pieces(self.table, self.shards, longest)
        found: dict[str, list[tuple[int, int]]] = {}
        named = self.by_name and spelt_as(read_table(str(self.table)), self.shards.names)
        recordings, starts = np.unique(pieces["recording"], return_index=True)
        for recording, part in zip(recordings.tolist(), np.split(pieces, starts[1:]), strict=True):
            name, spans = self.shards.names[recording], part[["first", "last"]].tolist()
            end = self.shards.entries[name].steps - 1
            if named:
                clips = [(min(s.last + 1, end), n) for s in named[name] if (n := given_name(s))]
            else:
                clips = [*moments(self.shards.read(name).events, spans, end + 1, self._clip_length)]
            for step, event in clips:
                found.setdefault(event, []).append((recording, step))
        captions = {event: texts for event in sorted(found) if (texts := self._captions(event))}
        rows = [(*at, place, 0) for place, event in enumerate(captions) for at in found[event]]
        return np.array(rows, _ROW), captions

    def _order_settings(self) -> list[object]:
        rows, captions = self._pairs
        return [digest(rows.tobytes()), captions, *([] if self.balance is None else [self.balance])]

    def _covered(self) -> ArrayLike:
        return self._pairs[0]["recording"]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        rows, captions = self._pairs
        rows = rows[np.isin(rows["recording"], recordings)]
        if random and self.balance is not None:
            rows = rows[balanced_draw(rows["event"], self.balance, len(rows), random)]
        # Scoring uses a fixed shuffle, because a batch of a single event has nothing to contrast.
        random = random or np.random.default_rng(0)
        rows = random.permutation(rows)
        places = {text: place for place, text in enumerate(self.texts)}
        for event, texts in enumerate(captions.values()):
            chosen = rows["event"] == event
            rows["caption"][chosen] = random.choice([places[t] for t in texts], chosen.sum())
        words = [plain_words(event) for event in captions]
        meanings = np.unique(words, return_inverse=True)[1]
        build = partial(_batch, rows, meanings, self._content())
        return Plan(self._deal(np.arange(len(rows))), build)


class EmbeddingDataModule(CaptionDataModule):
    """The pairs of `CaptionDataModule`, as the embeddings that `craftzoo embed` stored.

    Args:
        root: A folder of shards, or its URL. No frame is read.
        embeddings: What `craftzoo embed` wrote for those shards.
        **pairs: See `CaptionDataModule`.
    """

    _family = "steve1_prior"

    def __init__(self, root: str | Path, embeddings: str | Path, **pairs: Any) -> None:
        super().__init__(root, **pairs)
        self.embeddings = embeddings

    def setup(self, stage: str) -> None:
        self._kept.check(self.shards)
        if (width := getattr(self._model, "width", self._kept.width)) != self._kept.width:
            raise InputError(
                f"{self.embeddings}: the embeddings have {self._kept.width} numbers, and the "
                f"model's width is {width}. Set `model.width={self._kept.width}`."
            )
        if not self._kept.captions:
            raise InputError(
                f"{self.embeddings}: no caption was embedded. Run `craftzoo embed` again, and see "
                "its warnings."
            )
        self._kept.mark(self._model, stage)
        super().setup(stage)

    @cached_property
    def _kept(self) -> Embeddings:
        return Embeddings(self.embeddings)

    @property
    def _clip_length(self) -> int:
        return self._kept.clip_length

    def _captions(self, event: str) -> Sequence[str]:
        return self._kept.captions.get(event, ())

    def _content(self) -> Content:
        kept = self._kept.text()
        return partial(_embedded, self._kept, np.stack([kept[text] for text in self.texts]))


def _batch(
    rows: Rows, meanings: Indices, content: Content, reader: Reader, places: Indices
) -> dict[str, Any]:
    """The `rows` at `places`. Every batch is full, so that the ranks can gather theirs.

    A place of -1 is padding: it repeats the last row, with a `meaning` of -1.
    """
    rows = rows[places]
    batch = {name: rows[name].astype(np.int64) for name in ("recording", "step", "caption")}
    batch["meaning"] = np.where(places >= 0, meanings[rows["event"]], -1)
    return batch | content(reader, rows)


def _clips_and_texts(
    texts: Sequence[str], clip_length: int, reader: Reader, rows: Rows
) -> dict[str, Any]:
    """`clip` `(B, K, H, W, 3)`, the batch's distinct `texts`, and each row's `text` among them."""
    window = np.arange(1 - clip_length, 1)
    clips = [
        reader.observations.read(reader.episode(recording), (step + window).clip(min=0).tolist())
        for recording, step in rows[["recording", "step"]].tolist()
    ]
    captions, text = np.unique(rows["caption"], return_inverse=True)
    return {"clip": stacked(clips), "texts": [texts[i] for i in captions], "text": text}


def _embedded(
    kept: Embeddings, texts: NDArray[np.float32], reader: Reader, rows: Rows
) -> dict[str, Any]:
    """`video` and `text`, both `(B, G)`."""
    video = np.empty((len(rows), kept.width), np.float32)
    for recording in np.unique(rows["recording"]):
        ours = rows["recording"] == recording
        video[ours] = kept.video(reader.shards.names[recording], rows["step"][ours])
    return {"video": video, "text": texts[rows["caption"]]}
