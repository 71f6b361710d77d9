"""The demonstrator's skills, each named for the event that it brings about, and their order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crafter import constants

from craftzoo.worlds.crafter.game import View
from craftzoo.worlds.crafter.routes import GROUND, around, first_action, places_of


@dataclass(frozen=True)
class Skill:
    """Get into position, then take one action.

    Attributes:
        action: That action.
        faces: What the player must face, if anything.
        beside: The stations that must all be within one tile.
        needs: The tools and goods that it takes.
    """

    action: str
    faces: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()
    needs: Mapping[str, int] = field(default_factory=dict)

    def affordable(self, view: View) -> bool:
        return all(view.inventory[item] >= count for item, count in self.needs.items())

    def next_action(self, view: View) -> str | None:
        """The next step, or None if the screen shows no way to do it."""
        if self.action == "sleep":
            return "sleep" if view.inventory["energy"] < 9 else None
        faced = places_of(view, self.faces)
        stands = set(view.tiles)
        for station in self.beside:
            stands &= around(places_of(view, [station]))
        if self.action == "place_furnace" and (tables := places_of(view, ["table"])):
            stands &= around(tables)  # so that both can be used from one place
        if not stands or (self.faces and not faced):
            return None
        return first_action(
            view, lambda at, ahead: at in stands and (not faced or ahead in faced), self.action
        )


def _from_the_rules() -> dict[str, Skill]:
    skills = {}
    for material, rule in constants.collect.items():
        (item,) = rule["receive"]
        skills[f"collect_{item}"] = Skill("do", faces=(material,), needs=rule["require"])
    for name, rule in constants.place.items():
        ground = tuple(material for material in rule["where"] if material in GROUND)
        skills[f"place_{name}"] = Skill(f"place_{name}", faces=ground, needs=rule["uses"])
    for name, rule in constants.make.items():
        stations = tuple(rule["nearby"])
        skills[f"make_{name}"] = Skill(f"make_{name}", beside=stations, needs=rule["uses"])
    return skills


SKILLS = _from_the_rules() | {
    "eat_cow": Skill("do", faces=("cow",)),
    "eat_plant": Skill("do", faces=("plant-ripe",)),
    "defeat_zombie": Skill("do", faces=("zombie",)),
    "defeat_skeleton": Skill("do", faces=("skeleton",)),
    "wake_up": Skill("sleep"),
}
_TOOL_TREE = ("wood_pickaxe", "stone_pickaxe", "stone_sword", "iron_pickaxe", "diamond")
_SPARE_WOOD = 6  # Trees are rare where ore is, and tables cannot be carried.


def source_of(item: str) -> str:
    return f"make_{item}" if item in constants.make else f"collect_{item}"


def next_tool_skill(view: View) -> str | None:
    """The first skill of the tool tree whose product the player lacks."""
    return next((source_of(item) for item in _TOOL_TREE if not view.inventory[item]), None)


def step_towards(goal: str, view: View, current: str) -> str:
    """The skill to use now on the way to `goal`: itself, or one that supplies what it lacks."""
    skill = SKILLS[goal]
    needs = dict(skill.needs)
    stations = []
    if skill.beside and skill.next_action(view) is None:
        stations = [name for name in skill.beside if not places_of(view, [name])]
        stations = stations or list(skill.beside[-1:])
    for station in stations:
        for item, count in constants.place[station]["uses"].items():
            needs[item] = needs.get(item, 0) + count
    stocking_up = current == "collect_wood" and view.inventory["wood"] < _SPARE_WOOD
    if stocking_up and SKILLS[current].next_action(view):
        return current
    if lacking := [item for item, count in needs.items() if view.inventory[item] < count]:
        supplies = [step_towards(source_of(item), view, current) for item in lacking]
        return next((name for name in supplies if SKILLS[name].next_action(view)), supplies[0])
    return f"place_{stations[0]}" if stations else goal
