"""Walling oneself in with stones, in a tunnel or in the open.

A move turns the player and also steps, so a gap can only be faced by walking towards it. That is
possible at both ends of a room of two tiles, and on every side of a room of two by two.
"""

from typing import NamedTuple

from craftzoo.worlds.crafter.game import Place, View
from craftzoo.worlds.crafter.routes import GROUND, HERE, MOVES

_WALLS = {"stone", "coal", "iron", "diamond", "tree", "water", "table", "furnace", None}
_ROOMS = [
    *({HERE, way} for way in MOVES),
    *({HERE, (x, 0), (0, y), (x, y)} for x in (-1, 1) for y in (-1, 1)),
]


class _Gap(NamedTuple):
    """An opening in a room's wall, seen from the tile `inside` when facing `way`."""

    inside: Place
    way: Place


def is_sheltered(view: View) -> bool:
    return any(not gaps for _, gaps in _rooms(view))


def wall_in(view: View) -> str | None:
    """The next action to close the room with the fewest gaps. None if the stones are too few."""
    room, gaps = min(_rooms(view), key=lambda option: len(option[1]), default=(set(), []))
    if not 0 < len(gaps) <= view.inventory["stone"]:
        return None
    if _Gap(HERE, view.facing) in gaps:
        return "place_stone"
    inward = [way for way in MOVES if way in room]

    def steps_to_face(way: Place) -> int:
        starts = [(x - dx, y - dy) for (x, y), (dx, dy) in gaps]
        distances = (1 + abs(x - way[0]) + abs(y - way[1]) for x, y in starts)
        return 0 if _Gap(way, way) in gaps else min(distances)

    return MOVES[min(inward, key=steps_to_face)]


def _rooms(view: View) -> list[tuple[set[Place], list[_Gap]]]:
    """The rooms around the player that can be closed from inside, each with its gaps."""
    found = []
    for room in _ROOMS:
        if any(view.tiles.get(place) not in GROUND for place in room):
            continue
        gaps = [
            _Gap((x, y), (dx, dy))
            for x, y in room
            for dx, dy in MOVES
            if (x + dx, y + dy) not in room and view.tiles.get((x + dx, y + dy)) not in _WALLS
        ]
        if all((x - dx, y - dy) in room for (x, y), (dx, dy) in gaps):
            found.append((room, gaps))
    return found
