"""Write a checkpoint's loss and likeliest action for every recorded step.

Writes predictions.csv in --trainer.default_root_dir.
"""

from craftzoo.training.usage import run_training


def run_raw(argv: list[str]) -> int:
    return run_training("predict", __doc__, argv)
