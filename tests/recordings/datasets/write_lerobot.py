"""Write the datasets in `lerobot/` with LeRobot itself, in an environment that has it.

    python write_lerobot.py FOLDER

LeRobot 0.3.3 wrote those of format v2.1, and LeRobot 0.4.4 those of v3.0. Both need a NumPy
before 2.4. The values are made up: every number tells its frame's place in the whole dataset, and
so does every picture.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

FPS, SIDE = 10, 64
LENGTHS = (26, 31, 23)
TASKS = ("Push the block.", "Lift the block.", "Push the block.")
CAMERAS = ("observation.images.top", "observation.images.wrist")


def picture(index, camera=0):
    """Eight stripes that spell a number in binary. The second camera counts down from 255."""
    bits = np.unpackbits(np.uint8(255 - index if camera else index))
    return np.broadcast_to(255 * bits.repeat(SIDE // 8)[None, :, None], (SIDE, SIDE, 3)).copy()


def number_in(frame):
    return int(np.packbits(frame[SIDE // 2, SIDE // 16 :: SIDE // 8, 0] > 127)[0])


def write(folder, kind):
    from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

    axes, shape = ["height", "width", "channels"], (SIDE, SIDE, 3)
    cameras = CAMERAS if kind == "video" else CAMERAS[:1]
    features = {
        "action": {"dtype": "float32", "shape": (2,), "names": ["shoulder.pos", "gripper.pos"]},
        "observation.state": {"dtype": "float32", "shape": (2,), "names": {"motors": ["a", "b"]}},
        "observation.environment_state": {"dtype": "float32", "shape": (1,), "names": None},
        "next.reward": {"dtype": "float32", "shape": (1,), "names": None},
        **{camera: {"dtype": kind, "shape": shape, "names": axes} for camera in cameras},
    }
    root = Path(folder, f"{CODEBASE_VERSION}-{kind}")
    dataset = LeRobotDataset.create("craftzoo/tiny", FPS, features, root=root)
    index = 0
    for length, task in zip(LENGTHS, TASKS, strict=True):
        for _ in range(length):
            frame = {
                "action": np.float32([index, -index]),
                "observation.state": np.float32([index + 0.25, index + 0.5]),
                "observation.environment_state": np.float32([index + 0.75]),
                "next.reward": np.float32([index / 100]),
                **{camera: picture(index, number) for number, camera in enumerate(cameras)},
            }
            if CODEBASE_VERSION == "v2.1":
                dataset.add_frame(frame, task)
            else:
                dataset.add_frame(frame | {"task": task})
            index += 1
        dataset.save_episode()
    if CODEBASE_VERSION != "v2.1":
        dataset.finalize()
    shutil.rmtree(root / "images", ignore_errors=True)


if __name__ == "__main__":
    write(sys.argv[1], "video")
    write(sys.argv[1], "image")
