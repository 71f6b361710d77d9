"""A token agent small enough to train in a test."""

import torch

from craftzoo.cli.main import main
from craftzoo.zoo.groot import GROOT

LEVELS = [4, 3, 2]
GOALS = ["make_wood_pickaxe", "place_plant", "collect_wood"]
LANGUAGE = '{"model_type": "llama", "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}'  # noqa: E501


def groot(**changes):
    """Its weights are random, and its codes vary from clip to clip."""
    torch.manual_seed(0)
    settings = {
        "action_space": "crafter",
        "encoder": {"kind": "patch", "size": [64, 64], "patch": 7, "hidden": 4, "channels": 2},
        "token_width": None,
        "posterior": {"kind": "strip", "strip_rows": 2, "hidden": 8},
        "prior": {"kind": "rings"},
        "fuser": {"kind": "film", "channels": [2]},
        "levels": LEVELS,
        "goal_width": 5,
        "clip_length": 3,
        "width": 8,
        "heads": 2,
        "blocks": 1,
        "window": 3,
    }
    model = GROOT(**settings | changes).eval()
    if model.levels:
        model.posterior.dense.weight.data *= 100
    return model


def line(command, data, out, *flags):
    words = [
        *(command, "--config=omnijarvis/crafter", f"--data.root={data}", "--data.batch_size=4"),
        *(f"--model.language={LANGUAGE}", "--model.horizon=5", "--model.turns=3"),
        *("--model.warmup_steps=0", "--model.decay_to=null", "--model.learning_rate=0.02"),
        *("--data.val_fraction=0.3", "--trainer.accelerator=cpu", "--trainer.max_steps=4"),
        *("--trainer.logger=false", f"--trainer.default_root_dir={out}", *flags),
    ]
    return [str(word) for word in words]


def command(*words):
    return main(line(*words))
