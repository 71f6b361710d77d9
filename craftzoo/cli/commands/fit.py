"""Train a model.

Leaves last.ckpt, config.yaml, curves.jsonl and tensorboard/ in --trainer.default_root_dir. The
same command, run again, resumes.
"""


def run_raw(argv: list[str]) -> int:
    from craftzoo.cli.training.running import run_command

    return run_command("fit", __doc__, argv)
