"""Play a task with a policy or the demonstrator, and write its scores and videos.

The seed alone chooses the worlds, so every agent gets the same ones. They never overlap with the
worlds of `craftzoo record`. A task file may name a world of your own, such as mine.Corridor.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.language import add_language, keywords_with_language
from craftzoo.cli.options import add_steering, boolean, positive_int
from craftzoo.cli.playing import add_policy, add_run, keywords, print_outputs
from craftzoo.io.metrics_file import METRICS_NAME


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", metavar="TASK", help="a name such as crafter/collect_wood, a group, or a YAML file")
    add_run(parser, episodes=30)
    add_policy(parser, "the policy that plays")
    add("--model_file", metavar="FILE", help="OpenAI's .model file, if it has another name")
    add(
        "--agent",
        metavar="A",
        help="who plays: policy (the default) or demonstrator; for long tasks also planner, "
        "tokens, or flat, which gives the planner's policy only the final goal",
    )
    add(
        "--prompts",
        "--prompt",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="videos or recordings that show what to do, or a folder from `craftzoo record` to "
        "draw clips of the task from; episodes take the clips in turn (default: clips of the "
        "demonstrator in other worlds, if the policy follows only video)",
    )
    add(
        "--texts",
        "--text",
        nargs="+",
        action="extend",
        metavar="TEXT",
        help="instructions, each in quotes; episodes take them in turn (default: the task's own, "
        "if the policy reads text)",
    )
    add(
        "--goal",
        choices=("text", "video", "none"),
        help="what the policy is given (default: text if it reads text, else video)",
    )
    add_steering(parser)
    add("--videos", type=int, default=4, metavar="N", help="episodes to save as video (default: 4)")
    add("--record", metavar="DIR", help="save every episode here, for `pack` and `segment` to read")
    add("--batch_size", type=positive_int, metavar="N", help="worlds to run at once (default: 32)")
    add("--memory", metavar="DIR", help="where the planner keeps and finds plans that worked")
    add_language(parser, "writes the planner's plans, in place of the recipe graph")

    add = parser.add_argument_group("the tokens agent (defaults: its model's)").add_argument
    add("--horizon", type=positive_int, metavar="N", help="the most steps that a behaviour lasts")
    add("--until_event", type=boolean, metavar="true|false", help="whether an event ends it sooner")
    add("--temperature", type=float, metavar="T", help="the sampling temperature; 0 is greedy")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.groups import play_group
    from craftzoo.worlds.tasks import group_members

    def play_task(task: str, out: Path) -> dict[str, Any]:
        return _play(Namespace(**vars(args) | {"task": task, "out": out}))

    def say_reused(task: str, out: Path) -> None:
        print(f"{task}: played already. Delete {out} to play it again.")

    if not group_members(args.task):
        return int("lost" in _play(args))
    out = Path(args.out).expanduser()
    summary, played = play_group(args.task, out, keywords(args), play_task, say_reused)
    print(f"{args.task}: mean success of {summary['success_rate']:.0%} over {len(played)} tasks")
    print(f"Metrics: {out / METRICS_NAME}")
    return int(any("lost" in metrics for metrics in played))


def _play(args: Namespace) -> dict[str, Any]:
    from craftzoo.pipelines.play import play

    with progress_bars() as progress:
        metrics = play(**keywords_with_language(args), progress=progress)
    (_print_score if "crafter_score" in metrics else _print_success)(args.task, metrics)
    if plans := metrics.get("plans"):
        print("Plans:", "; ".join(f"{count} by {planner}" for planner, count in plans.items()))
    print_problems("warning", metrics.get("warnings", ()), Path(args.out, METRICS_NAME))
    print_outputs(args)
    return metrics


def _print_success(task: str, metrics: dict[str, Any]) -> None:
    (low, high), counted = metrics["success_interval"], len(metrics["outcomes"])
    print(
        f"{task}: success in {metrics['success_rate']:.0%} of {counted} episodes "
        f"(95% interval {low:.0%} to {high:.0%})"
    )
    for name in filter(metrics.__contains__, ("best_reward", "return")):
        ends = metrics[f"{name}_interval"]
        spread = " (95% interval {:.2f} to {:.2f})".format(*ends) if ends else ""
        print(f"  {name:<20}{metrics[name]:6.2f}{spread}")
    for event, count in sorted(metrics["events"].items(), key=lambda item: -item[1]["mean"]):
        if count["mean"]:
            print(f"  {event:<20}{count['mean']:6.2f} per episode")


def _print_score(task: str, metrics: dict[str, Any]) -> None:
    (low, high), counted = metrics["crafter_score_interval"], len(metrics["outcomes"])
    print(
        f"{task}: a score of {metrics['crafter_score']:.1f} over {counted} episodes "
        f"(95% interval {low:.1f} to {high:.1f})"
    )
    for name, rate in sorted(metrics["achievements"].items(), key=lambda item: -item[1]):
        print(f"  {name:<20}{rate:4.0f}% of episodes")
