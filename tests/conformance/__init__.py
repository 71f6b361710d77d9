"""Outputs of the upstream models under rule-made weights, and checkpoints to compare them with.

`weights.py` derives every tensor from its key and shape, so its values must never change. Each
manifest in `data` names the upstream commit that computed its vectors (CPU, float32, eval mode).
"""

import json
import pickle
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from tests.conformance import weights

DATA = Path(__file__).parent / "data"


def manifest(name):
    return json.loads((DATA / f"{name}.json").read_text())


def vectors(case):
    return np.load(DATA / case["vectors"])


def tensors(case):
    return {key: torch.from_numpy(value) for key, value in weights.state_dict(case).items()}


def inputs(case):
    return {key: torch.from_numpy(value) for key, value in weights.inputs(case).items()}


def publish(case, folder, state=None):
    """Write a case in its published format, and return the path to load."""
    folder.mkdir(parents=True, exist_ok=True)
    state = tensors(case) if state is None else state
    if case["layout"] == "minestudio":
        (folder / "config.json").write_text(json.dumps(case["config"]))
        save_file(state, folder / "model.safetensors")
        return folder
    if case["family"] == "mineclip":
        torch.save({"state_dict": state}, folder / "attn.pth")
        return folder / "attn.pth"
    if case["family"] == "steve1_prior":
        torch.save(state, folder / "steve1_prior.pt")
        return folder / "steve1_prior.pt"
    (folder / "policy.model").write_bytes(pickle.dumps(case["config"]))
    torch.save(state, folder / "policy.weights")
    return folder / "policy.weights"
