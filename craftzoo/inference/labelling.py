"""Inferring the actions of videos with an inverse dynamics model, for `label` and `segment`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from craftzoo.actions import names_apart
from craftzoo.actions.space import ActionSpace
from craftzoo.checkpoints.loading import load_family
from craftzoo.checkpoints.locating import remembering
from craftzoo.checkpoints.native import ModelClass
from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import Advance, CorpusJob, Step
from craftzoo.errors import InputError
from craftzoo.inference.backend import EncoderBackend, evaluating
from craftzoo.inference.devices import weights_key
from craftzoo.io.files import digest, remove_partial_files
from craftzoo.recordings import video as videos
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.game.settings import find_game
from craftzoo.recordings.labels import Labels, read_labels, stretch, write_labels
from craftzoo.recordings.observations import Observations
from craftzoo.recordings.reading import has_actions
from craftzoo.recordings.resampling import Steps, choose_steps
from craftzoo.zoo.idm import IDM

LABELS_FOLDER = "labels"
_VERSION = 2  # Raise it when the same weights would give other labels.


class Labeller:
    """An IDM in eval mode on its device.

    Attributes:
        space: The action space of its labels.
        labelled_by: Its `checkpoint`'s name and a digest of its `weights`.
    """

    def __init__(self, idm: IDM, name: str, weights: str, resample: bool) -> None:
        self._idm, self._resample = idm, resample
        self.space, self.takes_state = idm.action_space, bool(idm.encoder.observations.columns)
        self.labelled_by = {"checkpoint": name, "weights": weights}
        self._key = digest(_VERSION, self.labelled_by["weights"], idm.architecture, resample)

    def key(self, source: Source) -> str:
        """Changes with the video, the weights and the settings."""
        return digest(self._key, source.stamp)

    def steps(self, video: Episode) -> Steps:
        """The frames of `video` that get a label."""
        return choose_steps(video, self._idm.fps, resample=self._resample)

    def label(self, source: Source, advance: Advance) -> Labels:
        """Infer the action at each step of a video."""
        video = source.open()
        steps = self.steps(video)

        def frames() -> Iterator[Observations]:
            for frame in self._idm.encoder.observations.stream(video, steps.frames.tolist()):
                yield frame
                advance(source.name, 1 / len(steps.frames))

        try:
            with EncoderBackend(self._idm.device).inference():
                actions = self._idm.label(frames())
        except torch.OutOfMemoryError as error:
            raise InputError(
                f'{source.location}: the GPU ran out of memory. Free it, or use `device="cpu"`.'
            ) from error
        on_disk = isinstance(video.frames, videos.VideoFrames) and Path(source.location).is_file()
        return Labels(
            key=self.key(source),
            labelled_by=self.labelled_by,
            video_frames=len(video),
            video_bytes=Path(source.location).stat().st_size if on_disk else None,
            fps=steps.fps,
            frames=steps.frames,
            action_space=self.space,
            actions=actions,
            warnings=steps.warnings,
        )


@dataclass(frozen=True)
class LabelledVideo:
    """The number of labelled steps in a video, and what was odd about it."""

    steps: int
    warnings: list[str]


@dataclass
class LabelStep(Step[LabelledVideo]):
    """Stores each video's labels at `path_of(source)`."""

    labeller: Labeller
    path_of: Callable[[Source], Path]
    phase: str = "Labelling"

    @classmethod
    def kept_in(cls, folder: Path, labeller: Labeller) -> "LabelStep":
        """A step that keeps the labels as a cache under a job's `folder`."""
        return cls(labeller, lambda source: folder / LABELS_FOLDER / f"{digest(source.name)}.json")

    def labelled(self, source: Source) -> Source:
        """`source` with the actions that this step has stored for it."""
        opening = partial(_open, source, self.path_of(source))
        return replace(source, stamp=self.key(source), open=opening)

    def key(self, source: Source) -> str:
        return self.labeller.key(source)

    def load(self, source: Source, key: str) -> LabelledVideo | None:
        labels = read_labels(self.path_of(source))
        if labels.key != key:
            return None
        video = source.open()  # A newer reader may find other frames in the same file.
        same_steps = np.array_equal(labels.frames, self.labeller.steps(video).frames)
        return (
            _summary(source, labels) if same_steps and labels.video_frames == len(video) else None
        )

    def run(self, source: Source, advance: Advance) -> LabelledVideo:
        labels = self.labeller.label(source, advance)
        write_labels(self.path_of(source), labels)
        return _summary(source, labels)


def _summary(source: Source, labels: Labels) -> LabelledVideo:
    warnings = [f"{source.location}: {warning}" for warning in labels.warnings]
    return LabelledVideo(len(labels.frames), warnings)


@contextmanager
def labelling(
    checkpoint: str | Path | IDM,
    model_file: str | Path | None,
    device: str | None,
    resample: bool,
    model_class: ModelClass = None,
) -> Iterator[Labeller]:
    """Yield a `Labeller` on `device`. An IDM that the caller loaded is left as it was."""
    if not isinstance(checkpoint, str | Path | IDM):
        raise InputError(f"A {type(checkpoint).__name__} cannot label video. Give an IDM.")
    name = "in memory" if isinstance(checkpoint, IDM) else "/".join(Path(checkpoint).parts[-2:])
    load = partial(load_family, family="idm", model_file=model_file, model_class=model_class)
    recall = remembering(checkpoint, model_class, model_file)
    with evaluating(checkpoint, load, device) as idm:
        yield Labeller(idm, name, recall("weights", lambda: weights_key(idm)), resample)


def supply_actions(
    sources: Sequence[Source], labeller: Labeller, space: ActionSpace, job: CorpusJob
) -> tuple[list[Source], list[Failure]]:
    """Give actions of `space` to the `sources` that have none, caching them in the job's folder.

    Returns:
        The sources that now have actions, and the failures of the rest.
    """
    if labeller.space != space:
        inferred, predicted = names_apart(labeller.space, space)
        raise InputError(
            f"The IDM infers the actions of {inferred}, and the checkpoint predicts those of "
            f"{predicted}. Use two models of one game."
        )
    step = LabelStep.kept_in(job.folder, labeller)
    job.group.on_first(lambda: remove_partial_files(job.folder / LABELS_FOLDER))
    names = job.group.on_first(lambda: {s.name for s in sources if _lacks_actions(s)})
    outcome = job.run(step, [source for source in sources if source.name in names])
    usable = []
    for source in sources:
        if source.name in outcome.results:
            usable.append(step.labelled(source))
        elif source.name not in names:
            usable.append(source)
    return usable, outcome.failures


def _lacks_actions(source: Source) -> bool:
    path = Path(source.location)
    if path.suffix.lower() in videos.SUFFIXES and not find_game(path):  # It may give only state.
        return not has_actions(path)
    try:
        return source.open().action_space is None
    except InputError:
        return False  # It fails again when it is cut, and is reported then.


def _open(source: Source, path: Path) -> Episode:
    return stretch(source.open(), read_labels(path), source.location)
