"""Computing a model's features for segments."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.checkpoints.loading import load
from craftzoo.datamodules.clips import clip_steps
from craftzoo.errors import InputError
from craftzoo.inference.backbone import pretrained_encoder
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.devices import find_device, weights_key
from craftzoo.io.files import digest, write_npy
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Image, Size
from craftzoo.segmentation.table import Segment
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.mineclip import MineCLIP
from craftzoo.zoo.model import Model

_VERSION = 1  # Raise it when the features of a segment change.
_FRAMES = 4  # of a segment, for an encoder of single frames
_BATCH = 128  # frames


class Describer:
    """Computes P feature vectors of width D for each segment.

    GROOT gives its goal embedding. MineCLIP and STEVE-1 give the embedding of the segment's end.
    Any other model's frame encoder gives two vectors: the mean over a few frames, and the last
    frame minus the first. Without a `checkpoint`, a pretrained `backbone` is that encoder.

    Attributes:
        key: A hash of the model's weights.
        settings: What else the features depend on.
    """

    def __init__(
        self,
        checkpoint: str | None,
        backbone: str | None,
        device: str | None,
        model_class: str | type[Model] | None = None,
    ) -> None:
        if checkpoint and backbone:
            raise InputError("Give either `checkpoint` or `backbone`, not both.")
        self._backend = EncoderBackend(find_device(device))
        model = _load(checkpoint, model_class) if checkpoint else pretrained_encoder(backbone)
        model = self._backend.place(model)
        self._model: GROOT | MineCLIP | FrameEncoder = model
        self._size = (model if isinstance(model, FrameEncoder) else model.encoder).size
        self.settings = self._size, getattr(model, "architecture", None)
        self.key = digest(_VERSION, weights_key(model))

    def __call__(self, frames: Frames, segments: Sequence[Segment]) -> NDArray[np.float32]:
        """The features `(S, P, D)` of `segments`, which must be sorted by their first frames."""
        wanted = [self._steps(segment, len(frames)) for segment in segments]
        rows: dict[int, Tensor] = {}
        waiting: dict[int, dict[int, Image]] = {}  # by the number of frames, then by place

        def flush() -> None:
            for clips in waiting.values():
                with self._backend.inference():
                    rows.update(zip(clips, self._embed(np.stack([*clips.values()])), strict=True))
            waiting.clear()

        for place, clip in enumerate(read_clips(frames, wanted, self._size)):
            waiting.setdefault(len(clip), {})[place] = clip
            if sum(length * len(clips) for length, clips in waiting.items()) >= _BATCH:
                flush()
        flush()
        described = torch.stack([rows[place] for place in range(len(segments))]).numpy()
        if not np.isfinite(described).all():
            raise InputError("The model's output is not a number. Use an earlier checkpoint.")
        return described

    def keep(self, frames: Frames, segments: Sequence[Segment], folder: Path) -> Path:
        """The `.npy` file in `folder` that caches the features of `segments`. Made if missing."""
        spans = [(segment.first, segment.last) for segment in segments]
        path = folder / f"{digest(self.key, self.settings, frames.fingerprint, spans)}.npy"
        try:
            np.load(path, mmap_mode="r")
        except (OSError, ValueError, EOFError):
            write_npy(path, self(frames, segments))
        return path

    def _steps(self, segment: Segment, length: int) -> list[int]:
        steps = partial(clip_steps, last=segment.last, length=length)
        if isinstance(self._model, FrameEncoder):
            return steps(segment.first, count=_FRAMES)
        count = self._model.clip_length
        if isinstance(self._model, GROOT):
            return steps(segment.first, count=count)
        end = min(segment.last + 1, length - 1)
        return [max(step, segment.first) for step in range(end - count + 1, end + 1)]

    def _embed(self, clips: Image) -> Tensor:
        model, video = self._model, torch.from_numpy(clips)
        if isinstance(model, GROOT):
            parts = [model.encode_goal(video=video)]
        elif isinstance(model, MineCLIP):
            parts = [model.encode_video(video)]
        else:
            features = model(video.to(self._backend.device))
            features = features.mean((3, 4)) if features.ndim == 5 else features.flatten(2)
            parts = [features.mean(1), features[:, -1] - features[:, 0]]
        return torch.stack(parts, dim=1).float().cpu()


def read_clips(
    frames: Frames, clips: Sequence[Sequence[int]], size: Size | None = None
) -> Iterator[Image]:
    """The frames at each list of steps. It decodes once, and holds only what is still needed."""
    uses = Counter(step for steps in clips for step in set(steps))
    decoded = zip(sorted(uses), frames.read(sorted(uses), size), strict=True)
    held: dict[int, Image] = {}
    for steps in clips:
        while max(steps) not in held:
            held.update([next(decoded)])
        yield np.stack([held[step] for step in steps])
        for step in set(steps):
            uses[step] -= 1
            if not uses[step]:
                del held[step]


def _load(checkpoint: str, model_class: str | type[Model] | None) -> Any:
    model = load(checkpoint, model_class=model_class)
    for part in (model, getattr(model, "mineclip", None)):
        if isinstance(part, GROOT | MineCLIP):
            return part
    if not isinstance(encoder := getattr(model, "encoder", None), FrameEncoder):
        raise InputError(
            f"{checkpoint}: its {type(model).__name__} has no frame encoder. Give a VPT, GROOT, "
            "STEVE-1 or MineCLIP, or leave out `checkpoint`."
        )
    return encoder
