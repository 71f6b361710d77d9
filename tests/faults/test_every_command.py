"""A full disk, Ctrl-C and a second run on the same folder, for each command that writes."""

import signal
from functools import partial

import pytest

from tests.faults.jobs import Job, at_write, hold, limit_files, results, run

QUICK = ["pack", "segment", "fit", "download"]
SLOW = ["record", "label", "embed", "validate", "predict", "run", "play", "matrix", "skills"]
COMMANDS = [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in [*SLOW, "export"])]
TIMED = ("tensorboard/", "curves.jsonl", "config.yaml", "last.ckpt", "stages.json")


@pytest.fixture(scope="module")
def undisturbed(words, tmp_path_factory):
    made = {}

    def undisturbed(command):
        if command not in made:
            run(words(command, out := tmp_path_factory.mktemp(command) / "out"))
            made[command] = results(out)
        return made[command]

    return undisturbed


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


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_named_and_the_rerun_finishes(command, words, undisturbed, tmp_path):
    out, expected = tmp_path / "out", undisturbed(command)
    largest = max(map(len, expected.values()))

    for size in (largest // 400, largest // 20, largest * 3 // 4):  # Other files fail each time.
        with Job(words(command, out), partial(limit_files, size)) as job:
            said = job.finish(2, "the disk is full")
        assert said.count("error:") == 1, said
        assert not list(out.rglob("failures.jsonl"))
    run(words(command, out))

    assert_same(command, results(out), expected)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_second_run_is_refused_and_ctrl_c_loses_nothing(command, words, undisturbed, tmp_path):
    out, released = tmp_path / "out", tmp_path / "released"
    write = 3 if command == "fit" else 1  # its first checkpoint

    with Job(words(command, out), partial(at_write, write, partial(hold, released))) as job:
        job.wait_until_held()
        if command not in ("validate", "export"):  # One waits its turn, and one has a checksum.
            run(words(command, out), status=2, message="another run is writing here")
        job.send(signal.SIGINT, group=True)
        if command == "download":  # whose threads have to end
            released.touch()
        job.finish(130, "Stopped.")
    run(words(command, out))

    assert_same(command, results(out), undisturbed(command))
