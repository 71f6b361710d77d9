import math
from itertools import count
from types import SimpleNamespace

import pytest

from craftzoo.callbacks import budget
from tests.training.tiny import Crash, command, json_lines

FLAGS = ("--trainer.max_steps=-1", "--trainer.log_every_n_steps=1", "--model.decay_to=0")


@pytest.fixture(autouse=True)
def six_seconds_a_step(monkeypatch):
    clock = count(step=6)
    monkeypatch.setattr(budget, "time", SimpleNamespace(process_time=lambda: next(clock)))


def logged(out, name):
    return {row["step"]: row[name] for row in json_lines(out / "curves.jsonl") if name in row}


def test_a_fit_ends_with_its_budget_and_the_rate_follows_that_clock(config, tmp_path):
    assert command("fit", config, tmp_path, *FLAGS, "--core_minutes=1") == 0

    assert logged(tmp_path, "train/core_seconds") == {10: 60}
    cosine = [0.01 * (1 + math.cos(math.pi * step / 10)) / 2 for step in range(10)]
    assert list(logged(tmp_path, "train/learning_rate").values()) == pytest.approx(cosine)


def test_a_resumed_fit_has_only_the_rest_of_its_budget(config, tmp_path, capsys):
    flags = (*FLAGS, "--core_minutes=0.6", "--checkpoint_seconds=0")
    witness = ["--trainer.callbacks+=tests.training.tiny.Witness"]
    witness += [f"--trainer.callbacks.path={tmp_path / 'seen'}", "--trainer.callbacks.crash_at=4"]
    with pytest.raises(Crash):
        command("fit", config, tmp_path, *flags, *witness)

    assert command("fit", config, tmp_path, *flags) == 0
    assert "Trained to step 6" in capsys.readouterr().out
    assert logged(tmp_path, "train/core_seconds") == {6: 36}
    assert command("fit", config, tmp_path, *flags) == 0
    assert "Already at step 6" in capsys.readouterr().out


def test_max_steps_ends_a_fit_whose_budget_is_not_spent(config, tmp_path):
    assert command("fit", config, tmp_path, "--core_minutes=9", "--model.decay_to=0") == 0

    assert logged(tmp_path, "train/learning_rate")[4] == pytest.approx(0)


@pytest.mark.parametrize("minutes", ["0", "-1", ".inf"])
def test_a_budget_must_be_positive_and_finite(config, tmp_path, capsys, minutes):
    assert command("fit", config, tmp_path, f"--core_minutes={minutes}") == 2
    assert "core-minutes" in capsys.readouterr().err
