"""Record a world's scripted demonstrator, or a trained policy, as shards.

The demonstrator's true segments go to truth.jsonl, for scoring boundaries and choosing prompts.
Training never reads them. An agent's successes go to successes.jsonl, a table to fine-tune it on.
Run the command again to resume, or with more --episodes to add some.
A folder that was recorded with other settings is refused, and nothing in it is replaced.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import progress_bars
from craftzoo.cli.corpus_jobs import report_failures
from craftzoo.cli.options import boolean, frame_size, positive_int
from craftzoo.cli.playing import add_policy, add_run, keywords


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "world",
        metavar="WORLD",
        help="crafter, crafting or a class such as mine.Corridor; or a task's name or YAML file",
    )
    add_run(parser, episodes=100)
    add_policy(parser, "a policy to record in place of the demonstrator")
    add("--agent", metavar="A", help="who plays with it: policy (default), planner, flat or tokens")
    add(
        "--corrections",
        type=boolean,
        metavar="true|false",
        help="store what the demonstrator would have done in the agent's place (default: false)",
    )
    add(
        "--assist", type=float, metavar="SHARE", help="the share of corrections played (default: 0)"
    )
    add(
        "--steps",
        type=positive_int,
        metavar="N",
        help="the most actions per episode (default: the task's, 150 in crafter, 4000 in crafting)",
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
    add("--daylight", type=boolean, metavar="true|false", help="keep night away (default: false)")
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
        "paper's two kinds of trajectory; the manual lists others (default: recipes)",
    )
    add("--scale", type=int, metavar="1|2", help="the GUI scale (default: 2)")
    add("--textures", metavar="DIR", help="a folder of ITEM.png files (default: our own icons)")
    add(
        "--annotations",
        type=boolean,
        metavar="true|false",
        help="false stores only frames, actions and instructions (default: true)",
    )


def run(args: Namespace) -> int:
    from craftzoo.pipelines.record import record
    from craftzoo.segmentation.table import SUCCESSES_NAME, TRUTH_NAME

    with progress_bars() as progress:
        done = record(**keywords(args), progress=progress)
    reused = f" ({done.reused} from an earlier run)" if done.reused else ""
    print(f"{len(done.truth)} episodes{reused}, {done.frames:,} frames: {args.out}")
    segments = sum(map(len, done.truth.values()))
    if args.checkpoint and segments and not args.corrections:
        print(f"{segments:,} successes: {Path(args.out, SUCCESSES_NAME)}")
    elif segments and not args.checkpoint:
        print(f"{segments:,} true segments: {Path(args.out, TRUTH_NAME)}")
    return report_failures(done.failures, args.out)
