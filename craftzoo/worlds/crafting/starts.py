"""How an episode begins: its instruction, the stacks in the inventory, and the cursor."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from craftzoo.errors import InputError
from craftzoo.worlds.crafting import splits
from craftzoo.worlds.crafting.instructions import Drag, Instruction, parse
from craftzoo.worlds.crafting.items import MATERIALS, RESULT, check_item, stack_limit
from craftzoo.worlds.crafting.menu import Menu, Stack, split_up
from craftzoo.worlds.crafting.scoring import product_of
from craftzoo.worlds.crafting.slots import HEIGHT, INVENTORY, WIDTH, Point, to_screen
from craftzoo.worlds.task_keys import SWITCH, TEXT, WHOLE_NUMBER, Kinds, check_kinds

INVENTORY_KIND = dict, "a mapping from items to counts"
_KINDS: Kinds = {
    "split": TEXT,
    "version": WHOLE_NUMBER,
    "instruction": TEXT,
    "inventory": INVENTORY_KIND,
    "distractors": WHOLE_NUMBER,
    "scale": (int, "1 or 2"),
    "keep_going": SWITCH,
    "textures": (str, "a folder's name"),
}
_MOST_DISTRACTORS = 16


@dataclass(frozen=True)
class Scene:
    """An episode's first state."""

    instruction: Instruction
    contents: dict[int, Stack]
    cursor: Point


@dataclass(frozen=True, kw_only=True)
class Start:
    """The `start` section of a task.

    Attributes:
        split: The set to draw each episode's instruction from, such as `recipes` or `task1`.
        version: The version of the splits that the task was written for.
        instruction: One instruction for every episode, in place of a split.
        inventory: The stacks to start with. By default, they are drawn to suit the instruction.
        distractors: How many stacks of other items to add.
        scale: The GUI scale, 1 or 2.
        keep_going: Whether the episode goes on after a success.
        textures: A folder of `ITEM.png` files to use in place of our own icons.
    """

    split: str = ""
    version: int = splits.VERSION
    instruction: Instruction = ()
    inventory: tuple[Stack, ...] | None = None
    distractors: int | None = None
    scale: int = 2
    keep_going: bool = False
    textures: str = ""

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "Start":
        given = dict(settings)
        check_kinds(given, _KINDS)
        if "instruction" in given:
            given["instruction"] = parse(given["instruction"])
        if "inventory" in given:
            given["inventory"] = stacks_of(given["inventory"])
        if not given.keys() & {"split", "instruction", "inventory"}:
            given["split"] = "recipes"
        elif "split" in given:
            splits.check_split(given["split"])
        return cls(**given)

    def __post_init__(self) -> None:
        if self.version != splits.VERSION:
            raise InputError(
                f"This craftzoo has version {splits.VERSION} of the splits, not {self.version}. "
                "Upgrade craftzoo, or correct `version`."
            )
        if self.split and (self.instruction or self.inventory is not None):
            raise InputError("A `split` draws its own instruction and inventory. Leave one out.")
        if self.scale not in (1, 2):
            raise InputError(f"`scale` must be 1 or 2, not {self.scale}.")
        if not 0 <= (self.distractors or 0) <= _MOST_DISTRACTORS:
            raise InputError(f"`distractors` is 0 to {_MOST_DISTRACTORS}, not {self.distractors}.")
        product_of(self.instruction, Menu({}))
        if self.inventory is not None:
            self._check_inventory(self.inventory)

    def _check_inventory(self, stacks: tuple[Stack, ...]) -> None:
        taken, room = len(stacks) + (self.distractors or 0), len(_open_slots(self.instruction))
        if taken > room:
            raise InputError(f"The inventory has room for {room} stacks, not {taken}. Give less.")
        for item, needed in _needs(self.instruction).items():
            if (count := sum(stack.count for stack in stacks if stack.item == item)) < needed:
                raise InputError(
                    f"The instruction needs {needed} {item}, and `inventory` has {count}. Add some."
                )

    def draw(self, random: Random) -> Scene:
        instruction = self.instruction
        if self.split:
            instruction, returns = splits.SPLITS[self.split](random)
            instruction += (Drag(RESULT, random.choice(INVENTORY)),) if returns else ()
        slots, distractors = _open_slots(instruction), self.distractors
        if self.inventory is not None:
            stacks = list(self.inventory)
            stacks += _distractors(distractors or 0, stacks, random)
        elif len(instruction) == 1:
            others = random.choices(MATERIALS, k=5 if distractors is None else distractors)
            stacks = [Stack(item, 1) for item in (instruction[0].item, *others)]
            slots = [slot for slot in slots if slot]  # In the game, the table lies in slot 0.
        else:
            stacks = _ingredients(instruction, random)
            count = random.randint(1, 6) if distractors is None else distractors
            stacks += _distractors(count, stacks, random)
        stacks = stacks[: len(slots)]  # Distractors come last, and give way in a full inventory.
        contents = dict(zip(random.sample(slots, len(stacks)), stacks, strict=True))
        return Scene(instruction, contents, self._cursor(len(instruction), random))

    def _cursor(self, drags: int, random: Random) -> Point:
        if drags == 1:
            right = min(max(random.gauss(0, 160), -300), 300)
            down = min(max(random.gauss(0, 90), -160), 160)
            x, y = WIDTH / 2 + right, HEIGHT / 2 + down
        else:
            x, y = random.uniform(0, WIDTH), random.uniform(0, HEIGHT)
        return to_screen(x, y, 1 / self.scale)


def _open_slots(instruction: Instruction) -> list[int]:
    named = {slot for _, slot in instruction}
    return [slot for slot in INVENTORY if slot not in named]


def _needs(instruction: Instruction) -> Counter[str]:
    return Counter(item for item, _ in instruction if item != RESULT)


def stacks_of(counts: Mapping[Any, Any]) -> tuple[Stack, ...]:
    """The `inventory` of a task, checked."""
    stacks = []
    for item, count in counts.items():
        most = len(INVENTORY) * stack_limit(check_item(item))
        if type(count) is not int or not 0 <= count <= most:
            raise InputError(f"The count of {item} must be from 0 to {most}, not {count!r}.")
        stacks += split_up(item, count)
    return tuple(stacks)


def _spare(random: Random) -> int:
    """Half of all stacks have nothing to spare. Most others have a little."""
    if random.random() < 0.5:
        return 0
    return random.randint(1, 4 if random.random() < 0.7 else 55)


def _ingredients(instruction: Instruction, random: Random) -> list[Stack]:
    stacks = []
    for item, needed in _needs(instruction).items():
        count = needed + min(_spare(random), max(stack_limit(item) - needed, 0))
        apart = random.randint(1, count - 1) if count > 1 and random.random() < 0.2 else 0
        stacks += split_up(item, count - apart) + split_up(item, apart)
    return stacks


def _distractors(count: int, stacks: list[Stack], random: Random) -> list[Stack]:
    """Other items, in stacks like the ingredients'. One inventory in three has products too."""
    taken = {stack.item for stack in stacks}
    pool = [*MATERIALS, *(splits.TRAINING_PRODUCTS if random.random() < 1 / 3 else ())]
    items = random.choices([item for item in pool if item not in taken] or pool, k=count)
    sizes = (random.choice((1, 1, 2, 3)) + _spare(random) for _ in items)
    return [Stack(i, min(size, stack_limit(i))) for i, size in zip(items, sizes, strict=True)]
