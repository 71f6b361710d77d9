"""The next action of each skill, chosen from the screen alone.

Nothing is remembered from one step to the next: a search goes on in the direction that the player
faces. So these actions can label any frame, whoever played up to it, and a policy without memory
can learn them.
"""

import numpy as np

from craftzoo.worlds.crafter.game import Place, View
from craftzoo.worlds.crafter.routes import GROUND, MOVES, can_collect, places_of
from craftzoo.worlds.crafter.shelter import is_sheltered, wall_in
from craftzoo.worlds.crafter.skills import SKILLS

SHELTER, SLEEP, EXPLORE = "shelter", "wake_up", "explore"
_ROCK, _MEADOW = ("stone", "coal", "iron", "diamond"), ("grass", "tree", "sand")
_IN_ROCK = (SHELTER, SLEEP, *(f"collect_{ore}" for ore in _ROCK), "defeat_skeleton")
_ENOUGH = 7  # tiles of the right terrain in a direction, for a search to go that way
_TURN = 0.03  # the chance that a search turns for no reason, which ends any loop


def skill_action(skill: str, view: View, random: np.random.Generator) -> str:
    """The next action of `shelter`, `explore`, or a skill that is named for its event."""
    if view.asleep:
        return "noop"
    return _aimed(skill, view) or _search(view, _ROCK if skill in _IN_ROCK else _MEADOW, random)


def _aimed(skill: str, view: View) -> str | None:
    """The next action, if the screen shows what the skill needs."""
    if skill in (SHELTER, SLEEP):
        if is_sheltered(view):
            return "noop" if skill == SHELTER else "sleep"
        return wall_in(view)
    if skill == "defeat_zombie" and not is_near(view, "zombie", 3):
        # The planner knows only that the player was hurt, so it may have been by an arrow.
        skill = "defeat_skeleton" if is_near(view, "skeleton", 5) else skill
    return None if skill == EXPLORE else SKILLS[skill].next_action(view)


def is_near(view: View, name: str, within: int) -> bool:
    return any(abs(x) + abs(y) <= within for x, y in places_of(view, [name]))


def _search(view: View, terrain: tuple[str, ...], random: np.random.Generator) -> str:
    """Go straight on, digging if need be. Turn at an obstacle, or to keep to the terrain."""
    dx, dy = view.facing
    wanted = places_of(view, terrain)

    def amount(heading: Place) -> int:
        """The terrain within 45 degrees of `heading`."""
        hx, hy = heading
        return sum(x * hx + y * hy >= abs(x * hy + y * hx) for x, y in wanted)

    def passable(heading: Place) -> bool:
        tile = view.tiles.get(heading)
        return tile in GROUND or (tile in (*_ROCK, "tree") and can_collect(tile, view.inventory))

    sides = [(dy, dx), (-dy, -dx)]
    sides.sort(key=lambda side: -amount(side) - random.random())
    headings = [*sides, (dx, dy)] if random.random() < _TURN else [(dx, dy), *sides]
    headings = list(filter(passable, headings)) or list(filter(passable, [(-dx, -dy)]))
    if not headings:  # Perhaps a cow or a plant is in the way.
        return "do"
    heading = next((one for one in headings if amount(one) >= _ENOUGH), headings[0])
    return "do" if heading == (dx, dy) and view.tiles[heading] not in GROUND else MOVES[heading]
