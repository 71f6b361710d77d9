"""Score a checkpoint on the validation split.

Writes metrics.json in --trainer.default_root_dir.
"""

from craftzoo.training.usage import run_training


def run_raw(argv: list[str]) -> int:
    return run_training("validate", __doc__, argv)
