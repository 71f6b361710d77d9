"""Play a task with a policy or the demonstrator, and write its scores and videos.

The seed alone chooses the worlds, so every agent gets the same ones. They never overlap with the
worlds of `craftzoo record`. A task file may name a world of your own, such as mine.Corridor.
"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.language import add_language, keywords_with_language
from craftzoo.cli.options import add_steering, boolean, positive_int
from craftzoo.cli.playing import add_policy, add_run, print_outputs
from craftzoo.io.documents import MALFORMED
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME, read_metrics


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
    from craftzoo.io.files import write_json
    from craftzoo.io.ownership import remove
    from craftzoo.worlds.tasks import group_members

    if not (members := group_members(args.task)):
        return int("lost" in _play(args))
    summary, played = Path(args.out, METRICS_NAME).expanduser(), {}
    for member in members:
        item = member.rpartition("/")[2]
        one = Namespace(**vars(args) | {"task": member, "out": Path(args.out, item)})
        played[item] = _resume_or_play(one)
        remove(summary)  # An old summary must never lie beside new results.
    rates = {item: metrics["success_rate"] for item, metrics in played.items()}
    mean = sum(rates.values()) / len(rates)
    write_json(summary, {"format": FORMAT, "success_rate": mean, "tasks": rates})
    print(f"{args.task}: mean success of {mean:.0%} over {len(rates)} tasks\nMetrics: {summary}")
    return int(any("lost" in metrics for metrics in played.values()))


def _resume_or_play(args: Namespace) -> dict[str, Any]:
    """A group takes days in real Minecraft, so a task with the same settings is not replayed."""
    from craftzoo.io.files import digest, stamp, write_text
    from craftzoo.worlds.tasks import load_task

    given = (args.checkpoint, args.model_file, args.mineclip, args.prior, *(args.prompts or ()))
    paths = [Path(name).expanduser() for name in given if name]
    files = sorted(file for path in paths for file in (path, *path.glob("*")) if file.is_file())
    key = digest(repr(args), repr(load_task(args.task)), [stamp(file) for file in files])
    saved = Path(args.out, METRICS_NAME).expanduser()
    mark = saved.with_name(".played")
    with suppress(OSError, *MALFORMED):
        if mark.read_text() == key + stamp(saved):
            print(f"{args.task}: played already. Delete {saved.parent} to play it again.")
            return read_metrics(saved.parent)
    metrics = _play(args)
    if "lost" not in metrics:
        write_text(mark, key + stamp(saved))
    return metrics


def _play(args: Namespace) -> dict[str, Any]:
    from craftzoo.pipelines.play import play

    with progress_bars() as progress:
        metrics = play(**keywords_with_language(args), progress=progress)
    (low, high), counted = metrics["success_interval"], len(metrics["outcomes"])
    print(
        f"{args.task}: success in {metrics['success_rate']:.0%} of {counted} episodes "
        f"(95% interval {low:.0%} to {high:.0%})"
    )
    for event, count in sorted(metrics["events"].items(), key=lambda item: -item[1]["mean"]):
        if count["mean"]:
            print(f"  {event:<20}{count['mean']:6.2f} per episode")
    if plans := metrics.get("plans"):
        print("Plans:", "; ".join(f"{count} by {planner}" for planner, count in plans.items()))
    print_problems("warning", metrics.get("warnings", ()), Path(args.out, METRICS_NAME))
    print_outputs(args)
    return metrics
