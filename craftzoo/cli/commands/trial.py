"""Score a crafting policy by CraftFactory's protocol, with its failures sorted by cause.

Writes metrics.json and a film of each task. `craftzoo table` sets several trials side by side.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import progress_bars
from craftzoo.cli.options import positive_int


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tasks", nargs="+", metavar="TASK", help="names such as crafting/task1, or YAML files")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add("--checkpoint", required=True, metavar="C", help="a policy that follows drags")
    add("--name", help="its row in a table (default: its family)")
    add(
        "--control",
        nargs="+",
        default=[],
        metavar="TASK",
        help="those of the tasks, of one drag, to play again under wrong instructions",
    )
    add("--groups", type=positive_int, default=4, metavar="N", help="of episodes (default: 4)")
    add("--episodes", type=positive_int, default=30, metavar="N", help="in a group (default: 30)")
    add("--seed", type=int, default=0, metavar="S", help="chooses the worlds (default: 0)")
    add("--temperature", type=float, metavar="T", help="of sampling (default: the policy's own)")
    add("--device", default="cpu", help="where the policy runs, such as cuda (default: cpu)")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.trial import trial
    from craftzoo.io.metrics_file import METRICS_NAME

    options = {name: value for name, value in vars(args).items() if name != "command"}
    out = options["out"] = args.out.expanduser()
    with progress_bars() as progress:
        metrics = trial(**options, progress=progress)
    for row in metrics["tasks"]:
        for label, scores in {row["task"]: row, **row["controls"]}.items():
            low, high = scores["success_interval"]
            causes = [f"{count} {cause}" for cause, count in scores["failures"].items() if count]
            print(
                f"{label if scores is row else f'  with the {label}'}: success in "
                f"{scores['success_rate']:.0%} (95% interval {low:.0%} to {high:.0%})"
                + f"; {', '.join(causes)}"
                * bool(causes)
            )
    print(f"Metrics: {out / METRICS_NAME}")
    return 0
