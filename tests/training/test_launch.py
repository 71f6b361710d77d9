import os
import subprocess
import sys

import pytest

from tests.training import tiny
from tests.training.tiny import command, json_lines

ONE_TASK = {
    "SLURM_NTASKS": "1",
    "SLURM_JOB_NAME": "job",
    **dict.fromkeys(("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"), "0"),
}
ENDING = "--trainer.max_steps=2", "--trainer.max_epochs=3"  # within an epoch


def fit_on_two_devices(config, out, variables):
    line = tiny.arguments("fit", config, out, "--trainer.devices=2", *ENDING)
    return subprocess.run(
        [sys.executable, "-m", "craftzoo", *line],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


@pytest.mark.slow
def test_a_slurm_job_of_one_task_trains_on_all_its_devices(config, tmp_path):
    done = fit_on_two_devices(config, tmp_path, ONE_TASK)

    assert done.returncode == 0, done.stderr
    assert "Starting with 2 processes" in done.stderr
    assert done.stderr.count("Effective batch size: 6 ") == 1
    last, _ = json_lines(tmp_path / "curves.jsonl")
    assert f"Trained to step 2, val/loss {last['val/loss']:.5g}" in done.stdout


@pytest.mark.slow
def test_ranks_that_cannot_connect_name_the_variable_to_set(config, tmp_path):
    done = fit_on_two_devices(config, tmp_path, {"GLOO_SOCKET_IFNAME": "absent0"})

    assert done.returncode == 2
    assert "set GLOO_SOCKET_IFNAME" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("tasks", "flag", "message"),
    [
        ("4", "--trainer.devices=2", "do not match how this job was started"),
        ("1", "--trainer.num_nodes=2", "would wait for nodes"),
    ],
)
def test_counts_that_the_job_cannot_start_are_refused(
    tasks, flag, message, config, tmp_path, monkeypatch, capsys
):
    counts = dict.fromkeys(("SLURM_NTASKS", "SLURM_NTASKS_PER_NODE"), tasks)
    for name, value in (ONE_TASK | counts).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("MASTER_PORT", raising=False)

    assert command("fit", config, tmp_path, "--trainer.devices=2", flag) == 2

    assert message in capsys.readouterr().err
