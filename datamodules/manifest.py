"""`manifest.json`: a line for each recording, with what is needed to plan an epoch and find it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo import limits
from craftzoo.actions.custom import CustomSpace
from craftzoo.datamodules.store import Store, is_url
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, parse_json
from craftzoo.io.files import write_text
from craftzoo.recordings.frames import NO_SIZE
from craftzoo.recordings.resize import Size

FORMAT = 3
"""Format 2 adds `games`, and 3 adds `states`, continuous heads and recordings without frames.

A manifest that has none of these keeps its earlier format, because fits depend on its bytes.
"""

MANIFEST_NAME = "manifest.json"
SHARD_FOLDER = "shards"
_KIND = "craftzoo-shards"
_SHARD = re.compile(r"([\w-]+/)*[\w-]+\.tar", re.ASCII)  # no `..`, no root, no protocol
_TAR_END = 2**14  # bytes of padding after a tar's last member, at most


@dataclass(frozen=True, slots=True)
class Entry:
    """One recording in the manifest.

    Attributes:
        name: The source recording's name.
        steps: Its length.
        action_space: The name of its action space, or None if it has no actions.
        encoding: A key of `ENCODINGS`.
        size: The height and width of its frames as stored, or zeros if it has none.
        original_size: The same, before packing.
        shard: Its tar file, relative to the manifest.
        bytes: That file's size.
        index: The offset and length of its index in that file.
        digest: Of the index, which in turn has a checksum for each block of frames.
        game: Its action space, if that is not built in.
        state: The names of the columns of its state.
    """

    name: str
    steps: int
    action_space: str | None
    encoding: str
    size: Size
    original_size: Size
    shard: str
    bytes: int
    index: tuple[int, int]
    digest: str
    game: CustomSpace | None = None
    state: tuple[str, ...] = ()

    @property
    def has_frames(self) -> bool:
        return self.size != NO_SIZE

    def to_json(self, games: list[Any], states: list[Any]) -> dict[str, Any]:
        """The entry as a row. `game` and `state` become places in lists, which gain them if new."""
        row = {name: getattr(self, name) for name in _FIELDS}
        if self.game is not None:
            row["game"] = _place(self.game.definition, games)
        if self.state:
            row["state"] = _place(self.state, states)
        return row

    @classmethod
    def from_json(
        cls,
        row: Mapping[str, Any],
        games: Sequence[CustomSpace],
        states: Sequence[tuple[str, ...]] = (),
    ) -> "Entry":
        values = {name: row[name] for name in _FIELDS}
        for name in ("size", "original_size", "index"):
            first, second = values[name]
            values[name] = first, second
        values["game"] = games[row["game"]] if "game" in row else None
        entry = cls(**values, state=states[row["state"]] if "state" in row else ())
        entry._check()
        return entry

    def _check(self) -> None:
        """Refuse impossible values, and sizes that would take more memory than a real shard."""
        sides = (*self.size, *self.original_size)
        counts = (self.steps, self.bytes, *self.index, *(() if sides == 2 * NO_SIZE else sides))
        space = "" if self.action_space is None else self.action_space
        texts = (self.name, self.encoding, self.digest, space)
        if (
            set(map(type, counts)) != {int}
            or set(map(type, texts)) != {str}
            or not 1 <= min(counts) <= max(counts) < 2**63
            or (self.game and self.game.name != self.action_space)
        ):
            raise ValueError(f"the entry for {self.name!r} has an impossible value")
        if not _SHARD.fullmatch(self.shard):
            raise ValueError(f"{self.shard!r} is not a .tar file inside this folder")
        for what, value, limit in (
            ("the number of steps", self.steps, limits.FRAMES),
            ("the number of pixels in a frame", self.size[0] * self.size[1], limits.FRAME_PIXELS),
            ("the size of the index", self.index[1], limits.JSON_BYTES),
        ):
            limits.check_limit(what, value, limit, self.name)
        if self.steps > self.bytes or not 0 <= self.bytes - sum(self.index) <= _TAR_END:
            raise ValueError(f"the entry for {self.name!r} does not fit its shard's size")


_FIELDS = tuple(name for name in Entry.__dataclass_fields__ if name not in ("game", "state"))


def _place(item: object, items: list[Any]) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def holds_shards(root: str | Path) -> bool:
    """Whether `root` is meant as shards, even if they are incomplete. Any URL is."""
    if is_url(root):
        return True
    folder = Path(root).expanduser()
    with suppress(OSError), (folder / MANIFEST_NAME).open("rb") as manifest:
        if _KIND.encode() in manifest.read(2**12):
            return True
    return any((folder / SHARD_FOLDER).glob("*.tar"))


def write_manifest(folder: Path, entries: Iterable[Entry]) -> None:
    games, states = list[Any](), list[Any]()
    ordered = sorted(entries, key=lambda entry: entry.name)
    rows = ",\n".join(json.dumps(entry.to_json(games, states)) for entry in ordered)
    version = f'2, "games": {json.dumps(games)}' if games else "1"
    if any(e.state or not e.has_frames or (e.game and e.game.numbers) for e in ordered):
        version = f'{FORMAT}, "games": {json.dumps(games)}, "states": {json.dumps(states)}'
    text = f'{{"kind": "{_KIND}", "format": {version}, "recordings": [\n{rows}\n]}}\n'
    write_text(folder / MANIFEST_NAME, text)


def read_manifest(store: Store) -> dict[str, Entry]:
    """The entries by name, in name order."""
    location = store.location(MANIFEST_NAME)
    try:
        text = store.read(MANIFEST_NAME, 0, limits.JSON_BYTES + 1)
    except FileNotFoundError:
        raise InputError(
            f"{store.root}: no {MANIFEST_NAME} here, so these are not finished shards. Give the "
            "output folder of `craftzoo pack` or `craftzoo record`, and if that command was "
            "stopped, run it again."
        ) from None
    remedy = "Copy it again, or move it away and pack again."
    with expecting(location, "a manifest of shards", remedy):
        manifest = parse_json(text)
        check_format(manifest, FORMAT, location, kind=_KIND)
        try:
            games = list(map(CustomSpace.parse, manifest.get("games", ())))
            states = [tuple(map(str, names)) for names in manifest.get("states", ())]
            entries = [Entry.from_json(row, games, states) for row in manifest["recordings"]]
        except InputError as error:
            raise InputError(f"{location}: {error}") from error
        by_name = {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
        if len(by_name) < len(entries):
            raise ValueError("it lists a recording twice")
        return by_name
