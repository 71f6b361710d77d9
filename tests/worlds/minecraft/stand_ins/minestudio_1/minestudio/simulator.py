import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from stand_in import KEYS, Env, note


class ChatEnv(Env):
    def execute_cmd(self, command):
        note("command", command)
        if command.startswith("/summon"):
            self.toy.stats["use_item"]["bow"] += 1  # Set-up can move the counters.
        return self.step({"camera": [0, 0]})


class MinecraftSim:
    """Everything but the image is in `info`, one dict that is never cleared."""

    def __init__(
        self,
        action_type="agent",
        obs_size=(224, 224),
        render_size=(640, 360),
        seed=0,
        inventory=None,
        preferred_spawn_biome=None,
    ):
        if not Path(os.environ["MINESTUDIO_DIR"], "engine/build/libs/mcprec-6.13.jar").exists():
            input("Download the engine? ")
            sys.exit(0)
        assert (action_type, tuple(render_size)) == ("env", (640, 360))
        self.env, self.seed, self.info = ChatEnv(inventory or {}, preferred_spawn_biome), seed, {}
        self.env.seed(seed)
        self.image = np.zeros((obs_size[1], obs_size[0], 3), np.uint8)

    def noop_action(self):
        keys = [key for key in KEYS if key not in ("drop", "swapHands", "ESC")]
        return {**dict.fromkeys(keys, np.array(0)), "camera": np.zeros(2), "chat": ""}

    def reset(self):
        return self.wrap(self.env.reset(), {})

    def step(self, action):
        assert action.keys() == self.noop_action().keys()
        seen, reward, done, info = self.env.step(action)
        seen, info = self.wrap(seen, info)
        return seen, reward, done, done, info

    def wrap(self, seen, info):
        toy = self.env.toy
        stacks = [toy.slots.get(slot) for slot in range(36)]
        self.info.update(seen, **info, is_gui_open=bool(toy.screen))
        self.info["inventory"] = {
            slot: {"type": stack[0], "quantity": len(stack)}
            if stack
            else {"type": ("none", "air")[slot % 2], "quantity": slot % 2}
            for slot, stack in enumerate(stacks)
        }
        for kind in ("use_item", "craft_item", "mine_block", "kill_entity"):
            self.info[kind] = defaultdict(lambda: 0, toy.stats.get(kind, {}))
        return {"image": self.image}, self.info

    def close(self):
        self.env.close()
