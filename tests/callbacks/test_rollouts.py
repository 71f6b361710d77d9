"""The rollout callback in a plain Trainer. Run as a module, this file is the two-rank job."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from lightning import Callback
from torch.utils.data import DataLoader

from craftzoo.agents.policy import PolicyAgent
from craftzoo.agents.rollout import rollout
from craftzoo.callbacks.rollout import Rollouts
from craftzoo.errors import InputError
from craftzoo.worlds.tasks import load_task
from tests.agents.policies import tiny_vpt, trainer
from tests.paths import ROOT

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(LeafSpec|many workers|no logger|validation_step)"
)
TASK = "crafter/place_table"
STEP = {
    "frames": torch.zeros(2, 64, 64, 3, dtype=torch.uint8),
    "actions": {"action": torch.tensor([8, 8])},
    "first": torch.tensor([True, False]),
    "mask": torch.tensor([True, True]),
}


class Watcher(Callback):
    def __init__(self):
        self.epochs = []

    def on_train_epoch_end(self, trainer, pl_module):
        logged = {k: float(v) for k, v in trainer.callback_metrics.items() if "rollout" in k}
        assert all(module.training for module in pl_module.modules())
        self.epochs.append(logged)


def fit(policy, callbacks, **settings):
    watcher = Watcher()
    fitter = trainer(callbacks=[*callbacks, watcher], **settings)
    fitter.fit(policy, DataLoader([STEP] * 2))
    return watcher.epochs, fitter.global_rank


def expected(policy, episodes):
    outcomes = rollout(load_task(TASK), PolicyAgent(policy.eval()), episodes=episodes)
    counts = [outcome.events["place_table"] for outcome in outcomes]
    rate = sum(map(bool, counts)) / episodes
    assert rate > 0
    metrics = {"success_rate": rate, f"{TASK}/success_rate": rate}
    metrics[f"{TASK}/count"] = sum(counts) / episodes
    return pytest.approx({f"rollout/{name}": value for name, value in metrics.items()})


def test_it_logs_the_current_weights_play_every_n_epochs():
    policy = tiny_vpt(learning_rate=0.02)

    epochs, _ = fit(policy, [Rollouts([TASK], episodes=3, every_n_epochs=2)], max_epochs=2)

    assert epochs == [{}, expected(policy, 3)]


def test_a_policy_of_another_world_is_refused_before_training():
    with pytest.raises(InputError, match="action space is minecraft"):
        fit(tiny_vpt("minecraft"), [Rollouts([TASK])], max_epochs=1)


@pytest.mark.slow
def test_two_ranks_log_what_one_would_even_if_one_has_no_episode(tmp_path):
    command = [sys.executable, "-m", "tests.callbacks.test_rollouts", str(tmp_path)]

    subprocess.run(command, cwd=ROOT, check=True, timeout=300)

    for episodes in (1, 5):
        ranks = [json.loads((tmp_path / f"{episodes}-{rank}").read_text()) for rank in range(2)]
        assert ranks == [[expected(tiny_vpt(), episodes)]] * 2


if __name__ == "__main__":
    for episodes in (1, 5):
        callbacks = [Rollouts([TASK], episodes=episodes)]
        policy = tiny_vpt(learning_rate=1e-12)
        epochs, rank = fit(policy, callbacks, max_epochs=1, devices=2, strategy="ddp")
        Path(sys.argv[1], f"{episodes}-{rank}").write_text(json.dumps(epochs))
