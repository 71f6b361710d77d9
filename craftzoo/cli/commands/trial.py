"""Score a crafting policy by CraftFactory's protocol, with its failures sorted by cause.

Writes metrics.json and a video of each task. `craftzoo table` compares several trials.
"""

from argparse import ArgumentParser, Namespace

from craftzoo.cli.console import progress_bars
from craftzoo.cli.options import positive_int
from craftzoo.cli.playing import add_policy, add_run, keywords, print_outputs


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tasks", nargs="+", metavar="TASK", help="names such as crafting/task1, or YAML files")
    add_run(parser, episodes=30, per=" per group")
    add("--groups", type=positive_int, metavar="N", help="the number of groups (default: 4)")
    add_policy(parser, "a policy with Minecraft's actions", required=True)
    add("--name", help="the name of its row in a table (default: its family or class)")
    add(
        "--control",
        nargs="+",
        metavar="TASK",
        help="tasks of one drag to play again with a wrong item, and then a wrong slot, instructed",
    )
    add("--temperature", type=float, metavar="T", help="for sampling (default: the policy's own)")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.trial import trial

    with progress_bars() as progress:
        metrics = trial(**keywords(args), progress=progress)
    for row in metrics["tasks"]:
        for label, scores in {row["task"]: row, **row["controls"]}.items():
            low, high = scores["success_interval"]
            causes = [f"{count} {cause}" for cause, count in scores["failures"].items() if count]
            name = label if scores is row else f"  with the {label}"
            rate = f"{scores['success_rate']:.0%} (95% interval {low:.0%} to {high:.0%})"
            print(f"{name}: success in {rate}" + (f"; {', '.join(causes)}" if causes else ""))
    print_outputs(args)
    return 0
