"""Finding a LeRobot dataset by its id, such as `lerobot/pusht`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from craftzoo.errors import InputError, full_disk
from craftzoo.io.downloads.connection import is_offline
from craftzoo.recordings import video
from craftzoo.recordings.game.settings import TABLE_SUFFIXES

_FILES = (*video.SUFFIXES, *TABLE_SUFFIXES, ".npz", ".tar", ".zarr", ".zip", ".hdf5", ".h5")


def is_hub_id(name: str) -> bool:
    """Whether `name` reads as `owner/dataset`, rather than as a mistyped local path."""
    return (
        re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name, re.ASCII) is not None
        and not name.lower().endswith(_FILES)
        and not os.path.lexists(name.partition("/")[0])
    )


def recorded_here(hub_id: str) -> Path:
    """Where LeRobot itself keeps a dataset that it has recorded or downloaded."""
    from huggingface_hub.constants import HF_HOME

    return Path(os.environ.get("HF_LEROBOT_HOME") or Path(HF_HOME, "lerobot"), hub_id).expanduser()


def download(hub_id: str, patterns: Sequence[str]) -> Path:
    """The folder in the Hub's cache that has the dataset's files which match `patterns`."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            hub_id, repo_type="dataset", allow_patterns=[*patterns], local_files_only=is_offline()
        )
    except Exception as error:  # The Hub client raises its HTTP library's errors too.
        if full_disk(error):
            raise
        raise InputError(
            f"{hub_id}: No such file or folder, and the Hugging Face Hub did not serve a dataset "
            f"of that name ({type(error).__name__}). Check the name and the connection."
        ) from error
    return Path(folder)
