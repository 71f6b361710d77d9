"""Kills at random moments, each followed by a restart, change no shard and no boundary.

CRAFTZOO_KILLS and CRAFTZOO_KILL_SEED set their number and their seed.
"""

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack

import pytest
import torch
import yaml

from tests.faults.jobs import Job, results, run
from tests.synthetic import write_recording

KILLS = int(os.environ.get("CRAFTZOO_KILLS", "20"))
SEED = int(os.environ.get("CRAFTZOO_KILL_SEED", "0"))
COMMANDS = ["pack", "segment", "run"]
RECORDINGS, STEPS = 12, 60
MOST_IN_A_ROUND = 7
MOST_DELAY = 0.03  # seconds; about what a unit of work takes
PIPELINE = """
data: pack {home}/videos --size 6x8 --workers 2 --out {{here}}
predictor: >-
  fit --config {config} --data.root {{data}} --trainer.max_steps {steps} --checkpoint_seconds 0
  --trainer.log_every_n_steps 1 --trainer.default_root_dir {{here}}
segments: >-
  segment {{data}} --checkpoint {{predictor}}/last.ckpt --mean_length 15 --device cpu
  --report false --out {{here}}
"""


def packed(folder):
    return len(list(folder.glob("shards/*.tar"))) / RECORDINGS


def fitted(folder):
    curves = folder / "curves.jsonl"
    return curves.read_bytes().count(b'"train/loss"') / STEPS if curves.exists() else 0


def segmented(folder):
    made = [*folder.glob("features/*.f32"), *folder.glob(".results/[!.]*")]
    return len(made) / (2 * RECORDINGS + 1)


# For each of a command's parts: its folder, the share of it that is done, and its last file.
PARTS = {
    "pack": [("", packed, "manifest.json")],
    "segment": [("", segmented, "report.html")],
    "run": [
        ("data", packed, "manifest.json"),
        ("predictor", fitted, "../segments"),
        ("segments", segmented, "summary.json"),
    ],
}


@pytest.fixture(scope="module")
def lines(home, tmp_path_factory):
    own = tmp_path_factory.mktemp("kills")
    for seed in range(RECORDINGS):
        write_recording(own / f"videos/{seed}.mp4", 130 + seed, seed, {60: "mine_block:dirt"})
    stages = yaml.safe_load(PIPELINE.format(home=own, config=home / "vpt.yaml", steps=STEPS))
    (own / "pipeline.yaml").write_text(yaml.safe_dump({"stages": stages}, sort_keys=False))
    cutting = [f"--checkpoint={home}/predictor", "--mean_length=15", "--device=cpu", "--workers=2"]
    return {
        "pack": ["pack", own / "videos", "--workers=2"],
        "segment": ["segment", own / "videos", *cutting],
        "run": ["run", own / "pipeline.yaml"],
    }


def outcome(folder):
    """The bytes of every shard, manifest and table, and the weights."""
    endings = (".tar", "manifest.json", "boundaries.jsonl", "segments.jsonl", "failures.jsonl")
    found = {name: data for name, data in results(folder).items() if name.endswith(endings)}
    for path in folder.glob("*/last.ckpt"):
        found |= {name: x.numpy().tobytes() for name, x in torch.load(path)["state_dict"].items()}
    return found


def kill_and_restart(words, out, count, draw):
    """Kill the job up to `count` times, then let it finish. Returns the kills that hit live work.

    A kill comes a random time after a random share of one part is done, and only once this start
    has done some work of its own. The restart follows at once, whatever is left of the job.
    """
    parts, hits = PARTS[words[0]], []
    moments = sorted((n % len(parts), draw.uniform(0, 0.85)) for n in range(count))
    with ExitStack() as stack:
        killed = []
        for part, share in moments:
            name, done, last = parts[part]
            least, job = max(share, done(out / name)), Job([*words, "--out", out])
            stack.enter_context(job)
            job.wait_until(lambda: done(out / name) > least or (out / name / last).exists())  # noqa: B023
            time.sleep(draw.uniform(0, MOST_DELAY))
            job.send(signal.SIGKILL, group=(group := draw.random() < 0.5))
            status = job.status()
            assert status in (0, -signal.SIGKILL), job.said
            killed.append((job, status))
            if status and done(out / name) > least and not (out / name / last).resolve().exists():
                hits.append(f"{words[0]} {name}, {'all processes' if group else 'the parent'}")
        run([*words, "--out", out])
        for job, status in killed:
            job.finish(status)
    return hits


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_kills_at_random_moments_change_nothing(command, lines, tmp_path):
    wanted = len(range(COMMANDS.index(command), KILLS, len(COMMANDS)))
    draw, hits = random.Random(f"{SEED} {command}"), []
    run([*lines[command], "--out", tmp_path / "undisturbed"])
    expected = outcome(tmp_path / "undisturbed")
    assert len(expected) > (1 if command == "segment" else RECORDINGS)

    # On a busy machine a kill can come too late. It does not count, and another round makes it up.
    for number in range(3 * wanted):
        if len(hits) < wanted:
            out, count = tmp_path / str(number), min(wanted - len(hits), MOST_IN_A_ROUND)
            hits += kill_and_restart(lines[command], out, count, draw)
            found = outcome(out)
            assert [
                name for name in found | expected if found.get(name) != expected.get(name)
            ] == []

    print(
        f"\n{len(hits)} kills in {len(list(tmp_path.iterdir())) - 1} round(s):", dict(Counter(hits))
    )
    assert len(hits) == wanted
