"""Train a model.

Leaves last.ckpt, config.yaml, curves.jsonl and tensorboard/ in --trainer.default_root_dir. The
same command, run again, resumes.
"""

from craftzoo.training.usage import run_training


def run_raw(argv: list[str]) -> int:
    return run_training("fit", __doc__, argv)
