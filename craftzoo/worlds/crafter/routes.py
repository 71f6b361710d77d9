"""Finding the way across the screen. Places are `(x, y)` from the player."""

from collections.abc import Callable, Collection, Mapping
from heapq import heappop, heappush

from crafter import constants

from craftzoo.worlds.crafter.game import Place, View

MOVES = {(-1, 0): "move_left", (1, 0): "move_right", (0, -1): "move_up", (0, 1): "move_down"}
GROUND = frozenset(constants.walkable)
HERE = (0, 0)
# Digging takes two steps more than walking. It costs more, so that short detours are preferred.
_DIGGING_COSTS = {"stone": 4, "tree": 8, "coal": 8, "iron": 8}

Arrived = Callable[[Place, Place], bool]
"""Whether standing on the first place and facing the second will do."""


def can_collect(material: str, inventory: Mapping[str, int]) -> bool:
    return all(inventory[tool] for tool in constants.collect[material]["require"])


def first_action(view: View, arrived: Arrived, action: str, *, dig: bool = True) -> str | None:
    """The first step of the cheapest way to arrive, or `action` once there. None if no way shows.

    A move turns the player and also steps if it can, so the search is over places and facings.
    Ties go the same way every time: the choice depends on the screen alone.
    """
    costs = dict.fromkeys(GROUND, 1)
    if dig:
        costs |= {m: cost for m, cost in _DIGGING_COSTS.items() if can_collect(m, view.inventory)}
    queue = [(0, "", HERE, view.facing)]
    left = set()
    while queue:
        cost, first, place, faced = heappop(queue)
        if arrived(place, faced):
            return first or action
        if place in left:
            continue
        left.add(place)
        for (dx, dy), move in MOVES.items():
            ahead = (place[0] + dx, place[1] + dy)
            tile = view.tiles.get(ahead)
            if tile is None or tile == "lava":  # Turning towards lava is walking into it.
                continue
            if tile not in GROUND:
                heappush(queue, (cost + 1, first or move, place, ahead))
            if tile in costs:
                opening = "do" if tile not in GROUND and ahead == view.facing else move
                beyond = (ahead[0] + dx, ahead[1] + dy)
                heappush(queue, (cost + costs[tile], first or opening, ahead, beyond))
    return None


def walkable_places(view: View) -> list[Place]:
    """The places on screen that can be reached without digging, nearest first."""
    places = [HERE]
    for x, y in places:
        for dx, dy in MOVES:
            ahead = (x + dx, y + dy)
            if view.tiles.get(ahead) in GROUND and ahead not in places:
                places.append(ahead)
    return places


def places_of(view: View, names: Collection[str]) -> set[Place]:
    return {place for place, tile in view.tiles.items() if tile in names}


def around(places: Collection[Place]) -> set[Place]:
    """Everywhere that a station at one of `places` can be used from."""
    return {(x + dx, y + dy) for x, y in places for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
