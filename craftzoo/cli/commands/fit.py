"""Train a model.

Writes last.ckpt, best.ckpt (the lowest validation loss), config.yaml, curves.jsonl and tensorboard/
in --trainer.default_root_dir. To resume, run the same command again.
"""

from craftzoo.training.usage import run_training


def run_raw(argv: list[str]) -> int:
    return run_training("fit", __doc__, argv)
