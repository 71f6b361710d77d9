"""How long a mistake takes to be refused, beside importing PyTorch and Lightning."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import timed
from benchmarks.speed.shared import compared

MISTAKES = {
    "A mistyped flag of segment": "segment bad --outt cuts",
    "A mistyped flag of fit": "fit --config vpt/crafter --model.lerning_rate 1",
    "A missing recording": "segment lost.mp4 --checkpoint crafter-vpt --out cuts",
    "A missing checkpoint": "play crafter/diamond --checkpoint lost.ckpt --out played",
    "Missing shards": "fit --config vpt/crafter --data.root lost",
    "A bad game.yaml": "segment bad --checkpoint crafter-vpt --out cuts",
    "A missing table": "skills build bad --table lost --out library",
    "A missing prompt": "play crafter/eat_cow --checkpoint crafter-groot --prompt x.mp4 --out o",
    "A missing run": "review lost",
    "A mistyped pipeline": "run demp --out demo",
}


def measure(args: Namespace) -> Iterator[str]:
    def seconds(*words: str, status: int) -> float:
        command = [sys.executable, *words]
        taken, done = timed(lambda: subprocess.run(command, cwd=folder, capture_output=True))
        assert done.returncode == status, done.stderr
        return taken

    yield "Seconds to refuse, against importing PyTorch and Lightning"
    with TemporaryDirectory() as folder:
        (bad := Path(folder, "bad")).mkdir()
        (bad / "game.yaml").write_text("name: toy\nheadz: {}\n")
        (bad / "take.csv").write_text("x\n1\n")
        rounds = range(args.repeats)
        importing = [seconds("-c", "import torch, lightning", status=0) for _ in rounds]
        for name, line in MISTAKES.items():
            taken = [seconds("-m", "craftzoo", *line.split(), status=2) for _ in rounds]
            yield compared(name, taken, importing, digits=2)
