"""A world as a user would write it. Tests copy this file to `mine.py`."""

import numpy as np

from craftzoo.actions import CustomSpace
from craftzoo.worlds import World


class Corridor(World):
    """Walk right until the exit."""

    actions = CustomSpace.parse({"name": "corridor", "heads": {"move": ["stay", "left", "right"]}})
    idle_action = {"move": "stay"}  # noqa: RUF012
    events = ("exit",)
    fps = 5

    def __init__(self, *, start=None):
        self.length = (start or {}).get("length", 6)
        self.frame = np.zeros((32, 32, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(3))
        return self.draw(), {}

    def step(self, action):
        self.place = max(0, self.place + {"stay": 0, "left": -1, "right": 1}[action["move"]])
        done = self.place == self.length
        return self.draw(), float(done), done, False, {"events": ["exit"]} if done else {}

    def expert_action(self):
        return {"move": "right"}

    def draw(self):
        self.frame[:] = 0
        self.frame[:, 4 * self.place : 4 * self.place + 4] = 255
        return self.frame
