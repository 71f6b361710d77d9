"""An inverse dynamics model at work on a corpus, for `label` and `segment` alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from craftzoo.actions import names_apart
from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.errors import InputError
from craftzoo.inference.devices import weights_key
from craftzoo.inference.predictor import evaluating
from craftzoo.inference.segmenting.cutter import Tally
from craftzoo.inference.segmenting.results import failure_of
from craftzoo.io.files import digest, remove_partial_files
from craftzoo.progress import Progress
from craftzoo.recordings import labels as stored
from craftzoo.recordings import video as videos
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.reading import has_actions
from craftzoo.recordings.resampling import Steps, choose_steps
from craftzoo.recordings.resize import Image
from craftzoo.zoo.idm import IDM

LABELS_FOLDER = "labels"
_VERSION = 2  # Raise it when the same weights would give other labels.


@dataclass(frozen=True)
class Done:
    """A video whose labels are on disk."""

    file: str
    steps: int
    warnings: list[str]
    reused: bool


class Labeller:
    """Labels videos with an IDM in eval mode on its device."""

    def __init__(self, idm: IDM, name: str, resample: bool) -> None:
        self._idm, self._resample = idm, resample
        self.space = idm.action_space
        self.labelled_by = {"checkpoint": name, "weights": weights_key(idm)}
        self._key = digest(_VERSION, self.labelled_by["weights"], idm.architecture, resample)

    def key(self, source: Source) -> str:
        return digest(self._key, source.stamp)

    def run(
        self,
        sources: Sequence[Source],
        path_of: Callable[[Source], Path],
        team: ProcessGroup,
        progress: Progress,
    ) -> list[Done | Failure]:
        """Write the labels that are not at `path_of` yet. Every rank gets every outcome."""
        kept = team.on_first(lambda: [d for s in sources if (d := self._kept(s, path_of(s)))])
        results: dict[str, Done | Failure] = {done.file: done for done in kept}
        mine = team.mine([source for source in sources if source.name not in results])
        tally = Tally("Labelling", mine, progress)
        made: list[Done | Failure] = []
        for source in mine:
            try:
                labels = self._label(source, tally)
            except Exception as error:
                made.append(failure_of(source, error))
            else:
                stored.write_labels(path_of(source), labels)
                made.append(_done(source, labels, reused=False))
            tally.finish(source.name)
        results |= {result.file: result for part in team.gather(made) for result in part}
        return [results[source.name] for source in sources]

    def _kept(self, source: Source, path: Path) -> Done | None:
        """The labels at `path`, if they are of this video and of the frames that it gives now."""
        with suppress(InputError):
            labels = stored.read_labels(path)
            if labels.key == self.key(source):
                video = source.open()
                steps = choose_steps(video, self._idm.fps, resample=self._resample)
                if labels.video_frames == len(video) and np.array_equal(
                    labels.frames, steps.frames
                ):
                    return _done(source, labels, reused=True)
        return None

    def _infer(self, source: Source, video: Episode, steps: Steps, tally: Tally) -> Actions:
        def frames() -> Iterator[Image]:
            for frame in video.frames.read(steps.frames.tolist(), self._idm.encoder.size):
                yield frame
                tally.advance(source.name, 1 / len(steps.frames))

        try:
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                return self._idm.label(frames())
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"{source.location}: the GPU ran out of memory. Free it, or give --device cpu."
            ) from error

    def _label(self, source: Source, tally: Tally) -> stored.Labels:
        video = source.open()
        steps = choose_steps(video, self._idm.fps, resample=self._resample)
        actions = self._infer(source, video, steps, tally)
        on_disk = isinstance(video.frames, videos.VideoFrames)
        return stored.Labels(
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


def _done(source: Source, labels: stored.Labels, *, reused: bool) -> Done:
    warnings = [f"{source.location}: {warning}" for warning in labels.warnings]
    return Done(source.name, len(labels.frames), warnings, reused)


@contextmanager
def labelling(
    checkpoint: str | Path | IDM, model_file: str | Path | None, device: str | None, resample: bool
) -> Iterator[Labeller]:
    """A `Labeller` on `device`. A caller's own module is left as it was."""
    from craftzoo.checkpoints.loading import load_family

    if not isinstance(checkpoint, str | Path | IDM):
        raise InputError(f"A {type(checkpoint).__name__} cannot label video. Give an IDM.")
    name = "in memory" if isinstance(checkpoint, IDM) else "/".join(Path(checkpoint).parts[-2:])
    load = partial(load_family, family="idm", model_file=model_file)
    with evaluating(checkpoint, load, device) as idm:
        yield Labeller(idm, name, resample)


def supply_actions(
    sources: Sequence[Source],
    labeller: Labeller,
    space: ActionSpace,
    folder: Path,
    team: ProcessGroup,
    progress: Progress,
) -> tuple[list[Source], list[Failure]]:
    """`sources`, with actions of `space` for those that had none. Labels are kept in `folder`."""
    if labeller.space != space:
        inferred, predicted = names_apart(labeller.space, space)
        raise InputError(
            f"The IDM infers the actions of {inferred}, and the checkpoint predicts those of "
            f"{predicted}. Use two models of one game."
        )

    def path_of(source: Source) -> Path:
        return folder / f"{digest(source.name)}.json"

    team.on_first(lambda: remove_partial_files(folder))
    names = team.on_first(lambda: {source.name for source in sources if _lacks_actions(source)})
    outcomes = labeller.run([s for s in sources if s.name in names], path_of, team, progress)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    failed = {failure.file for failure in failures}
    return [
        replace(source, stamp=labeller.key(source), open=partial(_open, source, path_of(source)))
        if source.name in names
        else source
        for source in sources
        if source.name not in failed
    ], failures


def _lacks_actions(source: Source) -> bool:
    path = Path(source.location)
    if path.suffix.lower() in videos.SUFFIXES:
        return not has_actions(path)
    try:
        return source.open().action_space is None
    except InputError:
        return False  # It fails again when it is cut, and is reported then.


def _open(source: Source, path: Path) -> Episode:
    return stored.stretch(source.open(), stored.read_labels(path), source.location)
