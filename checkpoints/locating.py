"""From a checkpoint's name to its files, without PyTorch, so that a mistake is refused at once."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.registry import CONFIG, FILES, Entry, entries
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.files import digest, write_json
from craftzoo.suggestions import nearest

_SUFFIXES = (".weights", ".pt", ".pth", ".model", ".safetensors", ".ckpt")
_VERSION = 1  # Raise it when a remembered value changes its form or its meaning.
_DIGESTS_FOLDER = ".digests"


def find_entry(checkpoint: str | Path) -> Entry | None:
    """The registry's entry for a name. A local checkpoint folder of that name comes first."""
    if not isinstance(checkpoint, str) or (entry := entries().get(checkpoint)) is None:
        return None
    return None if Path(checkpoint, CONFIG).exists() else entry


def check_exists(checkpoint: str | Path) -> None:
    """Raise `InputError` unless `checkpoint` is a path, a known name, or reads as a Hub id."""
    path = Path(checkpoint).expanduser()
    if not (path.exists() or find_entry(checkpoint) or _is_hub_id(checkpoint)):
        close = nearest(checkpoint, entries())
        raise InputError(
            f"{path}: no such checkpoint. Check the path, or give a name from `craftzoo list`"
            + (f", such as {close}." if close else ".")
        )


def _is_hub_id(name: str | Path) -> bool:
    """Whether `name` reads as `owner/model`, rather than as a mistyped local path."""
    return (
        isinstance(name, str)
        and re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name) is not None
        and not name.endswith(_SUFFIXES)
        and not Path(name).parent.exists()
    )


def remembered(checkpoint: object, settings: object, compute: Callable[[], Any]) -> Any:
    """The JSON value of `compute`, which is reused while the checkpoint's files are unchanged.

    Hashing large weights takes seconds. `settings` is whatever else the value depends on. Nothing
    is reused for a model in memory, or for one on the Hub.
    """
    from craftzoo.checkpoints.cache import cache_folder

    if not (before := file_states(checkpoint)):
        return compute()
    path = cache_folder() / _DIGESTS_FOLDER / f"{digest(_VERSION, before, settings)}.json"
    with suppress(OSError, *MALFORMED):
        return read_json(path)["value"]
    value = compute()
    if file_states(checkpoint) == before:  # A running fit may have replaced it meanwhile.
        with suppress(OSError):  # A cache that is shared may be read-only.
            write_json(path, {"value": value}, cache=True)
    return value


def remembering(checkpoint: object, *overrides: object) -> Callable[[str, Callable[[], str]], str]:
    """`remembered`, for digests of a model that is about to be loaded from `checkpoint`.

    Nothing is reused if the files change meanwhile, or if any of the `overrides` is given: a class
    or a `.model` file of the user's changes the model, and the checkpoint's files do not show it.
    """
    before = file_states(checkpoint)

    def recall(name: str, compute: Callable[[], str]) -> str:
        is_plain = not any(overrides) and file_states(checkpoint) == before
        return str(remembered(is_plain and checkpoint, name, compute))

    return recall


def file_states(checkpoint: object) -> list[object]:
    """What changes when any file of the checkpoint does, even if its size and date are kept."""
    from craftzoo.checkpoints.cache import folder_of

    if not (checkpoint and isinstance(checkpoint, str | Path)):
        return []
    entry = find_entry(checkpoint)
    path = folder_of(entry) if entry else Path(checkpoint).expanduser()
    path = path.parent if path.name in FILES else path  # Either file stands for its folder.
    if not path.exists() or (entry and entry.companions):
        return []
    # OpenAI's weights take their sizes from a .model file in their folder.
    files = [*path.iterdir()] if path.is_dir() else [path, *path.parent.glob("*.model")]
    found = [(file.resolve(), file.stat()) for file in sorted(files) if file.is_file()]
    return [(str(file), s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in found]
