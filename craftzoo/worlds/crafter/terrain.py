"""Crafter's world generation, over whole arrays. It draws the same random numbers as the game's."""

from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from crafter import constants
from numpy.typing import NDArray
from opensimplex.internals import _init, _noise3

SIDE = 64
CENTRE = (SIDE // 2, SIDE // 2)
MATERIALS: tuple[str | None, ...] = (None, *constants.materials)
"""By the ids that the game's map holds."""

_ID = {name: number for number, name in enumerate(MATERIALS)}
_X, _Y = np.indices((SIDE, SIDE), np.float64).reshape(2, -1)
_DISTANCE = np.sqrt((_X - CENTRE[0]) ** 2 + (_Y - CENTRE[1]) ** 2)
_Field = NDArray[np.float64]
_Mask = NDArray[np.bool_]


class Terrain(NamedTuple):
    """A new world: material ids by `[x, y]`, creatures, and the state of its generator."""

    materials: NDArray[np.uint8]
    creatures: tuple[tuple[str, int, int], ...]
    random_state: Any


@lru_cache(maxsize=512)  # Tasks are played many times from the same worlds.
def generate(seed: int) -> Terrain:
    """The world that `crafter.Env(seed=seed)` makes at its first reset."""
    random = np.random.RandomState(hash((seed, 1)) % (2**31 - 1))
    materials, tunnels = _materials(random)
    creatures = _creatures(random, materials, tunnels)
    materials.flags.writeable = False
    return Terrain(materials.reshape(SIDE, SIDE), creatures, random.get_state())


# opensimplex's own array form starts threads, which are unsafe before a fork.
@numba.njit(cache=True)
def _simplex(x: _Field, y: _Field, z: float, order: Any, gradients: Any) -> _Field:
    values = np.empty(len(x))
    for cell in range(len(x)):
        values[cell] = _noise3(x[cell], y[cell], z, order, gradients)
    return values


def _materials(random: np.random.RandomState) -> tuple[NDArray[np.uint8], _Mask]:
    tables = _init(random.randint(0, 2**31 - 1))

    def noise(layer: float, size: int, x: _Field = _X, y: _Field = _Y) -> _Field:
        return np.asarray(_simplex(x / size, y / size, float(layer), *tables))

    clearing = 1 / (1 + np.exp(-(4 - _DISTANCE + 2 * noise(8, 3))))
    water = noise(3, 15) + 0.15 * noise(3, 5) + 0.1 - 2 * clearing
    height = (noise(0, 15) + 0.3 * noise(0, 5)) / 1.3 - (4 * clearing + 0.3 * water)
    mountain = (clearing <= 0.5) & (height > 0.15)
    lowland = (clearing <= 0.5) & ~mountain
    cave = mountain & (noise(6, 7) > 0.15) & (height > 0.3)
    bored = (noise(7, 3, 2 * _X, _Y / 5) > 0.4) | (noise(7, 3, _X / 5, 2 * _Y) > 0.4)
    tunnels = mountain & ~cave & bored
    rock = mountain & ~cave & ~tunnels
    sand = lowland & (water > 0.25) & (water <= 0.35) & (noise(4, 9) > -0.2)
    lake = lowland & ~sand & (water > 0.3)
    lava = rock & (height > 0.3) & (noise(6, 5) > 0.35)

    materials = np.select(
        [lava, rock, mountain, sand, lake],
        [_ID[name] for name in ("lava", "stone", "path", "sand", "water")],
        _ID["grass"],
    ).astype(np.uint8)
    chances = {
        "coal": (rock & (noise(1, 8) > 0), 0.85),
        "iron": (rock & (noise(2, 6) > 0.4), 0.75),
        "diamond": (rock & (height > 0.18), 0.994),
        "tree": (lowland & ~sand & ~lake & (noise(5, 7) > 0), 0.8),
    }
    for cell, name in _scatter(random, chances).items():
        materials[cell] = _ID[name]
    return materials, tunnels


def _creatures(
    random: np.random.RandomState, materials: NDArray[np.uint8], tunnels: _Mask
) -> tuple[tuple[str, int, int], ...]:
    walkable = np.isin(materials, [_ID[name] for name in constants.walkable])
    chances = {
        "cow": ((materials == _ID["grass"]) & (_DISTANCE > 3), 0.985),
        "zombie": (walkable & (_DISTANCE > 10), 0.993),
        "skeleton": (tunnels, 0.95),
    }
    return tuple((name, *divmod(cell, SIDE)) for cell, name in _scatter(random, chances).items())


def _scatter(
    random: np.random.RandomState, chances: dict[str, tuple[_Mask, float]]
) -> dict[int, str]:
    """Give each cell the first thing that is allowed there and whose draw passes its threshold."""
    names = list(chances)
    masks, thresholds = zip(*chances.values(), strict=True)
    cells, kinds = np.nonzero(np.stack(masks, axis=1))
    placed: dict[int, str] = {}
    for cell, kind in zip(cells.tolist(), kinds.tolist(), strict=True):
        if cell not in placed and random.random_sample() > thresholds[kind]:
            placed[cell] = names[kind]
    return placed
