"""Other people's WebDataset shards: tar files in which each sample is one episode."""

import os
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NoReturn

import numpy as np

from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp
from craftzoo.recordings.datasets.cameras import choose_camera
from craftzoo.recordings.datasets.layout import Choices, Columns, Layout, usual
from craftzoo.recordings.datasets.samples import (
    Sample,
    cameras,
    is_episode,
    is_video,
    members,
    read_content,
)
from craftzoo.recordings.datasets.sources import VERSION, DatasetSource, reading
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames, PickedFrames
from craftzoo.recordings.readers import ReadOptions, RecordingReader
from craftzoo.recordings.video import VideoFrames
from craftzoo.recordings.video.members import Member

_COMPRESSED = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_OUR_OWN = re.compile(r".*-[0-9a-f]{12}\.tar")
_LOOKED_AT = 64  # members, to tell a shard from any other archive


class WebDatasetReader(RecordingReader):
    """A tar file whose samples each have a video. The tars of a folder share an action space."""

    def __init__(self, options: ReadOptions | None = None) -> None:
        super().__init__(options)
        self._surveys: dict[Path, _Survey] = {}

    def recognises(self, path: str) -> bool:
        return _is_tar(path) and self.why_not(Path(path)) is None

    def why_not(self, path: Path) -> str | None:
        """A file that cannot be looked into is recognised, so that the cause is reported."""
        if not _is_tar(str(path)):
            return None
        is_ours = path.parent.name == "shards" and _OUR_OWN.fullmatch(path.name)
        ours = f"it is one of craftzoo's shards. Give their folder, {path.parent.parent}."
        try:
            with reading(path), tarfile.open(path) as file:
                names = [PurePosixPath(info.name) for info in islice(file, _LOOKED_AT)]
        except InputError:
            return ours if is_ours else None
        keys = [(name.parent, *name.name.lower().partition(".")[::2]) for name in names]
        filmed = {key[:2] for key in keys if key[1] and is_video(key[2])}
        if any(key[:2] in filmed and not is_video(key[2]) for key in keys):
            return None
        return ours if is_ours else "it has no samples like 0.mp4 with 0.actions.npy. Unpack it."

    def sources(self, path: str) -> list[DatasetSource]:
        tar = Path(os.path.abspath(path))  # noqa: PTH100
        if tar.name.lower().endswith(_COMPRESSED):
            raise InputError(
                f"{tar}: a video cannot be read from the middle of a compressed file. Decompress "
                "it to a plain .tar."
            )
        samples, damage = _samples(tar)
        survey = self._surveys.get(tar.parent)
        if survey is None or survey.stamps.get(tar) != stamp(tar):
            beside = [one for one in tar.parent.glob("[!.]*.tar") if self.recognises(str(one))]
            survey = self._surveys[tar.parent] = _Survey(sorted({tar, *beside}))
        layout, filmed = survey.layout(tar)
        camera = choose_camera(filmed, self.options.camera, tar) if samples else None
        key = digest(VERSION, str(tar), stamp(tar), layout.key, camera)
        sources = [
            DatasetSource(
                name,
                str(tar),
                digest(key, name),
                sum(member.size for member in sample.values()),
                partial(_episode, name, f"{tar}, sample {name}", sample, layout, camera),
            )
            for name, sample in samples.items()
        ]
        if damage:
            sources.append(DatasetSource(tar.name, str(tar), "", 0, partial(_fail, damage)))
        return sources


def _is_tar(path: str) -> bool:
    return path.lower().endswith((".tar", *_COMPRESSED)) and os.path.isfile(path)  # noqa: PTH113


def _samples(tar: Path) -> tuple[dict[str, Sample], str | None]:
    """The samples by name, and what is wrong if the file breaks off after them."""
    samples: dict[str, dict[str, Member]] = defaultdict(dict)
    damage = None
    try:
        with reading(tar):
            for key, extension, member in members(tar):
                name = "/".join(part for part in key.split("/") if part not in ("", ".", ".."))
                if samples[name].setdefault(extension, member) is not member:
                    raise tarfile.ReadError(f"it holds {member.name} twice")
    except InputError as error:
        damage = str(error)
    return {name: sample for name, sample in samples.items() if is_episode(sample)}, damage


def _fail(message: str) -> NoReturn:
    raise InputError(message)


class _Survey:
    """One pass over the tars of a folder, for their usual columns and the range of their actions.

    Tars whose names differ only in their numbers are one series, and must have the same columns.
    """

    def __init__(self, tars: list[Path]) -> None:
        self.stamps = {tar: stamp(tar) for tar in tars}
        self._choices: dict[frozenset[str], Choices] = defaultdict(Choices)
        series = defaultdict(list)
        for tar in tars:
            series[_series(tar)].append(tar)
        self._usual = {name: usual(self._columns(group)) for name, group in series.items()}

    def _columns(self, tars: list[Path]) -> Iterator[Columns]:
        """Each key starts with its role and a place, which keeps the columns in their order."""
        for sample in (sample for tar in tars for sample in _samples(tar)[0].values()):
            with suppress(InputError):  # It fails when it is opened.
                content = read_content(sample, "")
                choices = self._choices[_heads(content.columns(content.actions))]
                for key, array in content.actions.items():
                    choices.add(content.names[key], array)
                roles = {"action": content.actions, "state": content.state}
                yield {f"camera/0/{camera}": () for camera in cameras(sample)} | {
                    f"{role}/{place:06d}/{key}": content.names[key]
                    for role, arrays in roles.items()
                    for place, key in enumerate(arrays)
                }

    def layout(self, tar: Path) -> tuple[Layout, list[str]]:
        """That of the tar's series, and its cameras."""
        parts: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for label, names in self._usual[_series(tar)].items():
            role, _, key = label.split("/", 2)
            parts[role][key] = names
        choices = self._choices[_heads(parts["action"])].counts
        return Layout(parts["action"], parts["state"], choices, None), [*parts["camera"]]


def _series(tar: Path) -> str:
    return re.sub(r"\d+", "", tar.name)


def _heads(actions: Columns) -> frozenset[str]:
    return frozenset(name for names in actions.values() for name in names)


def _episode(name: str, where: str, sample: Sample, layout: Layout, camera: str | None) -> Episode:
    content, videos = read_content(sample, where), cameras(sample)
    for key in sorted(content.actions.keys() - layout.actions.keys())[:1]:
        raise InputError(
            f"{where}: it has the actions {key}, which the other samples lack. Fix it or leave it "
            "out."
        )
    if camera and camera not in videos:
        raise InputError(f"{where}: its video ({camera}) is missing. Add it, or leave this out.")
    timed = videos.get(camera or "") or (None if content.fps else next(iter(videos.values()), None))
    video = VideoFrames(timed) if timed else None
    frames: Frames | None = video if camera else None
    steps = len(next(iter((content.actions | content.state).values()), ()))
    state = content.state
    if steps and content.actions:  # Many keep the observation that follows the last action.
        state = {k: v[:steps] if len(v) == steps + 1 else v for k, v in state.items()}
        if frames and len(frames) == steps + 1:
            frames = PickedFrames(frames, np.arange(steps))
    if frames and content.fps:  # The sample's own rate overrules that of its video.
        frames = PickedFrames(frames, np.arange(len(frames)))
        frames.timestamps = None
    layout = replace(layout, fps=content.fps or (video.fps if video else None))
    return layout.episode(
        name, where, state, content.actions, frames, content.rewards, content.task
    )
