import json
from pathlib import Path

import pytest
import torch
from torch import nn

import craftzoo
from craftzoo.checkpoints.families import FAMILIES, find_model_class
from craftzoo.io.config_files import find_config
from craftzoo.io.yaml_files import read_yaml
from craftzoo.testing import check_policy
from craftzoo.zoo.layers import build_encoder
from craftzoo.zoo.policy import Memory, Policy, Prediction
from tests.training import tiny

MINE = """
from craftzoo.zoo.layers import build_encoder
from craftzoo.zoo.policy import Policy, Prediction


class Reflex(Policy):
    def __init__(self, width: int = 64, **training):
        super().__init__(**training)
        self.encoder = build_encoder({"kind": "patch", "features": width})
        self.heads = self.build_heads(width)

    def predict(self, features, first=None, memory=None, goal=None):
        return Prediction(self.heads(features), features)
"""


class Recurrent(Policy):
    def __init__(self):
        super().__init__("crafter")
        self.encoder = build_encoder(tiny.ENCODER | {"features": 6})
        self.cell = nn.GRUCell(6, 5)
        self.heads = self.build_heads(5, temperature=0.2)

    def predict(self, features, first=None, memory=None, goal=None):
        rows, steps = features.shape[:2]
        state, states = memory.past[0] if memory else features.new_zeros(rows, 5), []
        for step in range(steps):
            if first is not None:
                state = state * ~first[:, step, None]
            states.append(state := self.cell(features[:, step], state))
        latent = torch.stack(states, dim=1)
        return Prediction(self.heads(latent), latent, Memory((state,), torch.zeros(rows)))


class DropsItsMemory(Recurrent):
    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features, first)


class NeverResets(Recurrent):
    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features, None, memory)


class ResetsEveryRow(Recurrent):
    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features, first.any(dim=0).expand_as(first), memory)


class MixesRows(Recurrent):
    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features - features.mean(dim=0), first, memory)


class Noisy(Recurrent):
    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features + torch.randn_like(features), first, memory)


class UnsavedState(Recurrent):
    def __init__(self):
        super().__init__()
        self.shift = torch.randn(6)

    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features + self.shift, first, memory)


class GivesLogits(Recurrent):
    def predict(self, features, first=None, memory=None, goal=None):
        found = super().predict(features, first, memory)
        return found._replace(log_probs={"action": found.log_probs["action"] + 1})


class WrongHeads(Recurrent):
    def __init__(self):
        super().__init__()
        self.heads = self.build_heads(5, logits={"action": 3})


def built_in(family):
    if family in ("vpt", "groot"):
        return find_model_class(family)(**tiny.SETTINGS[family.upper()])
    if family == "steve1":
        return craftzoo.load("crafter-steve1")
    if family == "pointer":  # Untrained, it ranks slots that are tied but for rounding errors.
        return craftzoo.load("crafting-task1")
    config = read_yaml(find_config(f"crafting/{family.removeprefix('crafting_')}", "model"))
    return find_model_class(family)(**config["model"]["init_args"])


@pytest.mark.parametrize("family", [f for f in FAMILIES if issubclass(find_model_class(f), Policy)])
def test_every_built_in_policy_keeps_the_contract(family):
    torch.manual_seed(0)
    policy = built_in(family)
    instructed = "instruction" in policy.batch_keys

    check_policy(policy, goal=policy.encode_goal(text=["stick to 36"]) if instructed else None)


def test_a_recurrent_policy_of_ones_own_passes_and_is_left_in_its_mode():
    check_policy(policy := Recurrent())

    assert policy.training


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (DropsItsMemory, "Single steps"),
        (NeverResets, "must reset the memory"),
        (ResetsEveryRow, "only its row"),
        (MixesRows, "other rows"),
        (Noisy, "always give one output"),
        (UnsavedState, "loaded export"),
        (GivesLogits, "normalised"),
        (WrongHeads, "shapes"),
    ],
)
def test_a_broken_policy_is_told_what_it_got_wrong(broken, message):
    torch.manual_seed(0)

    with pytest.raises(AssertionError, match=message):
        check_policy(broken())


@pytest.mark.slow
def test_a_minimal_policy_trains_segments_plays_and_exports(installed, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    own = ("--checkpoint", "fit/last.ckpt", "--model_class", "mine.Reflex")
    installed("record", "crafter", "--episodes", 2, "--steps", 30, "--out", "data")

    installed(
        *("fit", "--model", "mine.Reflex", "--model.width", 8, "--data.root", "data"),
        *("--data.window", 4, "--data.batch_size", 1, "--trainer.max_steps", 2),
        *("--trainer.default_root_dir", "fit"),
    )
    installed("segment", "data", *own, "--mean_length", 10, "--out", "cut")
    installed("play", "crafter/collect_wood", *own, "--episodes", 2, "--out", "play")
    refused = installed("export", "fit/last.ckpt", "--out", "export", ok=False)
    installed("export", *own[1:], "--out", "export")

    assert "--model_class" in refused.stderr
    assert (tmp_path / "cut/segments.jsonl").read_text()
    assert (tmp_path / "play/metrics.json").is_file()
    config = json.loads(Path(tmp_path, "export/config.json").read_text())
    assert (config["craftzoo"]["class"], config["settings"]["width"]) == ("mine.Reflex", 8)
