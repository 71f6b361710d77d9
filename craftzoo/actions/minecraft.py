"""Minecraft's keyboard and mouse as VPT's two heads (Baker et al. 2022).

The world's action is a mapping, as in MineRL: 0 or 1 for each of `KEYS`, and under `camera` the
pitch and yaw in degrees.
"""

from bisect import bisect
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from craftzoo.actions.space import Actions, ActionSpace

HOTBAR = tuple(f"hotbar.{slot}" for slot in range(1, 10))
KEYS = (
    *("attack", "back", "forward", "jump", "left", "right"),
    *("sneak", "sprint", "use", "drop", "inventory", *HOTBAR),
)

# The buttons index is a mixed-radix number. Each group is a digit, most significant first: 0 for
# none of its keys, else the key's place in the group. A last digit says whether the camera moves.
_OPPOSED = (("forward", "back"), ("left", "right"))
_GROUPS = (HOTBAR, *_OPPOSED, ("sprint", "sneak"), ("use",), ("drop",), ("attack",), ("jump",))
_RADICES = (*(len(group) + 1 for group in _GROUPS), 2)
INVENTORY = 8640  # The index after all those combinations.

BINS = 11
STILL = 60  # The camera index of the middle bin on both axes.
IDLE = {"buttons": 0, "camera": STILL}
_AXES = ("pitch", "yaw")
_MIDDLE = BINS // 2
_MAX_DEGREES = 10.0
_MU = 10.0


def degrees_to_bins(degrees: ArrayLike) -> NDArray[np.int64]:
    """Quantise camera motion by the mu-law, which has finer bins near zero."""
    unit = np.clip(np.asarray(degrees, np.float64) / _MAX_DEGREES, -1, 1)
    compressed = np.sign(unit) * np.log1p(_MU * np.abs(unit)) / np.log1p(_MU)
    return np.asarray(np.rint(_MIDDLE * compressed + _MIDDLE), np.int64)


def bins_to_degrees(bins: ArrayLike) -> NDArray[np.float64]:
    compressed = (np.asarray(bins) - _MIDDLE) / _MIDDLE
    unit = np.sign(compressed) * ((1 + _MU) ** np.abs(compressed) - 1) / _MU
    return np.asarray(unit * _MAX_DEGREES, np.float64)


def carry_rounding(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round a run of turns `(T, 2)` to bins, adding what each step loses to the next.

    Rounded one by one, a slow glide of the cursor would never move at all. A step with no motion
    stays so, as a click must not slide.
    """
    levels = bins_to_degrees(np.arange(BINS)).tolist()
    edges = bins_to_degrees(np.arange(BINS - 1) + 0.5).tolist()
    rounded = []
    for turns in degrees.T.tolist():
        owed = 0.0
        for turn in turns:
            owed = owed + turn if turn else 0.0
            rounded.append(levels[bisect(edges, owed)])
            owed -= rounded[-1]
    return np.array(rounded).reshape(2, -1).T


class MinecraftSpace(ActionSpace):
    """The heads `buttons` (8641 choices) and `camera` (121)."""

    def encode(self, action: Mapping[str, ArrayLike]) -> Actions:
        """Opposed keys cancel, otherwise a group's later key wins, and `inventory` overrides all.

        Keys that `action` lacks count as not pressed.
        """
        bins = degrees_to_bins(action["camera"])
        camera = BINS * bins[..., 0] + bins[..., 1]
        pressed = {key: np.asarray(action.get(key, 0), np.bool_) for key in KEYS}
        digits = []
        for group in _GROUPS:
            digit = np.zeros_like(camera)
            for place, key in enumerate(group, start=1):
                digit = np.where(pressed[key], place, digit)
            if group in _OPPOSED:
                digit = np.where(pressed[group[0]] & pressed[group[1]], 0, digit)
            digits.append(digit)
        buttons = np.ravel_multi_index((*digits, camera != STILL), _RADICES)
        return {
            "buttons": np.where(pressed["inventory"], INVENTORY, buttons),
            "camera": np.where(pressed["inventory"], STILL, camera),
        }

    def decode(self, actions: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """The camera index counts only if the buttons index lets the camera move."""
        buttons = np.asarray(actions["buttons"])
        inventory = buttons == INVENTORY
        *digits, moves = np.unravel_index(np.where(inventory, 0, buttons), _RADICES)
        pressed = {"inventory": inventory}
        for group, digit in zip(_GROUPS, digits, strict=True):
            pressed |= {key: digit == place for place, key in enumerate(group, start=1)}
        camera = np.where((moves == 1) | inventory, actions["camera"], STILL)
        degrees = bins_to_degrees(np.stack(np.divmod(camera, BINS), axis=-1))
        return {key: np.asarray(pressed[key], np.int64) for key in KEYS} | {"camera": degrees}

    @property
    def factors(self) -> Mapping[str, tuple[tuple[str, ...], int]]:
        return {"buttons": (KEYS, 2), "camera": (_AXES, BINS)}

    def split(self, actions: Mapping[str, ArrayLike]) -> Actions:
        parts = self.decode(actions)
        bins = degrees_to_bins(parts.pop("camera"))
        return parts | {axis: bins[..., place] for place, axis in enumerate(_AXES)}

    def join(self, parts: Mapping[str, ArrayLike]) -> Actions:
        bins = np.stack([np.asarray(parts[axis]) for axis in _AXES], axis=-1)
        return self.encode({**parts, "camera": bins_to_degrees(bins)})

    def is_idle(self, actions: Actions) -> NDArray[np.bool_]:
        return np.equal(actions["buttons"], 0)


MINECRAFT = MinecraftSpace("minecraft", {"buttons": INVENTORY + 1, "camera": BINS * BINS})
