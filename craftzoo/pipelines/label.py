"""`label`: from plain videos to recordings, with actions from an inverse dynamics model."""

from dataclasses import dataclass
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING

from craftzoo.corpus.inputs import Failure, Inputs, find_sources, mark_output, write_failures
from craftzoo.corpus.loop import CorpusJob, failures_if_none_opens
from craftzoo.corpus.packing import write_shards
from craftzoo.corpus.process_group import joined
from craftzoo.corpus.shard_folder import ShardFolder
from craftzoo.corpus.video_links import link_videos, plain_video
from craftzoo.datamodules.shards import read_shard
from craftzoo.datamodules.store import Store
from craftzoo.errors import InputError
from craftzoo.progress import Progress, silent
from craftzoo.recordings.labels import labels_path

if TYPE_CHECKING:
    from craftzoo.checkpoints.native import ModelClass
    from craftzoo.zoo.idm import IDM

__all__ = ["Labelled", "label"]


@dataclass(frozen=True)
class Labelled:
    """What became of the videos that were given.

    Attributes:
        steps: The length of each one that is now a recording, by its name in the folder.
        reused: How many of them an earlier run had labelled.
        failures: Those that could not be labelled.
        warnings: What was odd about the others.
    """

    steps: dict[str, int]
    reused: int
    failures: list[Failure]
    warnings: list[str]


def label(
    inputs: Inputs,
    out: str | Path,
    *,
    checkpoint: "str | Path | IDM",
    model_class: "ModelClass" = None,
    model_file: str | Path | None = None,
    resample: bool = True,
    camera: str | None = None,
    device: str | None = None,
    distributed: bool = False,
    progress: Progress = silent,
) -> Labelled:
    """Put a link to each video in `out`, with its inferred actions beside it. A rerun resumes.

    An IDM that takes state needs more than a video. `out` then becomes a folder of shards, which
    hold the recordings with their inferred actions.

    Args:
        inputs: Videos, or folders of them. Any logs that they have are not read.
        out: The folder to write to. It must not be the folder of an input.
        checkpoint: The IDM: anything that `craftzoo.load` reads, or a loaded one.
        model_class: For an IDM of your own class, that class or its path.
        model_file: OpenAI's `.model` file, if it is named differently from the weights.
        resample: Whether to leave out frames of a video that is faster than the IDM's `fps`.
        camera: Which video to read, in a dataset that has several for each episode.
        device: Where the IDM runs. The default is a GPU if there is one, and for a loaded one,
            where it is.
        distributed: Whether to share the videos among the ranks of the running process group.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: The checkpoint or `out` is unusable, or no video could be labelled.
    """
    folder, sources = Path(out).expanduser(), find_sources(inputs, camera=camera)
    for source in sources:
        if realpath(Path(source.location).parent) == realpath(folder):
            raise InputError(
                f"{out}: the input {source.name} is here. Give the labels a folder of their own."
            )
    missing = not any(Path(source.location).exists() for source in sources)
    if missing and (failures := failures_if_none_opens(sources)):
        raise InputError(failures[0].error)
    from craftzoo.inference.labelling import LabelStep, labelling

    with (
        joined(distributed) as group,
        labelling(checkpoint, model_file, device, resample, model_class) as labeller,
    ):
        if labeller.takes_state:
            _refuse_logged_shards(folder)
        with CorpusJob(folder, group, progress) as job:
            step = LabelStep.kept_in(folder, labeller)
            if not labeller.takes_state:
                group.on_first(lambda: mark_output(folder))
                sources = group.on_first(lambda: [plain_video(one, folder) for one in sources])
                step = LabelStep(labeller, lambda source: labels_path(folder / source.name))
            outcome = job.run(step, sources)
            job.finish(outcome, "labelled")
            done, more = [one for one in sources if one.name in outcome.results], list[str]()
            if not labeller.takes_state:
                weights = labeller.labelled_by["weights"]
                more = group.on_first(lambda: link_videos(folder, done, weights))
        failures = outcome.failures
        if labeller.takes_state:
            labelled = list(map(step.labelled, done))
            failures += group.on_first(lambda: write_shards(labelled, folder).failures)
            group.on_first(lambda: write_failures(folder, failures))
    steps = {name: video.steps for name, video in outcome.results.items()}
    warnings = [warning for video in outcome.results.values() for warning in video.warnings]
    return Labelled(steps, len(outcome.reused), failures, warnings + more)


def _refuse_logged_shards(folder: Path) -> None:
    """Packing would replace a recording's own actions by the inferred ones."""
    for entry in ShardFolder(folder).entries().values():
        if not read_shard(Store(folder), entry).labelled_by:
            raise InputError(
                f"{folder}: it holds shards that `label` did not write, such as that of "
                f"{entry.name}. Give the labels a folder of their own."
            )
