"""A toy game, recorded as a researcher might: a video and a table for each run.

The player walks to a red or a blue coin and grabs it. The picture does not show which it wants.
"""

import csv
import json

import numpy as np

from craftzoo.recordings.video.writing import write_video

# `forward` and `mouse.dx` are names that no submodule can have.
GAME = """\
name: fetch
heads:
  move: [stay, left, right, up, down]
  forward: key
  mouse.dx: {edges: [-0.5, 0.5]}
idle: {move: stay}
columns: {frame: frame, events: event, rewards: reward, menu: paused}
"""
MOVES = {"stay": (0, 0), "left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
COLOURS = ("red", "blue")
CELLS, CELL, FPS = 4, 8, 10


def play(steps, seed):
    """The frames, and a row for each."""
    random = np.random.default_rng(seed)
    player, coins, wanted = random.integers(CELLS, size=2), random.integers(CELLS, size=(2, 2)), 0
    frames, rows = [], []
    for step in range(steps):
        cells = np.zeros((CELLS, CELLS, 3), np.uint8)
        for channel, (y, x) in zip((0, 2, 1), (*coins, player), strict=True):
            cells[y, x, channel] = 255
        frames.append(cells.repeat(CELL, axis=0).repeat(CELL, axis=1))
        dy, dx = np.sign(coins[wanted] - player).tolist()
        move = next(name for name, way in MOVES.items() if way == ((0, dx) if dx else (dy, 0)))
        paused = step % 20 == 7
        grabs = move == "stay" and not paused
        move = "stay" if paused else move
        rows.append(
            {
                "frame": step,
                "move": move,
                "forward": int(grabs),
                "mouse.dx": round(MOVES[move][1] * random.uniform(1, 3), 2) + 0.0,
                "event": f"got_{COLOURS[wanted]}" * grabs,
                "reward": 1.5 * grabs,
                "paused": int(paused),
            }
        )
        player = player + MOVES[move]
        if grabs:
            coins[wanted], wanted = random.integers(CELLS, size=2), random.integers(2)
    return frames, rows


def indices(rows):
    """What each head's actions should be, worked out without craftzoo."""
    return {
        "move": [list(MOVES).index(row["move"]) for row in rows],
        "forward": [row["forward"] for row in rows],
        "mouse.dx": [int(np.sign(row["mouse.dx"])) + 1 for row in rows],
    }


def write_table(path, rows):
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


def write_run(video, steps=40, seed=0, suffix=".csv"):
    frames, rows = play(steps, seed)
    write_video(video, frames, FPS)
    write_table(video.with_suffix(suffix), rows)
    return rows
