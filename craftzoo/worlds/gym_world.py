"""Any Gymnasium environment as a `World`."""

import json
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from craftzoo.actions.custom import column_names, space_of
from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.suggestions import check_keys, suggestion
from craftzoo.worlds.gym_settings import (
    NO_PICTURE,
    RENDER,
    GymSettings,
    is_picture,
    leaves,
    value_at,
)
from craftzoo.worlds.world import World

SUCCESS = "success"
_USUAL_FPS = 20.0  # for an environment that states none
_EXTRAS = {"gym_pusht": "pusht"}


class GymWorld(World):
    """Wraps the environment that `gym` describes. `gym_world` makes a subclass for each task.

    Attributes:
        env: The environment itself.
    """

    idle_action = None
    events = verdicts = (SUCCESS,)
    gym: ClassVar[GymSettings]
    _has_reported: ClassVar[bool] = False
    _steps: ClassVar[int]
    _picture: ClassVar[str]
    _places: ClassVar[tuple[str, ...]]
    _space: ClassVar["Box | Discrete[Any]"]

    def __init__(self) -> None:
        self.env, self._return = _make(self.gym, self._steps), 0.0
        self._angles = [self.state_names.index(name) for name in self.gym.angles]

    @classmethod
    def heads_for(cls, space: ActionSpace) -> dict[str, str] | None:
        """Match a policy's heads by name if the task names its actions, and otherwise in order."""
        ours = cls.actions
        names = space.names if cls.gym.actions else ours.names
        if len(space.names) != len(ours.names) or {*names} != {*ours.names}:
            return None
        pairs = dict(zip(space.names, names, strict=True))
        return pairs if all(space.heads.get(a) == ours.heads.get(pairs[a]) for a in pairs) else None

    @classmethod
    def state_names_for(cls, columns: tuple[str, ...]) -> tuple[str, ...]:
        """Use the policy's `columns` in order if the task names no state and the counts agree."""
        in_order = cls.gym.state is None and len(columns) == len(cls.state_names)
        return columns if in_order and {*columns} != {*cls.state_names} else cls.state_names

    @classmethod
    def random_action(cls, random: np.random.Generator) -> Any:
        cls._space.seed(int(random.integers(2**32)))
        drawn = np.ravel(cls._space.sample() - getattr(cls._space, "start", 0))
        return dict(zip(cls.actions.names, drawn, strict=True))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._return = 0.0
        return self._seen(dict(leaves({"observation": observation, "info": info})))

    def step(self, action: Any) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        space, numbers = self._space, np.array([action[head] for head in self.actions.names])
        if isinstance(space, Box):
            own: Any = numbers.reshape(space.shape).clip(space.low, space.high).astype(space.dtype)
        else:
            own = int(space.start + numbers[0])
        observation, reward, terminated, truncated, info = self.env.step(own)
        self._return += float(reward)
        values = dict(leaves({"observation": observation, "info": info}))
        values |= {"reward": reward, "return": self._return}
        values |= {"terminated": terminated, "truncated": truncated and not terminated}
        if isinstance(rule := self.gym.success, str):
            # Some environments report it only at the end, or only on success.
            succeeded = values.get(rule)
            type(self)._has_reported |= succeeded is not None
            if (terminated or truncated) and not self._has_reported:
                given = [place for place in values if place.startswith("info.")]
                warnings.warn(
                    f"{self.gym.id} has not given `{rule}` in a whole episode, so that counts as a "
                    f"failure. Check `success`. {suggestion(rule, given)}",
                    stacklevel=1,
                )
        else:
            succeeded = all(values[name] >= least for name, least in rule.items())
        frame, shown = self._seen(values)
        events = {"events": (SUCCESS,) if succeeded else ()}
        return frame, float(reward), bool(terminated), bool(truncated), shown | events

    def close(self) -> None:
        self.env.close()

    def _seen(self, values: Mapping[str, Any]) -> tuple[Image, dict[str, Any]]:
        frame: Any = np.zeros((0, 0, 3), np.uint8)
        if self.has_frames:
            frame = _picture(self._picture, self.env, values)
        if not self._places:
            return frame, {}
        state = np.concatenate([np.ravel(value_at(p, values)) for p in self._places], dtype=float)
        state[self._angles] %= 2 * np.pi
        return frame, {"state": state.astype(np.float32)}


def gym_world(section: Mapping[str, Any], steps: int) -> type[GymWorld]:
    """Make a world class from a task's `gymnasium` section. Episodes last at most `steps`."""
    return _world_class(json.dumps(section, default=str), steps)


@lru_cache(maxsize=32)
def _world_class(section: str, steps: int) -> type[GymWorld]:
    gym = GymSettings.parse(json.loads(section))
    with _make(gym, steps) as env:
        observation, info = env.reset(seed=0)
        values = dict(leaves({"observation": observation, "info": info}))
        observed = dict(leaves(observation, "observation"))
        picture = gym.picture or next((p for p in observed if is_picture(observed[p])), NO_PICTURE)
        if picture != NO_PICTURE:
            _picture(picture, env, values)
        space, fps = env.action_space, env.metadata.get("render_fps") or _USUAL_FPS
    state = _state_names(gym, observed, values)
    names = tuple(name for names in state.values() for name in names)
    check_keys(gym.angles, names, "In `angles`", noun="state")
    attributes = {"gym": gym, "_steps": steps, "_picture": picture, "_places": tuple(state)}
    attributes |= {"_space": space, "actions": _actions(gym, space), "fps": float(fps)}
    attributes |= {"state_names": names, "has_frames": picture != NO_PICTURE}
    return type(gym.id.rpartition(":")[2], (GymWorld,), attributes)


def _make(gym: GymSettings, steps: int) -> "gymnasium.Env[Any, Any]":
    arguments: dict[str, Any] = {"render_mode": "rgb_array"} if gym.picture == RENDER else {}
    arguments |= {"max_episode_steps": steps, "disable_env_checker": True, **gym.arguments}
    try:
        return gymnasium.make(gym.id, **arguments)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        extra = _EXTRAS.get(gym.id.partition(":")[0]) if isinstance(error, ImportError) else None
        remedy = "Check `id` and `arguments`. If a package registers it, write `id: package:NAME`."
        remedy = f"Install it with `pip install 'craftzoo[{extra}]'`." if extra else remedy
        raise InputError(f"{gym.id} cannot be made ({error}). {remedy}") from error


def _picture(place: str, env: "gymnasium.Env[Any, Any]", values: Mapping[str, Any]) -> Any:
    try:
        frame: Any = env.render() if place == RENDER else value_at(place, values)
    except gymnasium.error.Error as error:
        raise InputError(
            f"The environment cannot render ({error}). Use `picture: none`."
        ) from error
    if not is_picture(frame):
        raise InputError(f"`{place}` is not a uint8 picture (H, W, 3). Choose another `picture`.")
    return np.ascontiguousarray(frame)


def _state_names(
    gym: GymSettings, observed: Mapping[str, Any], values: Mapping[str, Any]
) -> dict[str, tuple[str, ...]]:
    """Map each source of state, such as `observation.position`, to the names of its columns."""
    if gym.state is None:
        return {
            place: column_names(place.removeprefix("observation."), np.size(value))
            for place, value in observed.items()
            if np.asarray(value).dtype.kind in "biuf" and np.ndim(value) < 3
        }
    for place, names in gym.state.items():
        if (count := np.size(value_at(place, values))) != len(names):
            raise InputError(f"`{place}` has {count} numbers. Give it as many names in `state`.")
    return {place: tuple(names) for place, names in gym.state.items()}


def _actions(gym: GymSettings, space: "gymnasium.Space[Any]") -> ActionSpace:
    if isinstance(space, Box):
        names, choices = column_names("action", space.low.size), None
    elif isinstance(space, Discrete):
        names, choices = ("action",), int(space.n)
    else:
        raise InputError(
            f"{gym.id} acts in {space}. Wrap it, so that it takes a Box or a Discrete."
        )
    if gym.actions and not len(gym.actions) == len({*gym.actions}) == len(names):
        raise InputError(f"{gym.id} needs {len(names)} different name(s) in `actions`.")
    return space_of("gymnasium", dict.fromkeys(gym.actions or names, choices))
