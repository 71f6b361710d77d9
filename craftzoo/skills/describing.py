"""What a segment looks like to a model, as numbers."""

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
from craftzoo.inference.devices import find_device, weights_key
from craftzoo.io.files import digest, write_npy
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Image, Size
from craftzoo.segmentation.table import Segment
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.mineclip import MineCLIP

_VERSION = 1  # Raise it when a segment gets other numbers.
_FRAMES = 4  # of a segment, for an encoder of single frames
_BATCH = 128  # frames


class Describer:
    """Gives each segment P parts of D numbers, which are to count equally.

    A GROOT gives its goal, and a MineCLIP or STEVE-1 its embedding of the segment's end. The frame
    encoder of any other model gives two parts: the mean of a few frames, and the last less the
    first. So does a pretrained `backbone`, if there is no `checkpoint`.

    Attributes:
        key: Changes with the model's weights.
    """

    def __init__(self, checkpoint: str | None, backbone: str | None, device: str | None) -> None:
        if checkpoint and backbone:
            raise InputError("Either a --checkpoint or a --backbone describes frames. Give one.")
        place = find_device(device)
        model = (_load(checkpoint) if checkpoint else pretrained_encoder(backbone)).to(place)
        self._model: GROOT | MineCLIP | FrameEncoder = model
        self._size = (model if isinstance(model, FrameEncoder) else model.encoder).size
        self.key = digest(_VERSION, weights_key(model))

    @torch.inference_mode()
    def __call__(self, frames: Frames, segments: Sequence[Segment]) -> NDArray[np.float32]:
        """`(S, P, D)`, for segments in the order of their first frames."""
        wanted = [self._steps(segment, len(frames)) for segment in segments]
        rows: dict[int, Tensor] = {}
        waiting: dict[int, dict[int, Image]] = {}  # by the number of frames, then by place

        def flush() -> None:
            for clips in waiting.values():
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
        """The `.npy` file in `folder` that describes `segments`. It is made if it is not there."""
        spans = [(segment.first, segment.last) for segment in segments]
        settings = self._size, getattr(self._model, "architecture", None)  # which no weight shows
        path = folder / f"{digest(self.key, settings, frames.fingerprint, spans)}.npy"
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
            features = model(video.to(next(model.parameters()).device))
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


def _load(checkpoint: str) -> Any:
    model = load(checkpoint)
    for part in (model, getattr(model, "mineclip", None)):
        if isinstance(part, GROOT | MineCLIP):
            return part
    if not isinstance(encoder := getattr(model, "encoder", None), FrameEncoder):
        raise InputError(
            f"{checkpoint}: its {type(model).__name__} cannot describe frames. Give a VPT, GROOT, "
            "STEVE-1 or MineCLIP, or leave out --checkpoint."
        )
    return encoder
