"""Testing each thing that craftzoo needs from the user's own install of Minecraft."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.recordings.video.writing import video_writer
from craftzoo.worlds.minecraft.rules import MinecraftRules
from craftzoo.worlds.minecraft.screens import turn, wait
from craftzoo.worlds.minerl_actions import act
from craftzoo.worlds.rules import Goal
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World

_INVENTORY = {"oak_log": 4, "furnace": 1, "iron_ore": 1}
_GOALS = {
    "crafting in the inventory": [("planks", 16), ("stick", 4), ("crafting_table", 1)],
    "crafting at a table": [("wooden_pickaxe", 1)],
    "smelting": [("iron_ingot", 1)],
}
_DIGGING = 200  # steps


class Finding(NamedTuple):
    name: str
    passed: bool
    detail: str


def check_minecraft(*, seed: int = 1, video: Path | None = None) -> Iterator[Finding]:
    """Raises `InputError` if the game cannot be started, or if it crashes or hangs."""
    start = {"biome": "plains", "inventory": _INVENTORY}
    task = Task(name="check", world="minecraft", event="hold:iron_ingot", steps=1, start=start)
    with ExitStack() as stack:
        world = stack.enter_context(task.make_world())
        add_frame = (
            stack.enter_context(video_writer(video, world.fps)) if video else lambda frame: None
        )
        player, started = _Player(world, add_frame), time.monotonic()
        frame, info = player.reset(seed), player.info
        game = "{backend} {version} under Python {python}".format(**info["notes"]["game"])
        yield Finding("start", True, f"{game}, in {time.monotonic() - started:.0f} s")
        yield Finding("picture", bool(frame.std() > 1), f"pixels vary by {frame.std():.0f} levels")
        yield Finding("set-up", info["inventory"] == _INVENTORY, f"holding {info['inventory']}")

        pitch, started = info["place"]["pitch"], time.monotonic()
        player.do([*turn(30), *wait(17)])
        turned, rate = info["place"]["pitch"] - pitch, 20 / (time.monotonic() - started)
        detail = f"30 degrees turned it by {turned:.1f}, at {rate:.0f} steps a second"
        yield Finding("camera", abs(turned - 30) < 1, detail)

        yield from _try_scripts(player, MinecraftRules(task))
        player.events.clear()
        player.do(turn(90 - info["place"]["pitch"]))
        player.do(act("attack") for _ in range(_DIGGING) if not player.mined)
        yield Finding("events", bool(player.mined), f"digging gave {player.mined or 'none'}")

        player.reset(seed + 1)
        yield Finding(
            "next episode", info["inventory"] == _INVENTORY, f"holding {info['inventory']}"
        )


def _try_scripts(player: "_Player", rules: MinecraftRules) -> Iterator[Finding]:
    for name, goals in _GOALS.items():
        fault = None
        for item, level in goals:
            recipe = next(recipe for recipe in rules.recipes.values() if recipe.gives == item)
            script = rules.script(Goal(recipe.name, level), player.world, player.info)
            fault = fault or player.do(script or ())
            wanted = Counter({item: level, **recipe.needs})  # A station must be taken back.
            if wanted - Counter(rules.holdings(player.info)):
                fault = fault or f"it ended with {player.info['inventory']}"
        yield Finding(name, not fault, fault or f"made {', '.join(item for item, _ in goals)}")


class _Player:
    def __init__(self, world: World, add_frame: Callable[[Image], None]) -> None:
        self.world, self._add_frame = world, add_frame
        self.info: dict[str, Any] = {}
        self.events: Counter[str] = Counter()

    @property
    def mined(self) -> list[str]:
        return [event for event in self.events if event.startswith("mine_block:")]

    def reset(self, seed: int) -> Image:
        frame, info = self.world.reset(seed=seed)
        self.info.update(info)
        return frame

    def do(self, actions: Iterable[Any]) -> str | None:
        """Returns the reason for which a script gave up, if it did."""
        steps = iter(actions)
        while True:
            try:
                action = next(steps)
            except StopIteration as stop:
                return str(stop.value) if stop.value else None
            frame, _, dead, _, info = self.world.step(action)
            if dead:
                raise InputError("The player died during the check. Try another `seed`.")
            self.info.update(info)
            self.events.update(info["events"])
            self._add_frame(frame)
