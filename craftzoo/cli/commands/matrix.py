"""Play every task under every task's prompt, to see whether a policy follows its prompts.

Writes metrics.json and report.html. A score is the count of a task's event over the demonstrator's
count in the same worlds, averaged over the tasks.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import progress_bars
from craftzoo.cli.options import add_steering
from craftzoo.cli.playing import add_policy, add_run, keywords


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tasks", nargs="+", metavar="TASK", help="names, YAML files, or a world for all its tasks")
    add_run(parser, episodes=30, per=" per task and prompt")
    add_policy(parser, "a policy that follows video or text", required=True)
    add("--model_file", metavar="FILE", help="OpenAI's .model file, if it has another name")
    add(
        "--prompts",
        metavar="DIR",
        help="held-out recordings from `craftzoo record` to draw clips from, or the folder of "
        "`craftzoo skills export` (default: clips of the demonstrator in other worlds)",
    )
    add(
        "--trained_on",
        metavar="DIR",
        help="the policy's training shards, to check that --prompts are held out (default: those "
        "of its fit, if it is a .ckpt and they are still there)",
    )
    add(
        "--goal",
        choices=("text", "video"),
        help="the kind of prompt (default: text, if the policy reads it, unless --prompts)",
    )
    add_steering(parser)
    add(
        "--sweep",
        nargs="+",
        type=float,
        metavar="S",
        help="more scales of guidance, at which each task is played under its own prompt",
    )
    add(
        "--baseline",
        metavar="C",
        help="a policy that takes no goal, to play the same worlds (default for STEVE-1: itself, "
        "with no goal)",
    )
    add("--baseline_class", metavar="CLASS", help="the baseline's class, if that is your own")
    add(
        "--wrong_prompts",
        choices=("all", "mixed"),
        help="play every wrong prompt in each world (all, the default), or only one (mixed)",
    )


def run(args: Namespace) -> int:
    from craftzoo.evaluation.matrix import check_tasks, matrix
    from craftzoo.reports.following import score_text
    from craftzoo.reports.page import REPORT_NAME

    options = keywords(args)
    if args.prompts and not args.trained_on:
        check_tasks(args.tasks, args.prompts)  # before PyTorch loads
        from craftzoo.training.fitted_shards import fitted_shards

        options["trained_on"] = fitted_shards(args.checkpoint, [args.prompts])
    with progress_bars() as progress:
        metrics = matrix(**options, progress=progress)
    scores = metrics["scores"] | {f"guidance {row['guidance']:g}": row for row in metrics["sweep"]}
    for name, score in scores.items():
        if score["mean"] is not None:
            print(f"{name.replace('_', ' '):<14} {score_text(score)}")
    if metrics["settings"].get("held_out"):
        print(f"The prompts are held out from {options['trained_on']}.")
    print(f"Report: {Path(args.out, REPORT_NAME)}")
    return 0
