"""A full disk, Ctrl-C and a second run on the same folder, for each command that writes."""

import signal
from functools import partial

import pytest
import torch

from tests.faults.jobs import Job, at_write, hold, limit_files, results, run

QUICK = ["pack", "segment", "fit", "download"]
SLOW = ["record", "label", "embed", "validate", "predict", "run", "play", "matrix", "skills"]
COMMANDS = [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in [*SLOW, "export"])]
TIMED = ("tensorboard/", "curves.jsonl", "config.yaml", "last.ckpt", "best.ckpt", "stages.json")


def assert_same(command, found, expected):
    """Byte for byte, but for files that hold times or their own folder's name."""
    timed = TIMED + ("metrics.json", "report.html") * (command == "run")
    found, expected = (
        {
            name: name.startswith(timed) or data
            for name, data in files.items()
            if "tfevents" not in name
        }
        for files in (found, expected)
    )
    assert [name for name in found | expected if found.get(name) != expected.get(name)] == []


def fill_the_disk(line, out, largest):
    for size in (largest // 400, largest * 3 // 4):  # The first files fail, and then the last.
        said = run(line, partial(limit_files, size), status=2, message="the disk is full")
        assert said.count("error:") == 1, said
        assert not list(out.rglob("failures.jsonl"))


def run_twice_and_interrupt(line, released):
    command = line[0]
    write = 4 if command == "fit" else 1  # its first checkpoint
    with Job(line, partial(at_write, write, partial(hold, released))) as job:
        job.wait_until_held()
        if command not in ("validate", "export"):  # One waits its turn, and one has a checksum.
            run(line, status=2, message="another run is writing here")
        job.send(signal.SIGINT, group=True)
        if command == "download":  # whose threads have to end
            released.touch()
        job.finish(130, "Stopped.")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_fault_gives_one_message_and_the_rerun_finishes(command, words, tmp_path):
    undisturbed, out = tmp_path / "undisturbed/out", tmp_path / "out"
    run(words(command, undisturbed))
    expected, line = results(undisturbed), words(command, out)

    fill_the_disk(line, out, max(map(len, expected.values())))
    run_twice_and_interrupt(line, tmp_path / "released")
    run(line)

    assert_same(command, results(out), expected)
    for path in undisturbed.glob("*.ckpt"):
        weights = (torch.load(one)["state_dict"] for one in (path, out / path.name))
        torch.testing.assert_close(*weights, rtol=0, atol=0)
