"""Each recording's result, cached as soon as it is known so that a run can resume."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.io.documents import MALFORMED
from craftzoo.io.files import digest, write_bytes
from craftzoo.recordings.episode import Events
from craftzoo.recordings.identity import Identity
from craftzoo.segmentation.table import Segment

RESULTS_FOLDER = ".results"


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
        return self.times[-1] - self.times[0] if self.times else self.frames / self.fps


def save(
    out: Path, key: str, recording: Recording, events: Events, trace: NDArray[np.float32] | None
) -> None:
    """Cache a result as a line of JSON, a line for its events, and the bytes of its trace."""
    segments = [segment.to_json() for segment in recording.segments]
    result = {**vars(recording), "segments": segments, "key": key}
    result["identity"] = recording.identity and recording.identity.to_json()
    lines = f"{json.dumps(result)}\n{json.dumps(list(events.items()))}\n".encode()
    content = lines + (b"" if trace is None else trace.astype(np.float32).tobytes())
    write_bytes(_path(out, recording.file), content, cache=True)


def load(out: Path, name: str, key: str) -> Recording | None:
    """The cached result, or None if it is absent, damaged or was saved under another `key`."""
    try:
        with _path(out, name).open("rb") as file:
            result = json.loads(file.readline())
        if result.pop("key") != key:
            return None
        segments = [Segment.from_json(row) for row in result.pop("segments")]
        result["identity"] = result["identity"] and Identity.from_json(result["identity"])
        return Recording(segments=segments, **result)
    except (OSError, *MALFORMED):
        return None


def load_timeline(out: Path, name: str) -> tuple[Events, NDArray[np.float32]]:
    """A recording's events and its `(frames, 2)` trace, which is empty if the method gave none."""
    _, events, trace = _path(out, name).read_bytes().split(b"\n", 2)
    by_frame = {frame: tuple(names) for frame, names in json.loads(events)}
    return by_frame, np.frombuffer(trace, np.float32).reshape(-1, 2)


def _path(out: Path, name: str) -> Path:
    return out / RESULTS_FOLDER / digest(name)
