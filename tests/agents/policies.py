"""Small policies to play with."""

import torch
from lightning import Trainer

from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Policy, Prediction
from craftzoo.zoo.vpt import VPT


class Parrot(Policy):
    """Repeats the action that the first pixel of its prompt names."""

    takes_goal = True

    def __init__(self):
        super().__init__("crafter")

    def encode_goal(self, *, video):
        return video[:, 0, 0, 0, :1].long()

    def forward(self, frames, first=None, memory=None, goal=None):
        log_probs = torch.nn.functional.one_hot(goal, 17).float().log()
        return Prediction({"action": log_probs}, goal, Memory((), torch.zeros(len(goal))))


SIZES = {"width": 16, "heads": 2, "blocks": 1, "window": 4}
ENCODER = {"kind": "patch", "patch": 16, "channels": 4}


def tiny_vpt(action_space="crafter", **settings):
    torch.manual_seed(0)
    return VPT(action_space=action_space, encoder=ENCODER, **SIZES, **settings)


def tiny_groot():
    torch.manual_seed(0)
    parts = {"posterior": {"kind": "rings"}, "prior": {"kind": "rings"}, "fuser": {"kind": "film"}}
    return GROOT(
        action_space="crafter", encoder=ENCODER, token_width=None, goal_width=4, **parts, **SIZES
    )


def trainer(**settings):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    return Trainer(accelerator="cpu", enable_checkpointing=False, **quiet, **settings)


def save(policy, path):
    saver = trainer()
    saver.strategy.connect(policy)
    saver.save_checkpoint(path, weights_only=True)
    return path
