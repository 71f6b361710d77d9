"""Real Minecraft, as a `World`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from craftzoo.actions.minecraft import HOTBAR, KEYS, MINECRAFT
from craftzoo.recordings.contractor.recording import TICKS_PER_SECOND
from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting.items import game_data
from craftzoo.worlds.crafting.slots import HEIGHT, WIDTH
from craftzoo.worlds.minecraft.game import Game, Reply
from craftzoo.worlds.minecraft.kinds import SUFFIXES, with_kinds
from craftzoo.worlds.minecraft.starts import Start
from craftzoo.worlds.minerl_actions import act, action_space, not_an_action
from craftzoo.worlds.world import World, WorldLost

__all__ = ["MinecraftWorld"]

EPISODES_A_GAME = 50
"""The game leaks memory, so it is started afresh after this many."""

_SHAPE = (HEIGHT, WIDTH, 3)


def _statistics() -> Iterator[str]:
    data = game_data()
    for kind, names in (
        ("mine_block", data.blocks_name),
        ("kill_entity", data.entities_name),
        ("craft_item", data.items_name),
        ("use_item", data.items_name),
    ):
        yield from (f"{kind}:{name}" for name in names)


class MinecraftWorld(World):
    """Minecraft 1.16.5 at 640x360, in a worker process that starts with the first `reset`.

    A seed fixes the terrain, but not all that happens in it. An event is repeated as often as its
    counter rose. `hold:ITEM` says that the inventory has more of an item than ever before in the
    episode. `info` also has `gui`, the `held` item, the `selected` hotbar slot, the player's
    `place` and, only with MineStudio, the 36 `slots`.

    `reset` and `step` raise `WorldLost` if the game crashes or hangs.

    Args:
        start: How each episode is set up, as in a task.
    """

    actions = MINECRAFT
    idle_action = act()
    verdicts = tuple(f"hold:{name}" for name in (*game_data().items_name, *SUFFIXES))
    events = (*_statistics(), *verdicts)
    fps = TICKS_PER_SECOND
    side_by_side = 1  # Each game takes a Java heap of 4 GB or more.

    def __init__(self, *, start: Mapping[str, Any] | None = None) -> None:
        self.observation_space = spaces.Box(0, 255, _SHAPE, np.uint8)
        self.action_space = action_space()
        self._start = Start.parse(start or {})
        self._game: Game | None = None
        self._episodes, self._in_play = 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        if seed is None:
            seed = int(self.np_random.integers(1, 2**60))
        start, self._in_play = self._start, False
        if self._game is None or self._game.closed or self._episodes == EPISODES_A_GAME:
            self.close()
            setup = {"stacks": start.stacks, "biome": start.biome, "commands": start.commands}
            self._game, self._episodes = Game(setup), 0
        self._episodes += 1
        reply = self._game.reset(start.world_seed or int(seed))
        self._counters, self._most = reply[0]["counters"], with_kinds(reply[0]["inventory"])
        self._selected = 0
        frame, info = self._observe(reply)
        return frame, info | {"notes": {"game": self._game.about}}

    def step(self, action: Any) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        """Take MineRL's action. Keys that it lacks count as not pressed. The reward is always 0."""
        if not (self._game and self._in_play):
            raise ResetNeeded("Call `reset` first: no episode is in play.")
        sent = _plain(action) | dict.fromkeys(self._start.locked, 0)
        self._in_play = False
        reply = self._game.step(sent)
        pressed = [slot for slot, key in enumerate(HOTBAR) if sent[key]]
        if pressed and not reply[0]["gui"]:
            self._selected = pressed[-1]
        frame, info = self._observe(reply)
        return frame, 0.0, not self._in_play, False, info

    def close(self) -> None:
        if self._game:
            self._game.close()
        self._game, self._in_play = None, False

    def _observe(self, reply: Reply) -> tuple[Image, dict[str, Any]]:
        state, pixels = reply
        if tuple(state["shape"]) != _SHAPE:
            self.close()
            raise WorldLost(f"Minecraft gave a frame of shape {state['shape']}, not {_SHAPE}.")
        events: Counter[str] = Counter()
        for kind, counts in state["counters"].items():
            risen = Counter(counts) - Counter(self._counters[kind])
            events.update({f"{kind}:{name}": count for name, count in risen.items()})
        held = with_kinds(state["inventory"])
        events.update({f"hold:{item}": count for item, count in (held - self._most).items()})
        self._counters, self._most = state["counters"], self._most | held
        self._in_play = not state["dead"]
        info = {key: state[key] for key in ("inventory", "slots", "gui", "held", "place")}
        info |= {"events": tuple(sorted(events.elements())), "selected": self._selected}
        return np.frombuffer(pixels, np.uint8).reshape(_SHAPE).copy(), info


def _plain(action: Any) -> dict[str, Any]:
    """The action as JSON values. The game would check nothing."""
    try:
        camera = np.asarray(action.get("camera", (0, 0)), np.float64).reshape(2)
        keys = {key: int(bool(np.asarray(action.get(key, 0), np.float64).item())) for key in KEYS}
        if np.isfinite(camera).all():
            return keys | {"camera": camera.clip(-180, 180).tolist()}
    except (AttributeError, TypeError, ValueError):
        pass
    raise not_an_action(action)
