"""Crafter, as a `World`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from crafter import constants
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from craftzoo.actions.crafter import CRAFTER, NAMES, NOOP
from craftzoo.errors import InputError
from craftzoo.recordings.crafter import STEPS_PER_SECOND
from craftzoo.recordings.resize import Image
from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafter.demonstrator import FreePlayer, TaskPlayer, ToolTreePlayer
from craftzoo.worlds.crafter.game import Game, View
from craftzoo.worlds.crafter.painter import SIZE
from craftzoo.worlds.crafter.score import ACHIEVEMENTS, score_episodes
from craftzoo.worlds.crafter.skills import SKILLS
from craftzoo.worlds.crafter.starts import Start, varied_start
from craftzoo.worlds.crafter.survival import Survivor
from craftzoo.worlds.world import Demonstrator, Style, World

_LANDMARKS = ("grass", "tree", "water", "cow", "stone", "coal", "iron")


class CrafterWorld(World):
    """Crafter at 64x64. An episode ends when the player dies.

    Args:
        start: How each episode is set up, as in a task.
        render_mode: `rgb_array` makes `render` return the last frame.
    """

    actions = CRAFTER
    idle_action = NOOP
    events = tuple(constants.achievements)
    fps = STEPS_PER_SECOND
    settings = ("skills", "climb", "varied_starts", "daylight", "goals")
    metadata = {"render_modes": ["rgb_array"], "render_fps": STEPS_PER_SECOND}  # noqa: RUF012

    def __init__(
        self, *, start: Mapping[str, Any] | None = None, render_mode: str | None = None
    ) -> None:
        self.observation_space = spaces.Box(0, 255, (SIZE, SIZE, 3), np.uint8)
        self.action_space = spaces.Discrete(len(NAMES))
        self.render_mode = render_mode
        self._start = Start.parse(start or {})
        self._game: Game | None = None
        self._frame = np.zeros((SIZE, SIZE, 3), np.uint8)

    @property
    def game(self) -> Game:
        if self._game is None:
            raise ResetNeeded("Call `reset` before using the world.")
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**60, 2**61 - 1))
        self._game = self._start.begin(seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(NAMES):
            raise InputError(f"Crafter's actions are 0 to {len(NAMES) - 1}, not {action}.")
        reward = self.game.advance(action)
        frame, info = self._observe()
        return frame, reward, self.game.player.health <= 0, False, info

    def render(self) -> Any:
        return self._frame.copy() if self.render_mode else None

    def _observe(self) -> tuple[Image, dict[str, Any]]:
        self._frame = self.game.draw()
        info = {"events": self.game.events, "inventory": self.game.player.inventory.copy()}
        return self._frame, info

    def _look(self) -> View:
        return self.game.look()

    def demonstrator(self, goal: str, seed: int) -> Demonstrator:
        if goal == ACHIEVEMENTS:
            return Survivor(self._look, seed)
        return TaskPlayer(self._look, seed, goal)

    @classmethod
    def score(cls, goal: str, happened: Sequence[Collection[str]]) -> dict[str, Any]:
        return score_episodes(happened) if goal == ACHIEVEMENTS else {}

    @classmethod
    def for_recording(cls, style: Style, seed: int) -> tuple[World, Demonstrator]:
        check_keys([*style.skills, *style.goals], SKILLS, noun="skill")
        random = np.random.default_rng([seed, 2])
        climbs = random.random() < style.climb and not style.goals
        start = {}
        if not climbs and random.random() < style.varied_starts:
            start = varied_start(_LANDMARKS[random.integers(len(_LANDMARKS))], random)
        world = cls(start=start | {"daylight": style.daylight})
        if style.goals:
            goal = style.goals[random.integers(len(style.goals))]
            player = TaskPlayer(world._look, seed, goal, style.noise)
            player.ends_on = goal  # So the last frame shows what the episode was for.
            return world, player
        script = ToolTreePlayer if climbs else FreePlayer
        return world, script(world._look, seed, style.noise, style.skills)
