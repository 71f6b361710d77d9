"""When to drink, eat and sleep, and a demonstrator that lives by that and tries everything."""

from collections.abc import Callable, Iterator, Mapping

from craftzoo.actions.crafter import NAMES
from craftzoo.worlds.crafter.demonstrator import Script
from craftzoo.worlds.crafter.game import View
from craftzoo.worlds.crafter.reflexes import SHELTER, SLEEP, is_near, skill_action
from craftzoo.worlds.crafter.shelter import is_sheltered
from craftzoo.worlds.crafter.skills import step_towards

ORDER = (
    "collect_sapling",
    "place_plant",
    "make_wood_pickaxe",
    "make_wood_sword",
    "make_stone_pickaxe",
    "make_stone_sword",
    "make_iron_pickaxe",
    "make_iron_sword",
    "collect_diamond",
    "defeat_skeleton",
)
"""The achievements to work towards. Others come on the way, except that no plant is waited for."""

DAY, EVENING, DUSK, DAWN = 300, 135, 170, 265  # steps
_LOW = {"collect_drink": ("drink", 3), "eat_cow": ("food", 2)}


def needs(held: Mapping[str, int], step: int) -> Iterator[str]:
    """The skills that the player's levels and the time of day call for, the most pressing first."""
    is_night, is_evening = DUSK <= step % DAY < DAWN, EVENING <= step % DAY < DUSK
    if held.get("wood_pickaxe") and (is_night or held.get("energy") == 0):
        yield SLEEP
    yield from (skill for skill, (item, level) in _LOW.items() if held[item] <= level + is_evening)


class Survivor(Script):
    """Works through `ORDER`. It breaks off to fight, drink and eat, and sleeps behind walls."""

    def __init__(self, look: Callable[[], View], seed: int, noise: float = 0.0) -> None:
        super().__init__(look, seed, noise)
        self._step, self._unlocked = 0, set[str]()

    def act(self) -> int:
        view = self._look()
        self.skill = SLEEP if view.asleep else self._choose(view)
        self._unlocked.update(view.events)
        self._step += 1
        return NAMES.index(skill_action(self.skill, view, self._random))

    def _choose(self, view: View) -> str:
        held = view.inventory
        if is_near(view, "zombie", 1):
            return "defeat_zombie"
        if held["drink"] == 0 or (self.skill == "collect_drink" and held["drink"] < 9):
            return "collect_drink"
        if (needed := next(needs(held, self._step), None)) == SLEEP:
            return SLEEP if is_sheltered(view) else SHELTER
        if needed or (is_near(view, "skeleton", 3) and held["stone_sword"]):
            return needed or "defeat_skeleton"
        unlocked = {*self._unlocked, *view.events}
        goal = next((name for name in ORDER if name not in unlocked), "collect_diamond")
        return step_towards(goal, view, self.skill)
