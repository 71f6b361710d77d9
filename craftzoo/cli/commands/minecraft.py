"""Check your install of real Minecraft, by playing a short script in it.

The game runs under the Python named in CRAFTZOO_MINECRAFT_PYTHON, through MineStudio or MineRL 1.0
(CRAFTZOO_MINECRAFT_BACKEND chooses). The exit status is 1 if a check fails, and 2 if the game does
not start.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.options import positive_int


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--video", metavar="FILE", help="save what the game showed, as an MP4")
    add("--seed", type=positive_int, default=1, metavar="S", help="the world seed (default: 1)")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.minecraft_check import check_minecraft

    print("Starting the game, which can take a few minutes.", file=sys.stderr)
    failed, video = 0, Path(args.video).expanduser() if args.video else None
    for name, passed, detail in check_minecraft(seed=args.seed, video=video):
        print(f"{'ok' if passed else 'FAILED':<8}{name}: {detail}", flush=True)
        failed += not passed
    if failed:
        print("Water or a tree at the start can spoil a check: see --video, or try another --seed.")
    return int(failed > 0)
