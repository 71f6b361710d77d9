"""Plain video to recordings, with actions from an inverse dynamics model (docs/labelling.md)."""

import filecmp
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING

from craftzoo.corpus.inputs import (
    FAILURES_NAME,
    Failure,
    Inputs,
    find_sources,
    mark_output,
    write_failures,
)
from craftzoo.corpus.process_group import joined
from craftzoo.errors import InputError
from craftzoo.io.files import fingerprint, owning, replacing
from craftzoo.io.ownership import is_ours, record_written, remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings import video
from craftzoo.recordings.episode import Source
from craftzoo.recordings.labels import labels_path, read_labels
from craftzoo.recordings.reading import check_recording

if TYPE_CHECKING:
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
    model_file: str | Path | None = None,
    resample: bool = True,
    device: str | None = None,
    distributed: bool = False,
    progress: Progress = silent,
) -> Labelled:
    """Give `out` a link to each video, with its actions beside it. With the same `out`, it resumes.

    Args:
        inputs: Videos, or folders of them. Any logs that they have are not read.
        out: A folder that holds none of them.
        checkpoint: The IDM: anything that `craftzoo.load` reads, or a loaded one.
        model_file: OpenAI's `.model` file, if it has another stem than the weights.
        resample: Whether to leave out frames of a video that is faster than the IDM's `fps`.
        device: Where the IDM runs. The default is a GPU if there is one, and for a loaded one,
            where it is.
        distributed: Whether to share the videos among the ranks of the running process group.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: The checkpoint or `out` is unusable, or no video could be labelled.
    """
    from craftzoo.inference.labelling import Done, labelling

    folder, sources = Path(out).expanduser(), find_sources(inputs)
    for source in sources:
        if realpath(Path(source.location).parent) == realpath(folder):
            raise InputError(
                f"{out}: the input {source.name} is here. Give the labels a folder of their own."
            )

    def path_of(source: Source) -> Path:
        return labels_path(folder / source.name)

    with ExitStack() as stack:
        team = stack.enter_context(joined(distributed))
        labeller = stack.enter_context(labelling(checkpoint, model_file, device, resample))

        def claim() -> tuple[list[Source], list[Failure]]:
            stack.enter_context(owning(folder))
            mark_output(folder)
            return _sift(sources, folder)

        usable, failures = team.on_first(claim)
        outcomes = labeller.run(usable, path_of, team, progress)
        done = [outcome for outcome in outcomes if isinstance(outcome, Done)]
        failures += [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        failures.sort(key=lambda failure: failure.file)
        steps = {one.file: one.steps for one in done}

        def finish() -> list[str]:
            for source in usable:
                if source.name in steps:
                    _link(Path(source.location), folder / source.name)
            write_failures(folder, failures)
            return _tidy(folder, list(steps))

        leftovers = team.on_first(finish)
    if not done:
        more = f" See {folder / FAILURES_NAME} for the rest." if failures[1:] else ""
        raise InputError(f"Nothing could be labelled. {failures[0].error}{more}")
    warnings = [warning for one in done for warning in one.warnings] + leftovers
    return Labelled(steps, sum(one.reused for one in done), failures, warnings)


def _sift(sources: Sequence[Source], folder: Path) -> tuple[list[Source], list[Failure]]:
    """The videos as they are without logs, and the inputs that cannot be labelled."""
    usable, failures = [], []
    for source in sources:
        path, target = Path(source.location), folder / source.name
        try:
            check_recording(path, video.SUFFIXES)
            labels_path(target).exists()  # This raises if the name has no room for the suffix.
            if target.exists() and not (
                target.samefile(path) or filecmp.cmp(target, path, shallow=False)
            ):
                raise InputError(
                    f"{path}: {target} is a different video. Rename this one, or delete that one."
                )
            plain = partial(video.read_video, path)
            usable.append(replace(source, stamp=fingerprint(path), open=plain))
        except InputError as error:
            failures.append(Failure(source.name, str(error)))
        except OSError as error:
            failures.append(Failure(source.name, f"{path}: {error.strerror}. Check the path."))
    return usable, failures


def _tidy(folder: Path, names: Sequence[str]) -> list[str]:
    """Remove earlier runs' links that lead nowhere or repeat a video, and warn of other labels."""
    current = {folder / name for name in names}
    videos = {path.resolve() for path in current}
    makers = {read_labels(labels_path(folder / name)).labelled_by["weights"] for name in names[:1]}
    warnings = []
    for path in sorted(set(folder.rglob("*")) - current):
        if path.is_symlink() and is_ours(path) and (not path.exists() or path.resolve() in videos):
            remove(path)
        elif makers and path.suffix.lower() in video.SUFFIXES:
            with suppress(InputError):
                if read_labels(labels_path(path)).labelled_by["weights"] not in makers:
                    warnings.append(f"{path}: other weights labelled it. Label it again to match.")
    return warnings


def _link(original: Path, target: Path) -> None:
    if target.exists():
        return
    remove(target)  # a link to where the video was before it was moved
    try:
        target.symlink_to(original.resolve())
    except OSError:  # Some file systems have no links, and Windows may not allow them.
        with replacing(target) as temporary:
            shutil.copyfile(original, temporary)
    else:
        record_written(target)
