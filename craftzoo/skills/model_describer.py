"""Computing a model's features for segments."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.checkpoints.loading import load
from craftzoo.checkpoints.locating import remembering
from craftzoo.datamodules.clips import clip_steps
from craftzoo.errors import InputError
from craftzoo.inference.backbone import pretrained_encoder
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.devices import find_device, weights_key
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.observations import Observations, ObservationSpace, each, stacked
from craftzoo.segmentation.table import Segment
from craftzoo.skills.describer import Describer
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.mineclip import MineCLIP
from craftzoo.zoo.model import Model

_VERSION = 1  # Raise it when the features of a segment change.
_FRAMES = 4  # of a segment, for an encoder of single frames
_BATCH = 128  # frames


class ModelDescriber(Describer):
    """Describes segments with a model.

    GROOT gives its goal embedding. MineCLIP and STEVE-1 give the embedding of the segment's end.
    Any other model's frame encoder gives two vectors: the mean over a few frames, and the last
    frame minus the first. Without a `checkpoint`, a pretrained `backbone` is that encoder.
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
        recall = remembering(checkpoint, model_class)
        model = _load(checkpoint, model_class) if checkpoint else pretrained_encoder(backbone)
        model = self._backend.place(model)
        self._model: GROOT | MineCLIP | FrameEncoder = model
        self._seen = (model if isinstance(model, FrameEncoder) else model.encoder).observations
        self.settings = self._seen.size, getattr(model, "architecture", None)
        self.key = digest(_VERSION, recall("describer", lambda: weights_key(model)))

    def __call__(self, episode: Episode, segments: Sequence[Segment]) -> NDArray[np.float32]:
        wanted = [self._steps(segment, len(episode)) for segment in segments]
        rows: dict[int, Tensor] = {}
        waiting: dict[int, dict[int, Observations]] = {}  # by the number of frames, then by place

        def flush() -> None:
            for clips in waiting.values():
                with self._backend.inference():
                    rows.update(zip(clips, self._embed(stacked([*clips.values()])), strict=True))
            waiting.clear()

        for place, clip in enumerate(read_clips(episode, wanted, self._seen)):
            waiting.setdefault(len(wanted[place]), {})[place] = clip
            if sum(length * len(clips) for length, clips in waiting.items()) >= _BATCH:
                flush()
        flush()
        described = torch.stack([rows[place] for place in range(len(segments))]).numpy()
        if not np.isfinite(described).all():
            raise InputError("The model's output is not a number. Use an earlier checkpoint.")
        return described

    def matcher(self, text: str) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
        if not isinstance(model := self._model, MineCLIP):
            return super().matcher(text)
        with self._backend.inference():
            words = model.encode_text([text])

        def compare(features: NDArray[np.float32]) -> NDArray[np.float32]:
            with self._backend.inference():
                logits = model.score(torch.from_numpy(features[:, 0]).to(words), words)[:, 0]
                return np.asarray((logits / model.log_scale.exp()).cpu())

        return compare

    def _input_key(self, episode: Episode) -> str:
        self._seen.check(episode.name, episode.has_frames, episode.state_names)
        return self._seen.key(episode)

    def _steps(self, segment: Segment, length: int) -> list[int]:
        steps = partial(clip_steps, last=segment.last, length=length)
        if isinstance(self._model, FrameEncoder):
            return steps(segment.first, count=_FRAMES)
        count = self._model.clip_length
        if isinstance(self._model, GROOT):
            return steps(segment.first, count=count)
        end = min(segment.last + 1, length - 1)
        return [max(step, segment.first) for step in range(end - count + 1, end + 1)]

    def _embed(self, clips: Observations) -> Tensor:
        model, video = self._model, each(torch.from_numpy, clips)
        if isinstance(model, GROOT):
            parts = [model.encode_goal(video=video)]
        elif isinstance(model, MineCLIP):
            parts = [model.encode_video(video)]
        else:
            features = model(each(lambda part: part.to(self._backend.device), video))
            features = features.mean((3, 4)) if features.ndim == 5 else features.flatten(2)
            parts = [features.mean(1), features[:, -1] - features[:, 0]]
        return torch.stack(parts, dim=1).float().cpu()


def read_clips(
    episode: Episode, clips: Sequence[Sequence[int]], space: ObservationSpace
) -> Iterator[Observations]:
    """What is seen at each list of steps. It decodes once, and holds only what is still needed."""
    uses = Counter(step for steps in clips for step in set(steps))
    decoded = zip(sorted(uses), space.stream(episode, sorted(uses)), strict=True)
    held: dict[int, Observations] = {}
    for steps in clips:
        while max(steps) not in held:
            held.update([next(decoded)])
        yield stacked([held[step] for step in steps])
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
