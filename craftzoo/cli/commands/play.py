"""Play a task with a policy or the demonstrator, and write its scores and videos.

The worlds depend on the seed alone, and `craftzoo record` never uses them.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import progress_bars
from craftzoo.cli.options import add_steering, positive_int

_AGENTS_OWN: tuple[str, ...] = ()  # Options that only some agents take. None is "not given".


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", metavar="TASK", help="a name such as crafter/collect_wood, or a YAML file")
    add("--out", required=True, metavar="DIR", help="the folder for metrics.json and videos")
    add("--checkpoint", metavar="C", help="the policy that plays")
    add(
        "--agent",
        metavar="A",
        default="policy",
        help="who plays: policy (the default) or demonstrator",
    )
    add(
        "--prompt",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="videos or recordings that show what to do, or a folder from `craftzoo record` to "
        "draw clips of the task from; episodes take the clips in turn (default: clips of the "
        "demonstrator in other worlds, if the policy follows only video)",
    )
    add(
        "--text",
        nargs="+",
        action="extend",
        default=[],
        help="instructions, each in quotes; episodes take them in turn (default: the task's own, "
        "if the policy reads text)",
    )
    add(
        "--goal",
        choices=("text", "video", "none"),
        help="what the policy is given (default: text if it reads text, else video)",
    )
    add_steering(parser)
    add("--episodes", type=positive_int, default=30, metavar="N", help="how many (default: 30)")
    add("--seed", type=int, default=0, metavar="S", help="chooses the worlds (default: 0)")
    add("--videos", type=int, default=4, metavar="N", help="episodes to film (default: 4)")
    add(
        "--batch_size",
        type=positive_int,
        default=32,
        metavar="N",
        help="worlds that run side by side (default: 32)",
    )
    add("--device", default="cpu", help="where the policy runs, such as cuda (default: cpu)")


def run(args: Namespace) -> int:
    from craftzoo.pipelines.play import METRICS_NAME, VIDEO_FOLDER, play

    with progress_bars() as progress:
        metrics = play(
            args.task,
            args.out,
            checkpoint=args.checkpoint,
            agent=args.agent,
            prompts=args.prompt,
            texts=args.text,
            goal=args.goal,
            guidance=args.guidance,
            mineclip=args.mineclip,
            prior=args.prior,
            episodes=args.episodes,
            seed=args.seed,
            videos=args.videos,
            batch_size=args.batch_size,
            device=args.device,
            progress=progress,
            **{name: getattr(args, name) for name in _AGENTS_OWN},
        )
    low, high = metrics["success_interval"]
    print(
        f"{args.task}: success in {metrics['success_rate']:.0%} of {args.episodes} episodes "
        f"(95% interval {low:.0%} to {high:.0%})"
    )
    for event, count in sorted(metrics["events"].items(), key=lambda item: -item[1]["mean"]):
        if count["mean"]:
            print(f"  {event:<20}{count['mean']:6.2f} an episode")
    print(f"Metrics: {Path(args.out, METRICS_NAME)}")
    if args.videos:
        print(f"Videos: {Path(args.out, VIDEO_FOLDER)}")
    return 0
