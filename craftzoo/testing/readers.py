"""The contract of a `RecordingReader`."""

import os
import pickle
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from craftzoo.errors import InputError
from craftzoo.recordings.checks import check_episode
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.readers import RecordingReader


def check_reader(reader: RecordingReader, path: str | Path) -> None:
    """Check that `reader` keeps its contract on `path`, a small and intact example of its format.

    Raises:
        AssertionError: It does not. The message says how.
    """
    path = os.fspath(path)
    if not reader.recognises(path):
        raise AssertionError(f"The reader does not recognise {path}.")
    with TemporaryDirectory() as folder:
        (note := Path(folder, "notes.unknown")).write_text("not a recording")
        for other in (folder, str(note), f"{folder}/missing"):
            if reader.recognises(other):
                raise AssertionError(f"The reader recognises {other}, which is not in its format.")

    sources = list(reader.sources(path))
    stamps = {source.name: source.stamp for source in sources}
    if not sources or len(stamps) < len(sources):
        raise AssertionError("`sources` must list recordings, each under a name of its own.")
    if stamps != {source.name: source.stamp for source in reader.sources(path)}:
        raise AssertionError("Names and stamps must stay the same while the recordings do.")
    for source in sources:
        name = PurePosixPath(source.name)
        if not name.parts or name.is_absolute() or ".." in name.parts:
            raise AssertionError(f"The name {source.name!r} must be a relative path without `..`.")
        try:
            copy = pickle.loads(pickle.dumps(source))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise AssertionError(
                f"{name}: a source is pickled for worker processes, and this one cannot be "
                f"({error}). Make its `open` with `functools.partial`, not with a lambda."
            ) from error
        _check_episode(source.open(), copy.open())


def _check_episode(episode: Episode, again: Episode) -> None:
    """`again` is the same recording, opened a second time."""
    try:
        check_episode(episode)
    except InputError as error:
        raise AssertionError(str(error)) from error
    if not episode.has_frames:
        return
    frames, shape = list(episode.frames), (*episode.frames.size, 3)
    if len(frames) != len(episode) or any(f.dtype != np.uint8 or f.shape != shape for f in frames):
        raise AssertionError(f"{episode.name}: it must give {len(episode)} uint8 frames {shape}.")
    for step in (len(frames) - 1, len(frames) // 2, 0):
        if not np.array_equal(again.frames[step], frames[step]):
            raise AssertionError(
                f"{episode.name}: frame {step} read alone differs from that frame read in order."
            )
    if episode.frames.fingerprint != again.frames.fingerprint:
        raise AssertionError(f"{episode.name}: its frames must keep their `fingerprint`.")
