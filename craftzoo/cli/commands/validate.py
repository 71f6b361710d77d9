"""Score a checkpoint on the validation split.

Writes metrics.json in --trainer.default_root_dir.
"""


def run_raw(argv: list[str]) -> int:
    from craftzoo.cli.training.running import run_command

    return run_command("validate", __doc__, argv)
