"""MineCLIP's embeddings of a corpus, as `craftzoo embed` stores them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import digest, write_json, write_npy

__all__ = ["Embeddings"]

FORMAT = 1
INDEX_NAME = "embeddings.json"
_KIND = "craftzoo-embeddings"
_AGAIN = "Run `craftzoo embed` on those shards, with this as its output folder."


class Embeddings:
    """A folder with the embedding of the clip that ends at each frame, and of each caption.

    Attributes:
        width: The length of an embedding, G.
        clip_length: The frames that one covers.
        mineclip: The `fingerprint` of the model that made them.
        captions: The texts of each event. The empty string stands for no event.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        path = self.folder / INDEX_NAME
        if not path.is_file():
            raise InputError(
                f"{self.folder}: no {INDEX_NAME} here. Give the output folder of `craftzoo embed`, "
                "and if that command was stopped, run it again."
            )
        with expecting(path, "an index of embeddings", _AGAIN):
            index = read_json(path)
            check_format(index, FORMAT, path, kind=_KIND)
            self.width, self.clip_length = int(index["width"]), int(index["clip_length"])
            self.mineclip: str = re.findall(r"^[0-9a-f]{32}$", index["mineclip"])[0]
            self.captions = {event: list(texts) for event, texts in index["captions"].items()}
            self._recordings = {
                name: (str(row["digest"]), int(row["steps"]))
                for name, row in index["recordings"].items()
            }

    def mark(self, model: Any, stage: str) -> None:
        """Before a fit, record in the model's settings which MineCLIP made these embeddings."""
        if stage == "fit" and "embedded_by" in getattr(model, "hparams", ()):
            model.hparams["embedded_by"] = self.mineclip

    def check(self, shards: Shards) -> None:
        """Raise `InputError` unless each recording with actions was embedded as it is now."""
        for name, entry in shards.entries.items():
            kept = self._recordings.get(name)
            if entry.action_space and kept != (entry.digest, entry.steps):
                cause = "is missing" if kept is None else "was another recording"
                raise InputError(f"{self.folder}: {name} of {shards.root} {cause} here. {_AGAIN}")

    def video(self, name: str, steps: ArrayLike) -> NDArray[np.float32]:
        """The embeddings of the clips that end at `steps` of a recording, `(len(steps), G)`.

        A clip that would start before the recording repeats its first frame.
        """
        if name not in self._recordings:
            raise InputError(f"{self.folder}: no recording named {name!r} was embedded.")
        stamp, length = self._recordings[name]
        rows = self._open(array_path(self.folder, self.mineclip, stamp), length)
        return np.array(rows[np.asarray(steps, np.int64)], np.float32)

    def text(self) -> dict[str, NDArray[np.float32]]:
        """The embedding of each caption, `(G,)`."""
        texts = distinct_texts(self.captions)
        rows = self._open(array_path(self.folder, self.mineclip, texts), len(texts))
        return dict(zip(texts, np.array(rows, np.float32), strict=True))

    def _open(self, path: Path, rows: int) -> NDArray[np.float16]:
        if (array := open_array(path, (rows, self.width))) is None:
            raise InputError(f"{path} is missing or damaged. Run `craftzoo embed` again.")
        return array


def distinct_texts(captions: Mapping[str, Sequence[str]]) -> list[str]:
    return sorted({text for texts in captions.values() for text in texts})


def array_path(folder: Path, mineclip: str, content: object) -> Path:
    """An array's file. Its path changes whenever the weights or the embedded content do."""
    return folder / mineclip / f"{digest(content)}.npy"


def open_array(path: Path, shape: tuple[int, int]) -> NDArray[np.float16] | None:
    """The array in `path`, mapped into memory, if it is whole and has that shape."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError):
        return None
    return array if array.shape == shape and array.dtype == np.float16 else None


def write_array(path: Path, rows: NDArray[np.float32]) -> None:
    write_npy(path, rows.astype(np.float16))


def write_index(
    folder: Path,
    shards: Shards,
    names: Sequence[str],
    captions: Mapping[str, Sequence[str]],
    **model: object,
) -> None:
    entries = (shards.entries[name] for name in names)
    recordings = {entry.name: {"digest": entry.digest, "steps": entry.steps} for entry in entries}
    index = {"kind": _KIND, "format": FORMAT, **model, "captions": captions}
    write_json(folder / INDEX_NAME, index | {"recordings": recordings})
