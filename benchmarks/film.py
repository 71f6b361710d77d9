"""Film the planning agent's first success at a task, with its current goal under the picture."""

from argparse import ArgumentParser
from pathlib import Path

from PIL import Image

import craftzoo
from craftzoo.agents.planning import PlanningAgent
from craftzoo.agents.rollout import EpisodeSlot, Watcher, rollout
from craftzoo.reports.subtitles import subtitled
from craftzoo.worlds.tasks import load_task

ENLARGED, MILLISECONDS, LAST_MILLISECONDS = 4, 125, 2500


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.film", description=__doc__)
    parser.add_argument("out", type=Path, help="a .webp file to write")
    parser.add_argument("--task", default="crafter/diamond")
    parser.add_argument("--checkpoint", default="crafter-steve1-long")
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--seed", type=int, default=700)
    args = parser.parse_args()
    captions: dict[int, list[str]] = {}

    def note_captions(slot: EpisodeSlot) -> Watcher:
        while True:
            yield
            captions.setdefault(slot.seed, []).append(slot.caption)

    agent, count = PlanningAgent(craftzoo.load(args.checkpoint)), args.episodes
    options = {"seed": args.seed, "keep": count, "watchers": lambda slot: [note_captions(slot)]}
    outcomes = rollout(load_task(args.task), agent, episodes=count, **options)
    if not (won := next((one for one in outcomes if one.success_step), None)):
        raise SystemExit(f"None of {count} episodes succeeded. Give more --episodes.")
    pictures = [
        Image.fromarray(subtitled(frame.repeat(ENLARGED, 0).repeat(ENLARGED, 1), caption))
        for frame, caption in zip(won.frames, captions[won.seed], strict=True)
    ]
    lengths = [MILLISECONDS] * won.steps + [LAST_MILLISECONDS]
    pictures[0].save(
        args.out, save_all=True, append_images=pictures[1:], duration=lengths, quality=30
    )
    print(f"Episode {outcomes.index(won)}, {won.steps} steps: {args.out}")


if __name__ == "__main__":
    main()
