from collections import Counter
from types import SimpleNamespace

import numpy as np
from stand_in import KEYS, Env

NAMES = ["air", "dirt", "oak_log", "sheep"]
VPT = {
    "resolution": [640, 360],
    "fov_range": [70, 70],
    "gamma_range": [2, 2],
    "guiscale_range": [1, 1],
    "cursor_size_range": [16.0, 16.0],
}


class HumanSurvival:
    def __init__(self, **settings):
        assert settings == VPT
        self.agent_start = self.create_agent_start()

    def create_agent_start(self):
        return [SimpleNamespace(own=True)]

    def make(self):
        start = {key: value for one in self.agent_start for key, value in vars(one).items()}
        assert start["own"]
        return SurvivalEnv(start.get("inventory", {}), start.get("category"))


class SurvivalEnv(Env):
    """Statistics are in the observation: dense, as arrays that are floats while they are 0."""

    action_space = SimpleNamespace(
        no_op=lambda: {**dict.fromkeys(KEYS, np.array(0)), "camera": np.zeros(2, np.float32)}
    )

    def observe(self):
        held = Counter(item for slot in range(36) for item in self.toy.slots.get(slot, ()))
        counters = {**self.toy.stats, "kill_entity": Counter(), "inventory": held}
        seen = super().observe()
        for kind, counts in counters.items():
            seen[kind] = {name: np.array(counts[name] or 0.0) for name in (*NAMES, *counts)}
        return seen
