"""The contract of a `World`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from craftzoo.actions import ActionSpace
from craftzoo.errors import InputError
from craftzoo.worlds import REQUIRED_ATTRIBUTES
from craftzoo.worlds.world import World, start_episode, state_of, take_step


def check_world(
    world: type[World],
    *,
    start: Mapping[str, Any] | None = None,
    steps: int = 30,
    repeatable: bool = True,
) -> None:
    """Check a world's attributes, then play it with random actions and with its demonstrator.

    Args:
        world: The class to check.
        start: The `start` section of a task, if the world needs one.
        steps: The most actions in each trial episode.
        repeatable: Whether the same seed and actions must give the same episode.

    Raises:
        AssertionError: The message says what the class got wrong.
    """
    try:
        _require(issubclass(world, World), "it must be a subclass of craftzoo.worlds.World.")
        _check_attributes(world)
        with world(start=start) if start else world() as made:
            random = np.random.default_rng(0)
            actions = [world.random_action(random) for _ in range(steps)]
            actions[0] = actions[0] if world.idle_action is None else world.idle_action
            episode = _play(made, actions)
            same = not repeatable or _play(made, actions) == episode
            _require(same, "the same seed and actions gave two different episodes.")
            if world.has_demonstrator():
                _check_demonstrator(made, steps)
    except InputError as error:
        raise AssertionError(f"{world.__name__} breaks the contract of World: {error}") from error


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise InputError(problem)


def _check_attributes(world: type[World]) -> None:
    for name in REQUIRED_ATTRIBUTES:
        _require(hasattr(world, name), f"it has no class attribute `{name}`.")
    _require(isinstance(world.actions, ActionSpace), "`actions` must be an ActionSpace.")
    names = isinstance(world.events, tuple | list) and all(type(e) is str for e in world.events)
    _require(names and world.events, '`events` must be a tuple of names, such as ("exit",).')
    _require(set(world.verdicts) <= set(world.events), "`verdicts` must be among `events`.")
    _require(world.fps > 0, "`fps` must be above 0.")
    if world.idle_action is not None:
        _check_action(world, world.idle_action, "`idle_action`")


def _check_action(world: type[World], action: Any, source: str) -> None:
    try:
        world.actions.encode(action)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"{source} is {action!r}, which `actions` cannot encode: {error}"
        ) from None


def _play(world: World, actions: list[Any]) -> list[object]:
    """Everything that an episode shows, checked."""
    first = start_episode(world, 1)[0]
    shown: list[object] = [first.tobytes()]
    for action in actions:
        frame, reward, ended, info = take_step(world, action)
        alike = isinstance(frame, np.ndarray) and frame.dtype == np.uint8
        _require(alike and frame.shape == first.shape, "`step` must return frames like `reset`'s.")
        _require(np.isfinite(reward), f"`step` returned the reward {reward}.")
        unknown = set(info["events"]) - set(world.events)
        _require(not unknown, f"`step` reported {sorted(unknown)}, which `events` does not list.")
        shown.append(
            (frame.tobytes(), state_of(world, info).tobytes(), reward, tuple(info["events"]))
        )
        if ended:
            break
    return shown


def _check_demonstrator(world: World, steps: int) -> None:
    start_episode(world, 2)
    demonstrator = world.demonstrator(world.events[0], 2)
    for _ in range(steps):
        action = demonstrator.act()
        _check_action(type(world), action, "the demonstrator's action")
        _require(isinstance(demonstrator.skill, str), "the demonstrator's `skill` must be text.")
        if take_step(world, action)[2]:
            break
