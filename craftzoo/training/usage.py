"""The options that `fit`, `validate`, `test` and `predict` add to Lightning's, and their help.

A bare `--help` is answered from here, without the seconds that importing Lightning takes.
"""

from argparse import ArgumentParser
from typing import Any, NamedTuple

from craftzoo.io.config_files import shipped_configs

TRAINER_HELP = "--trainer.help"
_FROM_LIGHTNING = (
    ("--config", "NAME_OR_FILE", "A shipped config or a YAML file. Later ones override earlier."),
    ("--model", "CLASS", "A family, such as groot, or your own class, such as mine.Reflex."),
    ("--data.root", "DIR", "The shards, from `craftzoo pack` or `craftzoo record`."),
    ("--trainer.default_root_dir", "DIR", "Where results go. By default, runs/CONFIG."),
    ("--seed_everything", "N", "The seed of the weights and of training's noise. By default, 0."),
    ("--model.SETTING", "VALUE", "A setting of the model, such as --model.learning_rate 1e-4."),
    ("--data.SETTING", "VALUE", "A setting of the datamodule, such as --data.batch_size 8."),
    ("--trainer.SETTING", "VALUE", "A setting of the Trainer, such as --trainer.devices 2."),
    ("--optimizer", "CLASS", "In place of the model's AdamW, such as SGD with --optimizer.lr 0.1."),
    ("--lr_scheduler", "CLASS", "In place of the model's schedule. It steps once in each epoch."),
    ("--model.help", "CLASS", "List the settings of a model, such as craftzoo.zoo.vpt.VPT."),
    ("--data.help", "CLASS", "List the settings of a datamodule, such as WindowDataModule."),
    ("--trainer.callbacks.help", "CLASS", "List a callback's settings."),
    (TRAINER_HELP, None, "The full help, which lists the Trainer's settings."),
    ("--print_config", None, "Print every setting as YAML, and run nothing."),
)


class Option(NamedTuple):
    flag: str
    kind: Any
    default: object
    metavar: str
    text: str


def own_options(command: str) -> list[Option]:
    """All four take those of `fit`, so that its config.yaml serves them too."""
    fitting = command == "fit"
    checkpoint = "A .ckpt to resume from" if fitting else "Any checkpoint"
    last = "or best or last (the default) for that one in --trainer.default_root_dir."
    own_class = "The class of a checkpoint that holds a model of your own, such as mine.Reflex."
    untrained = "Not used by fit." if fitting else "Score an untrained model, as a baseline."
    of_fit = [
        Option("--init_from", str | None, None, "C", "Any checkpoint, to start a new fit from."),
        Option("--checkpoint_seconds", float, 30.0, "S", "Seconds between saves of last.ckpt."),
        Option("--core_minutes", float | None, None, "M", "End after this much processor time."),
        Option("--mineclip", str | None, None, "C", "STEVE-1's MineCLIP, to keep in last.ckpt."),
        Option("--prior", str | None, None, "C", "STEVE-1's prior, to keep in last.ckpt."),
    ]
    return [
        Option("--ckpt_path", str | None, None, "C", f"{checkpoint}, {last}"),
        Option("--model_class", str | None, None, "CLASS", own_class),
        *(option if fitting else option._replace(text="Used only by fit.") for option in of_fit),
        Option("--random_weights", bool, False, "true", untrained),
        Option("--model_file", str | None, None, "FILE", "OpenAI's .model file, for its .weights."),
    ]


def configs_note() -> str:
    return f"Configs: {', '.join(shipped_configs('model'))}."


def run_training(command: str, description: str, argv: list[str]) -> int:
    """What each of the four commands' modules calls."""
    if argv in (["--help"], ["-h"]):
        _summary(command, description).parse_args(argv)  # It prints, and exits.
    from craftzoo.training.arguments import Arguments
    from craftzoo.training.early_checks import check_early

    flags = [flag for flag, _, _ in _FROM_LIGHTNING if "SETTING" not in flag]
    flags += [option.flag for option in own_options(command)]
    check_early(Arguments.split(argv), flags, fitting=command == "fit")
    from craftzoo.training.running import run_command

    return run_command(command, description, ["--help" if w == TRAINER_HELP else w for w in argv])


def _summary(command: str, description: str) -> ArgumentParser:
    usage = "%(prog)s --config NAME_OR_FILE [--data.root DIR] [OPTION ...]"
    parser = ArgumentParser(f"craftzoo {command}", usage, description, configs_note())
    own = [(option.flag, option.metavar, option.text) for option in own_options(command)]
    for flag, metavar, text in (*_FROM_LIGHTNING, *own):
        if metavar:
            parser.add_argument(flag, metavar=metavar, help=text)
        else:
            parser.add_argument(flag, action="store_true", help=text)
    return parser
