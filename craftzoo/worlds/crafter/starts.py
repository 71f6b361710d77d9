"""Setting an episode up: what the player holds, where it stands and what is on screen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from crafter import constants

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafter.game import CREATURES, Game, Place
from craftzoo.worlds.crafter.routes import GROUND, MOVES, first_action, places_of, walkable_places
from craftzoo.worlds.crafter.terrain import MATERIALS

_STATIONS = ("table", "furnace")
_NATURAL = (*(name for name in constants.materials if name not in (*_STATIONS, "lava")), "cow")
_LEAST_ROOM = 10  # tiles on screen that the player can walk to
_SAFE_WITHIN = 9  # Zombies give chase from 8 tiles.
_PLACES_TRIED, _WORLDS_TRIED = 100, 20


@dataclass(frozen=True, kw_only=True)
class Start:
    """The `start` section of a Crafter task. The default is the game's own start.

    Attributes:
        inventory: Counts that replace the game's, health, food, drink and energy included.
        near: The player starts at a random place where this material, or a cow, is on screen and
            can be reached on foot, but not at once. Enemies close to that place are removed.
        dig: Whether the way to `near` may lead through rock that the player can mine.
        add: Materials or creatures to put on screen, two or more steps from the player.
        daylight: Whether the morning repeats, so that night never falls.
    """

    inventory: Mapping[str, int] = field(default_factory=dict)
    near: str | None = None
    dig: bool = False
    add: Sequence[str] = ()
    daylight: bool = False

    @classmethod
    def parse(cls, section: Mapping[str, Any]) -> "Start":
        check_keys(section, [known.name for known in fields(cls)])
        start = cls(**section)
        for key, kind, words in (
            ("inventory", Mapping, "a mapping of items to counts"),
            ("add", list | tuple, "a list"),
            ("dig", bool, "true or false"),
            ("daylight", bool, "true or false"),
        ):
            if not isinstance(getattr(start, key), kind):
                raise InputError(f"`start.{key}` must be {words}.")
        check_keys(start.inventory, constants.items, noun="item")
        for item, count in start.inventory.items():
            least = int(item == "health")
            if type(count) is not int or not least <= count <= 9:
                raise InputError(f"The count of {item} must be a whole number from {least} to 9.")
        if start.near is not None:
            check_keys([start.near], _NATURAL, noun="value of `start.near`")
        check_keys(start.add, [*constants.materials, *CREATURES], noun="entry of `start.add`")
        return start

    def begin(self, seed: int) -> Game:
        """Set up the world of `seed`, or one drawn from it if that has no fitting place."""
        random = np.random.default_rng(seed)
        for _ in range(_WORLDS_TRIED):
            game = Game(seed, daylight=self.daylight)
            game.player.inventory.update(self.inventory)
            game.player._last_health = game.player.health
            if self._stage(game, random):
                return game
            seed = int(random.integers(2**60, 2**61 - 1))  # above those of `world_seeds`
        raise InputError(
            f"None of {_WORLDS_TRIED} worlds has a place near {self.near or 'the centre'} with "
            f"room for {len(self.add)} added things. Ask for less in the task's `start`."
        )

    def _stage(self, game: Game, random: np.random.Generator) -> bool:
        if self.near and not _move_near(game, self.near, self.dig, random):
            return False
        for name in self.add:
            free = [(x, y) for x, y in walkable_places(game.look()) if abs(x) + abs(y) >= 2]
            if not free:
                return False
            game.put(name, tuple(game.player.pos + free[random.integers(len(free))]))
        return not self.near or _a_walk_away(game, self.near, self.dig)


def varied_start(near: str, random: np.random.Generator) -> dict[str, Any]:
    """A `start` section as if from the middle of some game: any place, some goods, some tools."""
    most = {"wood": 8, "stone": 6, "sapling": 2, "coal": 2, "iron": 1}
    inventory = {item: int(random.integers(count + 1)) for item, count in most.items()}
    for item in ("sapling", "coal", "iron"):
        inventory[item] *= int(random.random() < 0.5)
    inventory |= {need: int(random.integers(3, 10)) for need in ("food", "drink")}
    chances = {"wood_pickaxe": 0.85, "stone_pickaxe": 0.25, "iron_pickaxe": 0.1, "wood_sword": 0.2}
    inventory |= {tool: int(random.random() < chance) for tool, chance in chances.items()}
    add = [name for name, chance in (("table", 0.5), ("furnace", 0.1)) if random.random() < chance]
    return {"inventory": inventory, "near": near, "add": add}


def _move_near(game: Game, target: str, dig: bool, random: np.random.Generator) -> bool:
    if target == "cow":
        targets = np.array([thing.pos for thing in game.map.objects if thing.texture == "cow"])
    else:
        targets = np.argwhere(game.map._mat_map == MATERIALS.index(target))
    for _ in range(_PLACES_TRIED if len(targets) else 0):
        place: Place = tuple(random.choice(targets) + random.integers((-4, -3), (5, 4)))
        material, occupant = game.map[place]
        if material not in GROUND or occupant:
            continue
        game.map.move(game.player, place)
        game.player.facing = list(MOVES)[random.integers(len(MOVES))]
        has_room = dig or len(walkable_places(game.look())) >= _LEAST_ROOM
        if has_room and _a_walk_away(game, target, dig):
            for thing in game.map.objects:
                hostile = thing.texture in ("zombie", "skeleton")
                if hostile and game.player.distance(thing) <= _SAFE_WITHIN:
                    game.map.remove(thing)
            return True
    return False


def _a_walk_away(game: Game, target: str, dig: bool) -> bool:
    """Whether the player can come to face `target`, and must move first unless it is ground."""
    view = game.look()
    places = places_of(view, [target])
    action = first_action(view, lambda _, faced: faced in places, "do", dig=dig)
    return action is not None and (action != "do" or target in GROUND)
