"""What the readers of datasets share: an episode's place in its dataset, and their messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError, full_disk
from craftzoo.io.files import stamp
from craftzoo.recordings.episode import Source

VERSION = 1  # Raise it when a dataset can give other episodes than before.


@dataclass(frozen=True)
class DatasetSource(Source):
    """One episode of the dataset at `location`.

    Jobs take the heaviest recordings first. So episodes that share files all have the same
    `weight`, which keeps them in the order of those files.

    Attributes:
        index: The dataset's own number for the episode, if it numbers them.
        offset: The row of its first step, if the dataset numbers the steps of all its episodes.
    """

    index: int | None = None
    offset: int | None = None


def episode_name(index: int) -> str:
    return f"episode_{index:06d}"


def require(module: str, extra: str, dataset: object) -> Any:
    """Import an optional package, or name the extra that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{dataset}: reading it needs {module}, which cannot be imported ({error}). Install it "
            f"with `pip install 'craftzoo[{extra}]'`."
        ) from error


@contextmanager
def reading(where: object) -> Iterator[None]:
    """Blame `where` for any error. The formats' libraries raise all kinds for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if full_disk(error):
            raise
        if isinstance(error, FileNotFoundError):
            cause = "it is missing"
        elif isinstance(error, KeyError):
            cause = f"it lacks an entry ({error!s:.200})"
        else:
            cause = f"it cannot be read ({str(error).strip() or type(error).__name__:.300})"
        raise InputError(f"{where}: {cause}. Check it, or copy the dataset again.") from error


def stamp_or_none(path: Path) -> str | None:
    """None for a file that is missing. That is reported when its episode is opened."""
    try:
        return stamp(path)
    except OSError:
        return None
