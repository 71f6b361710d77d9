"""MineRL 1.0 and MineStudio's simulator, behind one interface."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

INSTALL = {
    "minestudio": "pip install minestudio",
    "minerl": "pip install git+https://github.com/minerllabs/minerl@v1.0.2",
}
COUNTERS = ("use_item", "mine_block", "craft_item", "kill_entity")
_SURVIVAL = "minerl.herobraine.env_specs.human_survival_specs"
_SETTLING = 5  # ticks; the server's statistics trail the frame
_NOTHING = ("air", "none")


class Unusable(Exception):
    """A fault of the install or the task, which a restart would not fix."""


class Lost(Exception):
    """The connection to the game failed. The observation that came with the error is random."""


class Backend:
    """One game. `reset` and `step` give a state that JSON can hold, and the frame."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._biome, self._commands = setup["biome"], setup["commands"]
        self._inventory = {
            slot: {"type": item, "quantity": count}
            for slot, (item, count) in enumerate(setup["stacks"])
        }
        self._env: Any = None

    def reset(self, seed: int) -> tuple[dict[str, Any], Any]:
        self._begin(seed)
        for _ in range(_SETTLING):
            seen = self.step({})
            if seen[0]["dead"]:
                raise Lost("the player died while the task was being set up")
        return seen

    def step(self, action: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        raise NotImplementedError

    def close(self) -> None:
        if self._env is not None:
            self._env.close()

    def _begin(self, seed: int) -> None:
        raise NotImplementedError


class MineRL(Backend):
    """The old gym interface, with statistics in the observation and no slots or commands."""

    def __init__(self, setup: dict[str, Any]) -> None:
        super().__init__(setup)
        try:
            self._survival = import_module(_SURVIVAL).HumanSurvival
        except ImportError as error:
            if not _version("minerl").startswith("0.") and not _SURVIVAL.startswith(
                error.name or "?"
            ):
                raise
            raise Unusable(
                f"{sys.executable} has minerl {_version('minerl')}, the old release on PyPI, whose "
                f"game and actions do not fit these policies. Install 1.0: {INSTALL['minerl']}"
            ) from None
        if self._commands:
            raise Unusable(
                f"the task is set up with commands, such as {self._commands[0]!r}, and MineRL has "
                f"none. Play it in MineStudio ({INSTALL['minestudio']}), or copy the task's file "
                "without them."
            )

    def _begin(self, seed: int) -> None:
        if self._env is None:
            self._env = self._make()
        self._env.seed(seed)  # Each reset forgets it.
        self._env.reset()

    def _make(self) -> Any:
        handlers = import_module("minerl.herobraine.hero.handlers")
        extra = [handlers.InventoryAgentStart(self._inventory)] if self._inventory else []
        extra += [handlers.PreferredSpawnBiome(self._biome)] if self._biome else []

        class Survival(self._survival):  # type: ignore[name-defined,misc]
            def create_agent_start(self) -> list[Any]:
                return [*super().create_agent_start(), *extra]

        return Survival(
            resolution=[640, 360],
            fov_range=[70, 70],
            gamma_range=[2, 2],
            guiscale_range=[1, 1],
            cursor_size_range=[16.0, 16.0],
        ).make()

    def step(self, action: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        seen, _, done, info = self._env.step(_filled(self._env.action_space.no_op(), action))
        _check(info)
        state = _state(seen, done=done, gui=info.get("isGuiOpen"))
        state.update(inventory=_counts(seen["inventory"]), slots=None)
        return state, seen["pov"]


class MineStudio(Backend):
    """A gymnasium interface around a fork of MineRL, with everything but the frame in `info`."""

    def __init__(self, setup: dict[str, Any]) -> None:
        super().__init__(setup)
        folder = os.environ.get("MINESTUDIO_DIR") or Path(tempfile.gettempdir(), "MineStudio")
        engine = Path(folder, "engine", "build", "libs", "mcprec-6.13.jar")
        if not engine.is_file():  # The simulator would ask on standard input, and then exit with 0.
            raise Unusable(
                f"MineStudio's engine is not at {engine}. Set MINESTUDIO_DIR, or download it: "
                f'{sys.executable} -c "from minestudio.simulator.entry import check_engine; '
                'check_engine(skip_confirmation=True)"'
            )
        # Its launchClient.sh starts Java through one of these, whatever DISPLAY holds.
        on_gpu = os.environ.get("MINESTUDIO_GPU_RENDER") == "1" and shutil.which("vglrun")
        if sys.platform != "darwin" and not (on_gpu or shutil.which("xvfb-run")):
            raise Unusable(
                "MineStudio starts the game through xvfb-run, even when DISPLAY is set, and there "
                "is none on PATH. Install it, on Debian or Ubuntu with `apt install xvfb xauth`."
            )
        self._simulator = import_module("minestudio.simulator").MinecraftSim

    def _begin(self, seed: int) -> None:
        if self._env is None:
            self._env = self._simulator(
                action_type="env",
                render_size=(640, 360),
                seed=seed,
                inventory=self._inventory,
                preferred_spawn_biome=self._biome,
            )
        self._env.env.seed(seed)  # The constructor's reaches the first reset only.
        _check(self._env.reset()[1])
        if self._commands:
            for command in ["/gamerule sendCommandFeedback false", *self._commands]:
                _check(self._env.env.execute_cmd(command)[3])

    def step(self, action: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        _, _, done, _, info = self._env.step(_filled(self._env.noop_action(), action))
        _check(info)  # The key is never cleared, but a worker does not outlive its first error.
        slots: list[Any] = [None] * 36
        inventory: dict[str, int] = {}
        for slot, stack in info["inventory"].items():
            item, count = _name(stack["type"]), int(stack["quantity"])
            if item not in _NOTHING and count > 0 and int(slot) < len(slots):
                slots[int(slot)] = item, count
                inventory[item] = inventory.get(item, 0) + count
        state = _state(info, done=done, gui=info.get("isGuiOpen", info.get("is_gui_open")))
        state.update(inventory=inventory, slots=slots)
        return state, info["pov"]


def open_backend(name: str | None, setup: dict[str, Any]) -> tuple[Backend, dict[str, str]]:
    """The back end called `name`, or the first that is installed, and what results say of it."""
    wanted = [name] if name else list(INSTALL)
    found = [package for package in wanted if find_spec(package)]
    if not found:
        raise Unusable(
            f"{sys.executable} does not have {' or '.join(wanted)}. In an environment of its own, "
            f"run `{'` or `'.join(INSTALL[package] for package in wanted)}`, and name that "
            "environment's Python in CRAFTZOO_MINECRAFT_PYTHON."
        )
    try:
        backend = {"minerl": MineRL, "minestudio": MineStudio}[found[0]](setup)
    except ImportError as error:
        raise Unusable(
            f"{found[0]} cannot be imported by {sys.executable} ({error}). Install it again: "
            f"{INSTALL[found[0]]}"
        ) from error
    python = sys.version.split()[0]
    return backend, {"backend": found[0], "version": _version(found[0]), "python": python}


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(version unknown)"


def _check(info: dict[str, Any]) -> None:
    if "error" in info:
        raise Lost(f"the game's connection failed ({info['error']})")


def _filled(blank: dict[str, Any], action: dict[str, Any]) -> dict[str, Any]:
    """Buttons go as integers: the game's parser fails on `True` and `1.0`."""
    for key in action.keys() & blank.keys():
        blank[key] = np.array(action[key], np.float32) if key == "camera" else int(action[key])
    return blank


def _state(seen: dict[str, Any], *, done: Any, gui: Any) -> dict[str, Any]:
    place, held = seen["location_stats"], _name(seen["equipped_items"]["mainhand"]["type"])
    return {
        "counters": {kind: _counts(seen.get(kind, {})) for kind in COUNTERS},
        "dead": bool(done),
        "gui": bool(gui),
        "held": None if held in _NOTHING else held,
        "place": {key: float(place[key]) for key in ("xpos", "ypos", "zpos", "pitch", "yaw")},
    }


def _counts(counts: dict[str, Any]) -> dict[str, int]:
    found = {_name(name): int(count) for name, count in counts.items() if count}
    return {name: count for name, count in found.items() if name not in _NOTHING}


def _name(name: Any) -> str:
    return str(name).rpartition(":")[2]
