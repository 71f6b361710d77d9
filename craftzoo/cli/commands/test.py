"""Score a checkpoint on the test split.

Writes metrics.json in --trainer.default_root_dir.
"""

from craftzoo.training.usage import run_training


def run_raw(argv: list[str]) -> int:
    return run_training("test", __doc__, argv)
