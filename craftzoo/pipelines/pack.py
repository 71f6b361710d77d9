"""`pack`: from recordings to shards, in parallel and resumably."""

import os
from pathlib import Path

from craftzoo.corpus.inputs import Inputs, find_sources, input_paths
from craftzoo.corpus.packer import SizeChoice
from craftzoo.corpus.packing import Packed, write_shards
from craftzoo.errors import InputError
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent

__all__ = ["Packed", "pack"]


def pack(
    inputs: Inputs,
    out: str | Path,
    *,
    encoding: str = "exact",
    size: SizeChoice = None,
    cursor: str | Path | None = None,
    camera: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Packed:
    """Add recordings to the shards in `out`, skipping those that are there already.

    If two recordings have the same frames and the same log, only one is packed.

    Args:
        inputs: Recordings, datasets, folders of them, other shards, or `Episode`s.
        out: A folder on this machine.
        encoding: `exact`, or the much smaller `compact`.
        size: The height and width to store, or `native`. By default frames larger than 128x128
            become 128x128, and smaller ones stay as they are.
        cursor: A PNG to draw as the mouse cursor in menus, in place of our own arrow.
        camera: Which video to read, in a dataset that has several for each episode.
        workers: Processes to use. By default, one for each core.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: No recording could be packed.
    """
    given = input_paths(inputs)
    folder, *others = (os.path.realpath(Path(path).expanduser()) for path in (out, *given))
    if folder in others:
        raise InputError(
            f"{without_secrets(str(out))}: this is an input too. Give the shards a folder of their "
            "own."
        )
    sources = find_sources(inputs, cursor, camera)
    return write_shards(
        sources, out, encoding=encoding, size=size, workers=workers, unique=True, progress=progress
    )
