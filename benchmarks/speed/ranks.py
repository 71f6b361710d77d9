"""`craftzoo segment` on two ranks of one thread each, beside one such rank.

Each job is confined to a core for each rank, or one rank would decode on the spare core.
A job's time is from its first progress line to its end. Starting Python and loading the weights,
which a corpus pays for once, would otherwise be a large part of so short a run.
"""

import os
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import lightning
import torch

from benchmarks.speed.shared import build, compared, make_corpus

FRAMES, RECORDINGS = 100, 4
GAP = 1.327  # On wood.mp4, these weights then cut about every 100 frames.


def run(folder: Path, out: Path, ranks: int) -> tuple[float, float, bytes]:
    """The seconds of work, those of the whole command, and the boundaries."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:ranks]))
    command = ["taskset", "-c", cores, sys.executable]
    command += ["-m", "craftzoo", "segment", folder / "in", "--out", out]
    command += ["--checkpoint", folder / "vpt.ckpt", "--gap", str(GAP), "--report", "false"]
    command += ["--device", "cpu", "--devices", str(ranks)]
    started, working, said = time.time(), None, []
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as job:
        for line in job.stdout or ():
            said.append(line.decode())
            if working is None and line.startswith(b"Segmenting"):
                working = time.time()
    if job.returncode or working is None:
        raise SystemExit("".join(said))
    ended = (out / "summary.json").stat().st_mtime
    return ended - working, time.time() - started, (out / "boundaries.jsonl").read_bytes()


def measure(args: Namespace) -> Iterator[str]:
    with TemporaryDirectory() as scratch:
        folder, policy = Path(scratch), build(1)
        make_corpus(args.recording, FRAMES, RECORDINGS, folder / "in")
        saved = {"state_dict": policy.state_dict(), "hyper_parameters": dict(policy.hparams)}
        policy.on_save_checkpoint(saved)
        torch.save(
            saved | {"pytorch-lightning_version": lightning.__version__}, folder / "vpt.ckpt"
        )
        rounds = [
            [run(folder, folder / f"{repeat}-{ranks}", ranks) for ranks in (1, 2)]
            for repeat in range(args.repeats)
        ]
    yield f"Two ranks against one, frames a second (VPT 1x, {RECORDINGS} x {FRAMES} frames)"
    for place, name in enumerate(("at work", "with start-up")):
        one, two = ([FRAMES * RECORDINGS / pair[side][place] for pair in rounds] for side in (0, 1))
        yield compared(name, two, one)
    tables = {table for pair in rounds for _, _, table in pair}
    segments = min(tables).count(b"[") - RECORDINGS
    yield f"  {segments} segments, which {'differ' if len(tables) > 1 else 'are the same'}"
