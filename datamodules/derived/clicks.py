"""What each click of a crafting demonstration does, read from its actions and its instruction.

The reading assumes that the drags are done in order and without mistakes, and that an item is
dropped with the right button. Between two drops there are then at most two other clicks: one that
puts the rest of a stack back, and one that takes the next item.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import MINECRAFT
from craftzoo.recordings.episode import Episode
from craftzoo.worlds.crafting.instructions import Instruction, parse
from craftzoo.worlds.crafting.items import RESULT

Role = Literal["take", "drop", "put_back"]
_BEFORE_A_DROP: dict[int, tuple[Role, ...]] = {0: (), 1: ("take",), 2: ("put_back", "take")}


class Click(NamedTuple):
    """One press of a mouse button.

    Attributes:
        step: When the button goes down.
        seen: The first frame that shows its effect.
        drag: The drag whose item it takes, drops or puts back.
    """

    step: int
    seen: int
    role: Role
    drag: int


class Attempt(NamedTuple):
    """The steps of one instruction. Steps in `clicks` and `path` count from `first`.

    Attributes:
        path: `(T, 2)`, the sum of the mouse's moves before each step: right and down, in degrees.
    """

    first: int
    drags: Instruction
    clicks: list[Click]
    path: NDArray[np.float64]

    @property
    def drops(self) -> list[Click]:
        return [click for click in self.clicks if click.role == "drop"]

    def from_drop(self, click: Click) -> NDArray[np.float64]:
        """Where `click` is, in degrees from the drop of its drag."""
        offset: NDArray[np.float64] = self.path[click.step] - self.path[self.drops[click.drag].step]
        return offset


def attempts(episode: Episode) -> Iterator[Attempt]:
    """Each instruction of `episode` whose clicks fit the reading. The others are left out."""
    keys = MINECRAFT.decode(episode.actions)
    moves = (keys["camera"] if episode.camera is None else episode.camera)[:, ::-1]
    for first, last, text in episode.instructions:
        steps, drags = slice(first, last + 1), parse(text)
        if clicks := read_clicks(keys["attack"][steps] > 0, keys["use"][steps] > 0, drags):
            yield Attempt(first, drags, clicks, moves[steps].cumsum(axis=0) - moves[steps])


def read_clicks(
    left: NDArray[np.bool_], right: NDArray[np.bool_], drags: Instruction
) -> list[Click]:
    """The clicks, given when each button is down. Empty if they cannot have done the `drags`."""
    edges = np.diff(left | right, prepend=False, append=False).nonzero()[0]
    presses, releases = edges[::2].tolist(), edges[1::2].tolist()
    # The first click takes, whatever its button. The product is dropped whole, by the last click.
    drops = [number for number, step in enumerate(presses) if number and right[step]]
    drops += [len(presses) - 1] if drags[-1].item == RESULT else []
    if len(set(drops)) != len(drags) or drops[0] != 1:
        return []
    roles: list[tuple[Role, int]] = []
    for drag, number in enumerate(drops):
        before = _BEFORE_A_DROP.get(number - len(roles))
        if before is None or (not before and drags[drag].item != drags[drag - 1].item):
            return []
        roles += [(role, drag - (role == "put_back")) for role in (*before, "drop")]
    if len(presses) > len(roles) + 1:
        return []
    roles.append(("put_back", len(drags) - 1))
    # With an empty hand a click acts on the press, and with a stack on the release.
    return [
        Click(press, (press if role == "take" else release) + 1, role, drag)
        for press, release, (role, drag) in zip(presses, releases, roles, strict=False)
    ]
