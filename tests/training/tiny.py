"""Models small enough to train in a test, on the corpus of `tests.datamodules.corpus`."""

import json
import time
from pathlib import Path

import torch
import yaml
from lightning import Callback, Trainer

from craftzoo.cli.main import main
from craftzoo.zoo.vpt import VPT

ENCODER = {"kind": "patch", "size": [6, 8], "patch": 2, "hidden": 4, "channels": 3}
SHARED = {"action_space": "crafter", "width": 8, "heads": 2, "blocks": 1, "window": 5}
SETTINGS = {
    "VPT": SHARED
    | {"encoder": ENCODER | {"features": 6, "convs": [2], "focus": [1, 2]}, "mlp_ratio": 1},
    "GROOT": SHARED
    | {
        "encoder": ENCODER,
        "token_width": None,
        "posterior": {"kind": "rings", "strip_rows": 1, "channels": 2, "hidden": 4},
        "prior": {"kind": "rings", "strip_rows": 1, "channels": 2, "hidden": 4},
        "fuser": {"kind": "film", "channels": [2], "focus": [1, 2]},
        "goal_width": 3,
        "clip_length": 4,
    },
}
DATA = {
    "VPT": ("WindowDataModule", {"window": 8}),
    "GROOT": ("SegmentDataModule", {"max_length": 12, "clip_length": 4}),
}


def vpt(**changes):
    torch.manual_seed(0)
    return VPT(**SETTINGS["VPT"] | changes)


def trainer(**options):
    quiet = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(**dict.fromkeys(quiet, False) | {"accelerator": "cpu"} | options)


def write_config(path, corpus, family="VPT"):
    data, settings = DATA[family]
    config = {
        "model": {
            "class_path": f"craftzoo.zoo.{family.lower()}.{family}",
            "init_args": SETTINGS[family] | {"learning_rate": 0.01},
        },
        "data": {
            "class_path": f"craftzoo.datamodules.{data}",
            "init_args": {"root": str(corpus), "batch_size": 3, "val_fraction": 0.4, **settings},
        },
        "trainer": {"accelerator": "cpu", "max_steps": 4, "log_every_n_steps": 2},
    }
    path.write_text(yaml.safe_dump(config))
    return path


def arguments(command, config, out, *flags):
    words = [command, "--config", config, "--trainer.default_root_dir", out, *flags]
    return [str(word) for word in words]


def command(*words):
    return main(arguments(*words))


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Crash(Exception):
    pass


class Witness(Callback):
    """Notes the steps of each training batch in `path`, and crashes before batch `crash_at`."""

    def __init__(self, path: str, crash_at: int = -1):
        self.path, self.crash_at = path, crash_at

    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        if trainer.fit_loop.total_batch_idx == self.crash_at:
            raise Crash
        with open(self.path, "a") as file:  # noqa: PTH123
            print(json.dumps([batch["recording"].tolist(), batch["step"].tolist()]), file=file)


class AwaitsTermination(Callback):
    """Holds up the first batch until the process is told to end."""

    def on_train_batch_start(self, trainer, *_):
        Path(trainer.default_root_dir, "waiting").touch()
        deadline = time.monotonic() + 60
        while not trainer.checkpoint_callback.terminated and time.monotonic() < deadline:
            time.sleep(0.01)
