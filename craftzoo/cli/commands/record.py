"""Record a world's scripted demonstrator, as shards.

The demonstrator's true segments go to truth.jsonl, for scoring boundaries and choosing prompts.
Training never reads them. Run the same command again to resume; other settings replace the
episodes in the folder.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.options import boolean, frame_size, positive_int

_SETTINGS = (
    *("steps", "noise", "size", "workers"),
    *("skills", "climb", "varied_starts", "daylight", "goals"),
    *("split", "scale", "textures"),
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("world", metavar="WORLD", help="the world to play: crafter or crafting")
    add("--out", required=True, metavar="DIR", help="the folder for the shards")
    add("--episodes", type=positive_int, default=100, metavar="N", help="how many (default: 100)")
    add("--seed", type=int, default=0, metavar="S", help="chooses the worlds (default: 0)")
    add(
        "--steps",
        type=positive_int,
        metavar="N",
        help="most actions an episode (default: 150 in crafter; in crafting, all that it takes)",
    )
    add("--noise", type=float, metavar="SHARE", help="the share of random actions (default: 0)")
    add(
        "--size",
        type=frame_size,
        metavar="N|HxW|native",
        help="the size to store frames at (default: native in crafter, 128 in crafting)",
    )
    add("--workers", type=positive_int, metavar="N", help="processes (default: one for each core)")
    add = parser.add_argument_group("crafter").add_argument
    add("--skills", nargs="+", metavar="NAME", help="the skills to pick from (default: all)")
    add(
        "--climb",
        type=float,
        metavar="SHARE",
        help="the share of episodes that climb the tool tree from nothing (default: 0.1)",
    )
    add(
        "--varied_starts",
        type=float,
        metavar="SHARE",
        help="the share of the others that start anywhere, with random goods (default: 0.8)",
    )
    add("--daylight", type=boolean, metavar="true|false", help="no night falls (default: false)")
    add(
        "--goals",
        nargs="+",
        metavar="EVENT",
        help="each episode works towards one of these and stops there (default: free play)",
    )
    add = parser.add_argument_group("crafting").add_argument
    add(
        "--split",
        metavar="NAME",
        help="drags or recipes, to train for the five tasks; paper_drags or paper_recipes, for the "
        "paper's two kinds of trajectory (default: recipes)",
    )
    add("--scale", type=int, metavar="1|2", help="the GUI scale (default: 2)")
    add("--textures", metavar="DIR", help="a folder of ITEM.png files (default: our own icons)")


def run(args: Namespace) -> int:
    from craftzoo.corpus.inputs import FAILURES_NAME
    from craftzoo.pipelines.record import TRUTH_NAME, record

    given = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    with progress_bars() as progress:
        done = record(
            args.world, args.out, episodes=args.episodes, seed=args.seed, progress=progress, **given
        )
    print_problems("failed", [f.error for f in done.failures], Path(args.out, FAILURES_NAME))
    reused = f" ({done.reused} from an earlier run)" if done.reused else ""
    print(f"{len(done.truth)} episodes{reused}, {done.frames:,} frames: {args.out}")
    print(f"{sum(map(len, done.truth.values())):,} true segments: {Path(args.out, TRUTH_NAME)}")
    return 1 if done.failures else 0
