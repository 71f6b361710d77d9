"""Each recording's result, kept as soon as it is known so that a run can resume."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.corpus.inputs import Failure
from craftzoo.errors import InputError, full_disk, is_dead_process
from craftzoo.io.documents import MALFORMED
from craftzoo.io.files import digest, write_bytes
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Events, Source
from craftzoo.recordings.identity import Identity
from craftzoo.segmentation.table import Segment

RESULTS_FOLDER = ".results"
_VERSION = 2  # Raise it when a detector or a reader gives other results.


@dataclass(frozen=True)
class Recording:
    """One segmented recording.

    Attributes:
        file: Its name in the tables.
        frames: Its length.
        fps: Its frames per second of play, on average.
        segments: In order.
        scored: How many steps the predictor scored.
        head_loss: Each head's mean loss over those, in nats, without the GUI discount.
        warnings: What was odd about it.
        times: If its rate varies, the second at which each frame is shown, and last its end.
        identity: What tells it from another recording of its name.
    """

    file: str
    frames: int
    fps: float
    segments: list[Segment]
    scored: int = 0
    head_loss: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    times: Sequence[float] | None = field(default=None, repr=False)
    identity: Identity | None = field(default=None, repr=False)

    @property
    def seconds(self) -> float:
        """How long it plays."""
        return self.times[-1] if self.times else self.frames / self.fps


def failure_of(source: Source, error: Exception) -> Failure:
    """Whatever goes wrong in reading one recording, the corpus goes on. A fault ends the job."""
    if full_disk(error) or is_dead_process(error):
        raise error
    message = str(error)
    if not isinstance(error, InputError):
        cause = f"{type(error).__name__}: {error}"
        message = f"{source.location}: cannot be read ({cause}). Check the file."
    return Failure(source.name, without_secrets(message))


@dataclass(frozen=True)
class ResultStore:
    """The latest result of each recording, which counts only under the same `settings_key`.

    A file has three parts: a line of JSON for the result, a line for the events, and the trace.
    """

    out: Path
    settings_key: str

    def _key(self, source: Source) -> str:
        return digest(_VERSION, self.settings_key, source.stamp)

    def save(
        self,
        source: Source,
        recording: Recording,
        events: Events,
        trace: NDArray[np.float32] | None,
    ) -> None:
        segments = [segment.to_json() for segment in recording.segments]
        result = {**vars(recording), "segments": segments, "key": self._key(source)}
        result["identity"] = recording.identity and recording.identity.to_json()
        lines = f"{json.dumps(result)}\n{json.dumps(list(events.items()))}\n".encode()
        content = lines + (b"" if trace is None else trace.tobytes())
        write_bytes(_path(self.out, source.name), content, cache=True)

    def load(self, source: Source) -> Recording | None:
        """The kept result, or None if it is absent, damaged or out of date."""
        try:
            with _path(self.out, source.name).open("rb") as file:
                result = json.loads(file.readline())
            if result.pop("key") != self._key(source):
                return None
            segments = [Segment.from_json(row) for row in result.pop("segments")]
            result["identity"] = result["identity"] and Identity.from_json(result["identity"])
            return Recording(segments=segments, **result)
        except (OSError, *MALFORMED):
            return None


def load_timeline(out: Path, name: str) -> tuple[Events, NDArray[np.float32]]:
    """A recording's events and its `(frames, 2)` trace, which is empty without a predictor."""
    _, events, trace = _path(out, name).read_bytes().split(b"\n", 2)
    by_frame = {frame: tuple(names) for frame, names in json.loads(events)}
    return by_frame, np.frombuffer(trace, np.float32).reshape(-1, 2)


def _path(out: Path, name: str) -> Path:
    return out / RESULTS_FOLDER / digest(name)
