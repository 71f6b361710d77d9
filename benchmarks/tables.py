"""The time and memory that tables of state take: an hour of one, and ten times the episodes."""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from benchmarks.common import machine

COLUMNS = [f"joint_{number}" for number in range(14)]
CORPORA = {"one hour": (1, 108_000), "200 episodes": (200, 300), "2,000 episodes": (2_000, 300)}


def write_tables(folder: Path, episodes: int, frames: int) -> None:
    """Reaches of two seconds between random poses, at 30 Hz."""
    folder.mkdir(parents=True)
    (folder / "game.yaml").write_text(f"fps: 30\nstate: [{', '.join(COLUMNS)}]\n")
    progress = (1 - np.cos(np.linspace(0, np.pi, 60)))[:, None] / 2
    for number in range(episodes):
        poses = np.random.default_rng(number).normal(size=(frames // 60 + 1, 1, len(COLUMNS)))
        state = np.concatenate(poses[:-1] + np.diff(poses, axis=0) * progress)
        np.savetxt(folder / f"{number}.csv", state, "%.4f", ",", header=",".join(COLUMNS))


def measure(*words: object) -> str:
    """The seconds that a command takes from its start, and its largest process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "craftzoo", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    out = parser.parse_args().out
    print(f"{machine()}\n\n| Tables | `segment` | `pack` |\n|---|---|---|")
    for number, (name, sizes) in enumerate(CORPORA.items()):
        write_tables(data := out / str(number) / "data", *sizes)
        cells = (measure(job, data, "--out", data.with_name(job)) for job in ("segment", "pack"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
