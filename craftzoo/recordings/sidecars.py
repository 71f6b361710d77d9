"""Finding the files that belong to a video by their names."""

import os
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize


def find_beside(video: Path, suffixes: Sequence[str], folder: Path | None = None) -> Path | None:
    """The file with the video's stem and the first of `suffixes`, beside it or in `folder`.

    Cameras write suffixes in capitals, and macOS spells an accent as a character of its own.
    """
    stems = (video.stem, normalize("NFC", video.stem), normalize("NFD", video.stem))
    endings = [ending for suffix in suffixes for ending in (suffix, suffix.upper())]
    names = dict.fromkeys(stem + ending for ending in endings for stem in stems)
    start = f"{folder or video.parent}{os.sep}"  # Making a `Path` for each name is slow.
    return next(map(Path, filter(os.path.isfile, (start + name for name in names))), None)
