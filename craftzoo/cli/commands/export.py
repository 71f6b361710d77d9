"""Export a checkpoint as a folder for the Hugging Face Hub.

Writes model.safetensors, config.json and a README.md card. The folder can be given wherever a
checkpoint can, --init_from included. It has no optimiser state, so a fit cannot resume from it.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from craftzoo.cli.options import settings
from craftzoo.errors import InputError


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "checkpoint", metavar="CHECKPOINT", help="a .ckpt file, published weights or a model's name"
    )
    add("--out", required=True, metavar="DIR", help="a new folder, or an earlier export")
    add("--half", action="store_true", help="store float16, in half the space")
    add("--model_file", metavar="FILE", help="OpenAI's .model file, if its name differs")
    add("--model_class", metavar="CLASS", help="the model's class, if it is your own: mine.Reflex")
    add("--prior", metavar="CHECKPOINT", help="for STEVE-1: the prior to include")
    add("--mineclip", metavar="CHECKPOINT", help="for STEVE-1: the MineCLIP to include")

    add = parser.add_argument_group("the model card (README.md)").add_argument
    add("--about", default="", metavar="TEXT", help="one line that says what the model is")
    add(
        "--command",
        dest="commands",
        action="append",
        default=[],
        metavar="TEXT",
        help="a command that trained it; can be repeated",
    )
    add(
        "--score",
        dest="scores",
        action="append",
        nargs=2,
        default=[],
        metavar=("MEASURE", "VALUE"),
        help="a row of its table of scores; can be repeated",
    )
    add("--notes", default="", metavar="TEXT", help="Markdown to end with: method, limits")
    add("--license", metavar="ID", help="as the Hub spells it, such as mit (default: none)")


def run(args: Namespace) -> int:
    from craftzoo.checkpoints.exported import Card, export
    from craftzoo.checkpoints.loading import load
    from craftzoo.checkpoints.registry import WEIGHTS

    if Path(args.checkpoint).expanduser().resolve() == Path(args.out).expanduser().resolve():
        raise InputError(f"{args.out}: this is the checkpoint itself. Export to another folder.")
    options = settings(args)
    options["scores"] = dict(args.scores)
    out, half = options.pop("out"), options.pop("half")
    card = Card(**{field.name: options.pop(field.name) for field in fields(Card)})
    model = load(**options)
    folder = export(model, out, card=card, half=half)
    size = (folder / WEIGHTS).stat().st_size
    print(f"Exported {type(model).__name__} to {folder}: {size / 1e6:,.2f} MB.")
    return 0
