"""What both stand-ins share: MineRL's old gym environment, with its quirks and its failures.

`STAND_IN` names a folder. Every call is noted in `calls.jsonl` there. Each launch takes the next
fault from `faults.json`, as `[kind, tick]`, counted over the launch's life.
"""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from toy_game import Toy

KEYS = ["attack", "use", "pickItem", "forward", "back", "left", "right", "jump", "sneak", "sprint"]
KEYS += ["inventory", "drop", "swapHands", "ESC", *(f"hotbar.{n}" for n in range(1, 10))]
FOLDER = Path(os.environ["STAND_IN"])
POV = np.zeros((360, 640, 3), np.uint8)[::-1]  # A read-only view with a negative stride.
POV[180:] = 200, 100, 50
POV.flags.writeable = False


def note(call, value=None):
    with (FOLDER / "calls.jsonl").open("a") as file:
        file.write(json.dumps([call, value]) + "\n")


class Env:
    def __init__(self, inventory, biome):
        self.inventory, self.biome = inventory, biome
        self.java, self.next_seed, self.done, self.ticks = None, None, True, 0

    def seed(self, seed):
        assert type(seed) is int
        self.next_seed = seed

    def reset(self):
        if self.java is None:
            self.launch()
        if self.fault[0] == "busy":
            raise TimeoutError("timed out")
        note("reset", {"seed": self.next_seed, "biome": self.biome})
        self.next_seed, self.done, self.toy = None, False, Toy(self.inventory)
        self.toy.stats["mine_block"]["oak_log"] = 7  # Counters may carry on from earlier play.
        return self.observe()

    def launch(self):
        faults = json.loads((FOLDER / "faults.json").read_text())
        (FOLDER / "faults.json").write_text(json.dumps(faults[1:]))
        self.fault = faults[0] if faults else (None, 0)
        script = "echo Java says hello; exec sleep 600"
        self.java = subprocess.Popen(["sh", "-c", script], start_new_session=True)
        logs = Path(os.environ.get("MALMO_MINECRAFT_OUTPUT_LOGDIR", "."), "logs")
        logs.mkdir(parents=True, exist_ok=True)
        (logs / "mc_1.log").write_text("java.lang.OutOfMemoryError")
        note("launch", [os.getpid(), self.java.pid])

    def step(self, action):
        if self.done:
            raise RuntimeError("Attempted to step an environment server with done=True")
        print("a stray print")
        os.write(1, b"\0\0\0\x01 and some stray bytes")
        self.ticks += 1
        fault = self.fault[0] if self.ticks == self.fault[1] else None
        if fault == "crash":
            os._exit(3)
        if fault == "exit":
            raise SystemExit(0)
        if fault == "hang":
            note("hang")
            time.sleep(600)
        if fault == "disconnect":
            self.done = True
            self.toy.stats["mine_block"]["oak_log"] += 99  # The observation is a random one.
            return self.observe(), 0, True, {"error": "Connection timed out!"}
        sent = {key: " ".join(map(str, np.ravel(action.get(key, 0)))) for key in KEYS}
        self.toy.tick({key for key in KEYS if int(sent[key])}, *np.ravel(action["camera"]).tolist())
        self.done = fault == "die"
        return self.observe(), 0, self.done, {"isGuiOpen": bool(self.toy.screen)}

    def observe(self):
        place = {"xpos": 0.5, "ypos": 64, "zpos": 0.5, "pitch": self.toy.pitch, "yaw": 0}
        return {
            "pov": POV,
            "equipped_items": {"mainhand": {"type": self.toy.held, "damage": 0, "maxDamage": 0}},
            "location_stats": {key: np.array(value) for key, value in place.items()},
        }

    def close(self):
        note("close")
        if self.java and self.fault[0] != "linger":
            self.java.kill()
            self.java.wait()
