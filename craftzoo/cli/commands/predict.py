"""Write a checkpoint's loss and likeliest action for every recorded step.

Writes predictions.csv in --trainer.default_root_dir.
"""


def run_raw(argv: list[str]) -> int:
    from craftzoo.cli.training.running import run_command

    return run_command("predict", __doc__, argv)
