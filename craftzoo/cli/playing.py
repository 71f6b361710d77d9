"""The options and the output that the commands which play a world have in common."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from craftzoo.cli.options import positive_int, settings


def add_run(parser: ArgumentParser, *, episodes: int, per: str = "") -> None:
    """Add `--out`, `--episodes`, `--seed` and `--device`. `per` is such as " per group"."""
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the folder to write to")
    count = f"the number of episodes{per} (default: {episodes})"
    add("--episodes", type=positive_int, default=episodes, metavar="N", help=count)
    add("--seed", type=int, default=0, metavar="S", help="chooses the worlds (default: 0)")
    add("--device", default="cpu", help="where models run, such as cuda (default: cpu)")


def add_policy(parser: ArgumentParser, purpose: str, *, required: bool = False) -> None:
    """Add `--checkpoint`, whose help is `purpose`, and `--model_class`."""
    add = parser.add_argument
    add("--checkpoint", required=required, metavar="C", help=purpose)
    add("--model_class", metavar="CLASS", help="its class, if that is your own: mine.Reflex")


def keywords(args: Namespace) -> dict[str, Any]:
    """The options that were given, as arguments for the job that has the same names."""
    return {name: value for name, value in settings(args).items() if value is not None}


def print_outputs(args: Namespace) -> None:
    """Say where the metrics and the videos are."""
    from craftzoo.evaluation.playing import VIDEO_FOLDER
    from craftzoo.io.metrics_file import METRICS_NAME

    print(f"Metrics: {Path(args.out, METRICS_NAME)}")
    if getattr(args, "videos", 0) and Path(args.out, VIDEO_FOLDER).exists():
        print(f"Videos: {Path(args.out, VIDEO_FOLDER)}")
