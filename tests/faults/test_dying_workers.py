"""A worker or a rank that is killed must not hang its job, and a killed job leaves none behind."""

import itertools
import os
import signal
import threading
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name

import pytest
import torch

from tests.faults.jobs import Job, at_write, die, hold, results, run
from tests.training.tiny import json_lines

pytestmark = pytest.mark.slow

DIED = "a process of this job died"
LOADING = "craftzoo.datamodules.loader:Reader.fill"
DECODING = "craftzoo.recordings.video:VideoFrames.read"
TWO_RANKS = ["--trainer.devices=2", "--trainer.max_steps=100000"]


def die_once(mark):
    with suppress(FileExistsError):
        mark.touch(exist_ok=False)
        die()


def in_workers(method, number, action):
    """Call `action` at call `number` of `module:Class.method`, in each child process."""
    where, _, name = method.rpartition(".")
    owner, counter, parent = resolve_name(where), itertools.count(1), os.getpid()
    usual = getattr(owner, name)

    def counted(*arguments, **options):
        if os.getpid() != parent and next(counter) == number:
            action()
        return usual(*arguments, **options)

    setattr(owner, name, counted)


@pytest.mark.parametrize("command", ["pack", pytest.param("record", marks=pytest.mark.slow)])
def test_the_shard_of_a_killed_worker_is_written_by_another(command, words, tmp_path):
    run(words(command, tmp_path / "undisturbed"))

    fault = partial(at_write, 1, partial(die_once, tmp_path / "died"))
    run(words(command, tmp_path / "out"), fault, message="1 worker process(es) died")

    assert results(tmp_path / "out") == results(tmp_path / "undisturbed")


@pytest.mark.parametrize(
    ("command", "flags", "method"),
    [
        ("segment", ["--workers=2"], DECODING),
        ("fit", ["--data.num_workers=2"], LOADING),
    ],
)
def test_a_killed_decoder_stops_the_job_and_blames_no_recording(
    command, flags, method, words, tmp_path
):
    line = [*words(command, tmp_path / "out"), *flags]
    fault = partial(in_workers, method, 1, partial(die_once, tmp_path / "died"))

    run(line, fault, status=2, message=DIED)

    assert not (tmp_path / "out/failures.jsonl").exists()
    run(line)


def find_no_room():
    raise RuntimeError("unable to allocate shared memory(shm): No space left on device (28)")


@pytest.mark.parametrize(
    ("command", "flag"), [("segment", "--workers=2"), ("fit", "--data.num_workers=2")]
)
def test_full_shared_memory_stops_the_job_and_drops_no_batch(command, flag, words, tmp_path):
    fault = partial(in_workers, "torch:UntypedStorage._share_fd_cpu_", 1, find_no_room)

    run([*words(command, tmp_path), flag], fault, status=2, message="enlarge /dev/shm")

    assert not (tmp_path / "failures.jsonl").exists()


def hang_up_and_die():
    threading.Timer(0.3, die).start()
    raise EOFError


def test_a_worker_that_dies_while_it_hands_a_batch_over_is_one_message_too(words, tmp_path):
    fault = partial(in_workers, "multiprocessing:connection.deliver_challenge", 1, hang_up_and_die)

    run([*words("fit", tmp_path), "--data.num_workers=1"], fault, status=2, message=DIED)


@pytest.mark.parametrize(
    ("command", "flag", "method"),
    [
        ("pack", "--workers=2", DECODING),
        ("segment", "--workers=2", DECODING),
        ("fit", "--data.num_workers=2", LOADING),
    ],
)
def test_busy_workers_end_with_a_killed_parent(command, flag, method, words, tmp_path):
    fault = partial(in_workers, method, 1, partial(hold, tmp_path / "never"))

    with Job([*words(command, tmp_path / "out"), flag], fault) as job:
        job.wait_until_held()
        job.send(signal.SIGKILL, group=False)
        job.finish(-signal.SIGKILL)


def test_a_fit_saves_when_its_workers_are_told_to_end_too(words, tmp_path):
    flags = ["--data.num_workers=2", "--trainer.max_steps=100000", "--checkpoint_seconds=9999"]
    released, out = tmp_path / "released", tmp_path / "out"
    fault = partial(at_write, 3, partial(hold, released))  # its first curves, within an epoch

    with Job([*words("fit", out), *flags, "--trainer.log_every_n_steps=1"], fault) as job:
        job.wait_until_held()
        job.send(signal.SIGTERM, group=True)
        released.touch()
        job.finish(143, "Terminated.")

    assert torch.load(out / "last.ckpt")["global_step"] == 2


def test_two_ranks_stop_at_one_step_and_resume_to_the_same_weights(words, tmp_path):
    out, curves = tmp_path / "out", tmp_path / "out/curves.jsonl"

    with Job([*words("fit", out), *TWO_RANKS, "--checkpoint_seconds=9999"], anew=True) as job:
        assert job.wait_until(curves.exists), job.said
        job.send(signal.SIGTERM, group=False)
        job.finish(143, "Terminated.")
    step = torch.load(out / "last.ckpt")["global_step"]
    assert step >= json_lines(curves)[-1]["step"]

    for folder in (out, tmp_path / "unbroken"):
        run([*words("fit", folder), *TWO_RANKS, f"--trainer.max_steps={step + 5}"], anew=True)
    resumed, unbroken = (torch.load(f / "last.ckpt") for f in (out, tmp_path / "unbroken"))
    torch.testing.assert_close(resumed["state_dict"], unbroken["state_dict"], rtol=0, atol=0)


def test_the_other_ranks_end_with_a_killed_first(words, tmp_path):
    with Job([*words("fit", tmp_path), *TWO_RANKS], anew=True) as job:
        assert job.wait_until(lambda: "GLOBAL_RANK: 0" in job.said), job.said
        job.send(signal.SIGKILL, group=False)  # The second would wait half an hour for it.
        job.finish(-signal.SIGKILL)
