"""Scripts that play Crafter from the screen alone.

They keep no map. All that they remember is their skill, their progress in it, and the heading in
which they are exploring.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from craftzoo.actions.crafter import NAMES
from craftzoo.worlds.crafter.game import Place, View
from craftzoo.worlds.crafter.reflexes import skill_action
from craftzoo.worlds.crafter.routes import MOVES, can_collect, first_action, places_of
from craftzoo.worlds.crafter.skills import SKILLS, next_tool_skill, step_towards

_NOISE_ACTIONS = [
    name for name in NAMES if name != "sleep"
]  # Sleep would override the next dozens.
_ORES = ("collect_coal", "collect_iron", "collect_diamond")
_PATIENCE = 24  # steps without a result, after which a freely chosen skill is given up
_MOST_REPEATS = 3
_UNSEEN_WEIGHT = 0.03  # of a skill whose target must first be found


class Script(ABC):
    """Carries out skills. Subclasses say which."""

    def __init__(self, look: Callable[[], View], seed: int, noise: float = 0.0) -> None:
        self.skill = ""
        self._look, self._noise = look, noise
        self._random = np.random.default_rng([seed, 1])
        self._heading: Place | None = None
        self._fruitless = 0

    @abstractmethod
    def _choose(self, view: View) -> str:
        """The skill for this step."""

    def act(self) -> int:
        view = self._look()
        self._fruitless = 0 if self.skill in view.events else self._fruitless + 1
        skill = "wake_up" if view.asleep else self._choose(view)
        if skill != self.skill:
            self.skill, self._fruitless, self._heading = skill, 0, None
        if self._random.random() < self._noise:
            return NAMES.index(_NOISE_ACTIONS[self._random.integers(len(_NOISE_ACTIONS))])
        if view.asleep or not SKILLS[skill].affordable(view):
            return NAMES.index("noop")
        # A way round can lead out of sight of the target and back for ever. A walk breaks that.
        circling = self._fruitless % (2 * _PATIENCE) >= 2 * _PATIENCE - 8
        action = None if circling else SKILLS[skill].next_action(view)
        return NAMES.index(action or self._explore(view))

    def correct(self, skill: str | None) -> int:
        """The action for a frame that another player reached, while at `skill` if that is known."""
        return NAMES.index(skill_action(skill, self._look(), self._random)) if skill else self.act()

    def _explore(self, view: View) -> str:
        """Keep to a heading, around obstacles, and turn where it is barred or now and then."""
        ahead = self._heading or view.facing
        turns = [(ahead[1], ahead[0]), (-ahead[1], -ahead[0])]
        if self._random.random() < 0.5:
            turns.reverse()
        headings = [ahead, *turns, (-ahead[0], -ahead[1])]
        if self._random.random() < 0.03:
            headings.remove(ahead)
        if self.skill in _ORES and can_collect("stone", view.inventory):
            rock = places_of(view, ["stone"])  # Ore lies in rock, so tunnel where there is some.
            for dx, dy in headings[:3]:
                if sum(x * dx + y * dy > 0 for x, y in rock) >= 3 and (
                    action := _advance(view, (dx, dy), dig=True)
                ):
                    self._heading = dx, dy
                    return action
        for dig in (False, True):
            for heading in headings:
                if action := _advance(view, heading, dig=dig):
                    self._heading = heading
                    return action
        self._heading = None
        safe = [move for way, move in MOVES.items() if view.tiles.get(way) != "lava"]
        return safe[self._random.integers(len(safe))] if safe else "noop"

    def _urgent(self, view: View, low: int) -> str | None:
        """The skill that staying alive calls for, when food or drink is down to `low`."""
        if any(view.tiles.get(way) == "zombie" for way in MOVES):
            return "defeat_zombie"
        if self.skill == "defeat_zombie" and any(
            abs(x) + abs(y) <= 2 for x, y in places_of(view, ["zombie"])
        ):
            return self.skill
        for need, skill in (("drink", "collect_drink"), ("food", "eat_cow")):
            level = view.inventory[need]
            wanted = level <= low or (self.skill == skill and level <= 2 * low - 2)
            under_way = self.skill == skill and self._fruitless < _PATIENCE
            if wanted and (under_way or SKILLS[skill].next_action(view)):
                return skill
        if view.inventory["energy"] <= 1 and not places_of(view, ["zombie", "skeleton"]):
            return "wake_up"
        return None


def _advance(view: View, heading: Place, *, dig: bool) -> str | None:
    """A step towards the screen's edge in `heading`."""
    edge = 4 if heading[0] else 3
    return first_action(
        view, lambda at, _: at[0] * heading[0] + at[1] * heading[1] >= edge, "noop", dig=dig
    )


class FreePlayer(Script):
    """Picks one of `skills` at random, does it one to three times, and picks another.

    It prefers skills whose target is on screen, and those that it has used least.
    """

    def __init__(
        self, look: Callable[[], View], seed: int, noise: float = 0.0, skills: Sequence[str] = ()
    ) -> None:
        super().__init__(look, seed, noise)
        self._skills = list(skills or SKILLS)
        self._uses: Counter[str] = Counter()
        self._repeats = 0

    def _choose(self, view: View) -> str:
        self._repeats -= self.skill in view.events
        urgent = self._urgent(view, low=1)
        if urgent:
            self._repeats = self._repeats if urgent == self.skill else 0
            return urgent
        if self._repeats > 0 and self._fruitless < _PATIENCE:
            weight = self._weight(self.skill, view)
            if weight == 1 or (weight and self.skill not in view.events):
                return self.skill
        options = [name for name in self._skills if name != self.skill]
        weights = np.array([self._weight(n, view) / (1 + self._uses[n]) ** 2 for n in options])
        self._repeats = int(self._random.integers(1, _MOST_REPEATS + 1))
        if not weights.any():
            return step_towards(self._skills[0], view, self.skill)
        skill = options[self._random.choice(len(options), p=weights / weights.sum())]
        self._uses[skill] += 1
        return skill

    @staticmethod
    def _weight(name: str, view: View) -> float:
        skill = SKILLS[name]
        if not skill.affordable(view) or (name == "wake_up" and view.inventory["energy"] > 4):
            return 0.0
        if skill.next_action(view):
            return 1.0
        findable = skill.action == "do" and name != "eat_plant"
        return _UNSEEN_WEIGHT if findable else 0.0


class ToolTreePlayer(FreePlayer):
    """Climbs the tool tree to a diamond while keeping alive, and then plays freely."""

    def _choose(self, view: View) -> str:
        if skill := next_tool_skill(view):
            return (
                self._urgent(view, low=5)
                or _starving(view)
                or step_towards(skill, view, self.skill)
            )
        return super()._choose(view)


class TaskPlayer(Script):
    """Does one task: gathers what `goal` takes, achieves it, and repeats it while goods last."""

    def __init__(self, look: Callable[[], View], seed: int, goal: str, noise: float = 0.0) -> None:
        super().__init__(look, seed, noise)
        self._goal, self._achieved = goal, False
        self.ends_on: str | None = None

    def _choose(self, view: View) -> str:
        self._achieved |= self._goal in view.events
        skill = self._goal if self._achieved else step_towards(self._goal, view, self.skill)
        return self._urgent(view, low=2 if skill == self._goal else 5) or _starving(view) or skill


def _starving(view: View) -> str | None:
    """The skill that finds water or food when it is nearly out, even if none is in sight."""
    if view.inventory["drink"] <= 1:
        return "collect_drink"
    return "eat_cow" if view.inventory["food"] <= 1 else None
