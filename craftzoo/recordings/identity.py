"""Telling a recording from another of its name, also after it was resized or compressed."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from math import gcd, prod, sqrt
from typing import Any

import numpy as np

from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.resize import Image, Size

_VPT_SIZE = (128, 128)
_FRAMES, _GRID = 6, 4
_SHAPE = (_FRAMES, _GRID * _GRID, 4)
_ROUNDING = 5  # levels by which colour conversion and compression may shift a cell's mean
_RESAMPLING = 6  # standard errors by which resizing to one size in two ways may shift it
_CURSOR_CELLS = 4  # A cursor can touch this many, and which one is drawn is a setting.


@dataclass(frozen=True)
class Identity:
    """A few hundred bytes that describe a recording's content. All but `frames` may be unknown.

    Attributes:
        frames: Its length.
        idle_end: How many steps at its end have no input.
        space: A digest of its action space, if a log gives its actions.
        actions: A digest of those actions.
        size: That of its frames, once `pack` has stored them.
        resized: Whether that is not their original size.
        menus: Which of the thumbnails show a menu, and so perhaps a cursor.
        thumbnails: For six evenly spaced frames and each cell of a 4x4 grid, the mean red, green
            and blue, and the standard deviation of its pixels.
        state: For a recording without a video, a digest of its state.
    """

    frames: int
    idle_end: int | None = None
    space: str | None = None
    actions: str | None = None
    size: Size = (1, 1)
    resized: bool = False
    menus: tuple[int, ...] = ()
    thumbnails: bytes = b""
    state: str | None = None

    @property
    def is_complete(self) -> bool:
        """Whether it describes the content, and not only the length and the actions."""
        return bool(self.thumbnails or self.state)

    def difference(self, found: "Identity") -> str | None:
        """What `found` has if it is another recording, such as "other pictures"."""
        if not self._is_as_long_as(found):
            return f"{found.frames:,} frames, not {self.frames:,}"
        if self.thumbnails and found.thumbnails and not self._looks_like(found):
            return "other pictures"
        if self.state and found.state and self.state != found.state:
            return "another state"
        if self.space and self.space == found.space and self.actions != found.actions:
            return "other actions"
        return None

    def _is_as_long_as(self, found: "Identity") -> bool:
        """If incomplete, `frames` is where a table ends. `sbd-upstream` omits an idle end."""
        spare = found.frames - self.frames
        if self.is_complete or spare <= 0:
            return spare == 0
        return self.idle_end is None if found.idle_end is None else spare == found.idle_end

    def _looks_like(self, other: "Identity") -> bool:
        """Resizing skips pixels, so it shifts a cell's mean by more where the cell has detail."""
        if self.size != other.size and min(*self.size, *other.size) < 2 * _GRID:
            return True  # The cells are too small to say anything.
        ours, theirs = (
            np.frombuffer(one.thumbnails, np.uint8).reshape(_SHAPE).astype(np.int64)
            for one in (self, other)
        )
        side = sqrt(prod(map(min, self.size, other.size))) / _GRID  # of a cell, in pixels
        share = (_RESAMPLING if self.resized or other.resized else 1) / side
        share = share if self.size == other.size else max(share, 1)
        allowed = _ROUNDING + share * np.maximum(ours, theirs)[..., 3:]
        unlike = (np.abs(ours - theirs)[..., :3] > allowed).any(axis=2).sum(axis=1)
        with_menu = np.isin(range(_FRAMES), self.menus + other.menus)
        return bool(np.all(unlike <= _CURSOR_CELLS * with_menu))

    def to_json(self) -> dict[str, Any]:
        row = vars(self) | {"thumbnails": b64encode(self.thumbnails).decode()}
        return {name: value for name, value in row.items() if name != "state" or value}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Identity":
        height, width = map(int, row["size"])
        thumbnails, menus = b64decode(row["thumbnails"]), tuple(map(int, row["menus"]))
        if len(thumbnails) not in (0, prod(_SHAPE)) or min(height, width) < 1:
            raise ValueError("the identity of its recording is damaged")
        known = (int(row["frames"]), row["idle_end"], row["space"], row["actions"])
        return cls(
            *known, (height, width), bool(row["resized"]), menus, thumbnails, row.get("state")
        )


def identify(episode: Episode) -> Identity:
    """It decodes six frames. Shards packed with the default settings give the very same result."""
    idle_end = space = actions = None
    if episode.idle is not None:
        idle_end = int(np.append(episode.idle[::-1], False).argmin())
    if episode.action_space and not episode.labelled_by:
        space = digest(episode.action_space.name, dict(episode.action_space.heads))
        actions = digest({head: indices.tolist() for head, indices in episode.actions.items()})
    if not episode.has_frames:
        state = digest(b"" if episode.state is None else episode.state.tobytes())
        return Identity(len(episode), idle_end, space, actions, state=state)
    steps = [(2 * n + 1) * len(episode) // (2 * _FRAMES) for n in range(_FRAMES)]
    stored = episode.frames.size
    original = getattr(episode.frames, "original_size", stored)
    size = default_size(stored) if stored == original else stored
    thumbnails = b"".join(map(_thumbnail, episode.frames.stack(steps, default_size(stored))))
    menus = () if episode.gui is None else tuple(np.flatnonzero(episode.gui[steps]).tolist())
    return Identity(
        len(episode), idle_end, space, actions, size, size != original, menus, thumbnails
    )


def default_size(native: Size) -> Size:
    """The size at which `pack` stores frames unless it is told another."""
    return _VPT_SIZE if max(native) > max(_VPT_SIZE) else native


def _thumbnail(frame: Image) -> bytes:
    """Where the grid does not divide a side, pixels are repeated, so that all cells are equal."""
    for axis in (0, 1):
        frame = frame.repeat(_GRID // gcd(_GRID, frame.shape[axis]), axis)
    rows = frame.reshape(_GRID, len(frame) // _GRID, _GRID, -1, 3)
    cells = rows.transpose(0, 2, 4, 1, 3).reshape(_GRID * _GRID, 3, -1)
    values = np.column_stack([cells.mean(axis=2), cells.std(axis=2).max(axis=1)])
    return bytes(np.rint(values).astype(np.uint8).tobytes())
