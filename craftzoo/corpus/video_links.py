"""The folder that `label` fills: a link to each video, with its labels beside it."""

import filecmp
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.io.files import fingerprint, replacing
from craftzoo.io.ownership import is_ours, record_written, remove
from craftzoo.recordings import video
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.labels import labels_path, read_labels
from craftzoo.recordings.readers import check_recording


def plain_video(source: Source, folder: Path) -> Source:
    """`source` without its log. It fails to open if it cannot be linked into `folder`."""
    path, stamp = Path(source.location), ""
    with suppress(InputError, OSError):  # Opening it reports what is wrong.
        check_recording(path, video.SUFFIXES, "video")
        stamp = fingerprint(path)
    return replace(source, stamp=stamp, open=partial(_open, path, folder / source.name))


def _open(path: Path, link: Path) -> Episode:
    check_recording(path, video.SUFFIXES, "video")
    try:
        labels_path(link).exists()  # This raises if the name has no room for the suffix.
        if link.exists() and not (link.samefile(path) or filecmp.cmp(link, path, shallow=False)):
            raise InputError(
                f"{path}: {link} is a different video. Rename this one, or delete that one."
            )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    return video.read_video(path)


def link_videos(folder: Path, sources: Sequence[Source], weights: str) -> list[str]:
    """Link `sources` into `folder`, and remove earlier links that are broken or repeat one of them.

    Returns:
        A warning for each other video there that was not labelled by these `weights`.
    """
    for source in sources:
        _link(Path(source.location), folder / source.name)
    current = {folder / source.name for source in sources}
    videos = {path.resolve() for path in current}
    warnings = []
    for path in sorted(set(folder.rglob("*")) - current):
        if path.is_symlink() and is_ours(path) and (not path.exists() or path.resolve() in videos):
            remove(path)
        elif path.suffix.lower() in video.SUFFIXES:
            with suppress(InputError):
                if read_labels(labels_path(path)).labelled_by["weights"] != weights:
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
