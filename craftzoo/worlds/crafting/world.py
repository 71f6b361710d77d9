"""The crafting table, as a `World`."""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from random import Random
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from craftzoo.actions.minecraft import MINECRAFT
from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting import random_drags, splits
from craftzoo.worlds.crafting.demonstrator import Follower
from craftzoo.worlds.crafting.icons import find_textures
from craftzoo.worlds.crafting.instructions import Instruction, check, parse, to_text
from craftzoo.worlds.crafting.menu import LEFT, RIGHT, Menu
from craftzoo.worlds.crafting.mouse import Mouse
from craftzoo.worlds.crafting.painter import Painter
from craftzoo.worlds.crafting.recipes import all_recipes
from craftzoo.worlds.crafting.scoring import FAILURES, PARTIAL, SUCCESS, Scorer
from craftzoo.worlds.crafting.slots import DEGREES_PER_PIXEL, HEIGHT, WIDTH
from craftzoo.worlds.crafting.starts import Scene, Start
from craftzoo.worlds.minerl_actions import act, action_space, not_an_action
from craftzoo.worlds.world import Demonstrator, Style, World

__all__ = ["CraftingWorld"]

_FPS = 20.0
_FRAMES = spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)  # Worlds share its megabytes of bounds.
_CRAFT = "craft_item:{}"  # as in the contractors' logs


class CraftingWorld(World):
    """Minecraft's crafting table at 640x360, with an instruction to carry out.

    An episode ends when the instruction has succeeded or failed, and its last step says which.
    Only the camera and the two mouse buttons do anything.

    Args:
        start: How each episode is set up, as in a task.
        render_mode: `rgb_array` makes `render` return the present frame.

    Attributes:
        menu: The slots and the hand. Like `mouse` and `scorer`, it is new after each `reset`, and
            is for demonstrators and scores, not for policies.
    """

    actions = MINECRAFT
    idle_action = act()
    verdicts = (SUCCESS, *FAILURES, *PARTIAL)
    events = (*verdicts, *dict.fromkeys(_CRAFT.format(recipe.item) for recipe in all_recipes()))
    fps = _FPS
    settings = ("split", "scale", "textures", "annotations")
    recording_steps = 4000
    recording_size = (128, 128)
    metadata = {"render_modes": ["rgb_array"], "render_fps": _FPS}  # noqa: RUF012

    menu: Menu
    mouse: Mouse
    scorer: Scorer

    def __init__(
        self, *, start: Mapping[str, Any] | None = None, render_mode: str | None = None
    ) -> None:
        self.observation_space = copy(_FRAMES)
        self.action_space = action_space()
        self.render_mode = render_mode
        self._start = Start.parse(start or {})
        self.scale = self._start.scale
        textures = find_textures(self._start.textures) if self._start.textures else {}
        self._painter = Painter(self.scale, textures)
        self._scene: Scene | None = None  # a start that is not drawn from the seed
        self.instruction_text = ""
        self._was_reset = False

    @property
    def instruction(self) -> Instruction:
        """The drags that are to be done now."""
        return self.scorer.instruction

    @property
    def succeeded(self) -> bool:
        """Whether the present instruction has been carried out."""
        return self.scorer.verdict == SUCCESS

    def instruct(self, instruction: str | Iterable[tuple[str, int]]) -> None:
        """Give a new instruction in mid-episode, with 160 steps for each of its drags."""
        self._check_reset()
        drags = parse(instruction) if isinstance(instruction, str) else check(instruction)
        self._start_scoring(drags)

    def free_slots(self) -> list[int]:
        """The inventory's empty slots."""
        return self.menu.free_slots()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**60, 2**61 - 1))
        scene = self._scene or self._start.draw(Random(seed))
        self.menu = Menu(scene.contents)
        self.mouse = Mouse(self.menu, scene.cursor, self.scale)
        self._start_scoring(scene.instruction)
        self._was_reset = True
        return self._observe([])

    def step(self, action: Any) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        """Take MineRL's action. Keys that it lacks count as not pressed."""
        self._check_reset()
        crafts = len(self.menu.crafted)
        self.mouse.step(*_read(action))
        events = self.scorer.step()
        events += [_CRAFT.format(stack.item) for stack in self.menu.crafted[crafts:]]
        failed = self.scorer.verdict in FAILURES
        truncated = failed and self.scorer.out_of_steps
        terminated = (failed and not truncated) or (self.succeeded and not self._start.keep_going)
        frame, info = self._observe(events)
        return frame, float(SUCCESS in events), terminated, truncated, info

    def render(self) -> Any:
        self._check_reset()
        return self._painter.paint(self.menu, self.mouse) if self.render_mode else None

    def demonstrator(self, goal: str, seed: int) -> Demonstrator:
        return Follower(self, seed)

    @classmethod
    def for_recording(cls, style: Style, seed: int) -> tuple[World, Demonstrator]:
        split = style.split or "recipes"
        splits.check_split(split, random_drags.SPLIT)
        start = {"scale": style.scale, "textures": style.textures, "keep_going": True}
        if split in splits.SPLITS:
            world = cls(start=start | {"split": split})
            return world, Follower(world, seed, style.noise)
        world = cls(start=start)
        dragger = random_drags.RandomDragger(world, seed, style.noise)
        world._scene = Scene((), dragger.contents, (WIDTH / 2, HEIGHT / 2))
        return world, dragger

    def _start_scoring(self, instruction: Instruction) -> None:
        self.scorer = Scorer(instruction, self.menu)
        self.instruction_text = to_text(instruction)

    def _check_reset(self) -> None:
        if not self._was_reset:
            raise ResetNeeded("Call `reset` before using the world.")

    def _observe(self, events: list[str]) -> tuple[Image, dict[str, Any]]:
        return self._painter.paint(self.menu, self.mouse), {
            "events": tuple(sorted(events)),
            "inventory": self.menu.inventory(),
            "instruction": self.instruction_text,
        }


def _read(action: Any) -> tuple[float, float, list[str]]:
    """The motion to the right and down in GUI pixels, and the buttons that are down."""
    try:
        pitch, yaw = map(float, action.get("camera", (0, 0)))
        buttons = [button for button in (LEFT, RIGHT) if action.get(button, 0)]
    except (AttributeError, TypeError, ValueError):
        pitch = yaw = math.nan
    if not math.isfinite(pitch + yaw):
        raise not_an_action(action)
    return yaw / DEGREES_PER_PIXEL, pitch / DEGREES_PER_PIXEL, buttons
