"""Does GROOT follow a clip better when it is trained on discovered segments? A test on Push-T.

FOLDER holds people's demonstrations: `dev/` to train on and `test/` to take clips from, with their
true segments in `dev_truth.csv` and `test_truth.csv`. The world is put in a clip's first state,
and the policy is shown the clip. It has half as long again as the person took.
"""

import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import craftzoo
from craftzoo.agents.policy import PolicyAgent
from craftzoo.agents.prompts import excerpt
from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.corpus.inputs import find_sources
from craftzoo.io.documents import read_json
from craftzoo.io.files import write_json
from craftzoo.pipelines.pack import pack
from craftzoo.recordings.episode import Episode
from craftzoo.reports.pictures import BLUE, ORANGE, new_chart
from craftzoo.segmentation.timings import read_segments
from craftzoo.worlds.tasks import Task, load_task

CLIPS, SLACK = 150, 1.5
BLOCK_RADIUS = 60  # pixels. A turn of the block counts as the arc at about its ends.


def make_tables(folder: Path, data: Path, out: Path) -> dict[str, Path]:
    """The three ways to cut the training data. Fixed windows get the true mean length."""
    cut = partial(craftzoo.segment, report=False)
    truth = cut(folder / "dev", labels=folder / "dev_truth.csv", out=out / "true")
    length = round(truth.summary["mean_length"])
    cut(data, method="fixed", mean_length=length, out=out / "fixed")
    cut(data, out=out / "sbd-plus")
    return {name: out / name for name in ("fixed", "sbd-plus", "true")}


def held_out_clips(folder: Path) -> dict[str, list[Episode]]:
    """True segments, which suit one table, and as many of the same lengths at random places."""
    episodes = {source.name: source.open() for source in find_sources(folder / "test")}
    truth, random = read_segments(folder / "test_truth.csv").table, np.random.default_rng(0)
    spans = [
        (name, s) for name in episodes for s in truth[name] if s.last + 1 < len(episodes[name])
    ]
    clips: dict[str, list[Episode]] = {"true segments": [], "random windows": []}
    for place in random.permutation(len(spans))[:CLIPS]:
        name, segment = spans[place]
        episode = episodes[name]
        states = Episode(state=episode.state, state_names=episode.state_names)
        starts = segment.first, random.integers(len(episode) - len(segment))
        for found, start in zip(clips.values(), starts, strict=True):
            found.append(excerpt(states, range(start, start + len(segment) + 1)))
    return clips


def distance(state: np.ndarray, goal: np.ndarray) -> float:
    """In pixels: the pointer's distance, plus the block's, plus the arc of its turn."""
    turn = abs((state[4] - goal[4] + np.pi) % (2 * np.pi) - np.pi)
    return float(
        np.hypot(*(state - goal)[:2]) + np.hypot(*(state - goal)[2:4]) + BLOCK_RADIUS * turn
    )


def follow(policy: Any, task: Task, clips: list[Episode], shown: list[Episode]) -> float:
    """The share of the distance to the clips' last states that is gone at the closest approach."""
    slots = [EpisodeSlot(number, number, task.make_world()) for number in range(len(clips))]
    for slot, clip in zip(slots, clips, strict=True):
        slot.world.reset(seed=0)
        game, start = slot.world.env.unwrapped, clip.state[0].tolist()
        game.block.angle = start[4]  # first, because turning the block moves its origin
        game.agent.position, game.block.position = start[:2], start[2:4]
        slot.info["state"] = clip.state[0]
    (agent := PolicyAgent(policy, prompts=shown)).begin(task, slots)
    closest = [distance(clip.state[0], clip.state[-1]) for clip in clips]
    at_start, step = sum(closest), 0
    while rows := [row for row, clip in enumerate(clips) if step < SLACK * (len(clip) - 1)]:
        for row, action in zip(rows, agent.act(rows, np.empty((len(rows), 0, 0, 3))), strict=True):
            slots[row].info = slots[row].world.step(action)[4]
            closest[row] = min(
                closest[row], distance(slots[row].info["state"], clips[row].state[-1])
            )
        step += 1
    return 1 - sum(closest) / at_start


def with_interval(values: np.ndarray, sign: str = "") -> str:
    low, high = stats.t.interval(0.95, len(values) - 1, values.mean(), stats.sem(values))
    return f"{values.mean():{sign}.2f} ({low:{sign}.2f} to {high:{sign}.2f})"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    pack(args.folder / "dev", data := args.out / "data")
    tables, clips = make_tables(args.folder, data, args.out), held_out_clips(args.folder)
    pusht = load_task("pusht").to_json()
    pusht["gymnasium"] |= {
        "picture": "none",
        "arguments": {"obs_type": "environment_state_agent_pos"},
    }
    task, scores = Task(**pusht), {}
    for name, table in tables.items():
        rows = []
        for seed in range(args.seeds):
            run = args.out / f"groot-{name}-{seed}"
            if not (path := run / "following.json").exists():
                print(f"Training on {name}, seed {seed}", file=sys.stderr)
                settings = {"root": str(data), "table": str(table), "seed": seed}
                trainer = {"default_root_dir": str(run)}
                policy = craftzoo.fit(
                    "groot/pusht", data=settings, trainer=trainer, seed_everything=seed
                ).model.eval()
                found = {kind: follow(policy, task, some, some) for kind, some in clips.items()}
                own = clips["true segments"]
                write_json(path, found | {"another clip": follow(policy, task, own, own[::-1])})
            rows.append(read_json(path))
        scores[name] = {kind: np.array([row[kind] for row in rows]) for kind in rows[0]}

    kinds = list(scores["fixed"])
    print(f"| Trained on | {' | '.join(kinds)} |\n|---|{'---|' * len(kinds)}")
    for name, row in scores.items():
        print(f"| {name} | {' | '.join(with_interval(row[kind]) for kind in kinds)} |")
    leads = (with_interval(scores["sbd-plus"][kind] - scores["fixed"][kind], "+") for kind in kinds)
    print(f"| sbd-plus less fixed | {' | '.join(leads)} |")
    figure, axes = new_chart(6.4, 3)
    for kind, colour in zip(clips, (BLUE, ORANGE), strict=True):
        values = np.concatenate([row[kind] for row in scores.values()])
        axes.scatter(np.repeat(list(scores), args.seeds), values, color=colour, label=kind)
    axes.set(xlabel="trained on", ylabel="share of the distance covered", xmargin=0.2)
    figure.legend(loc="outside upper left", ncols=2, frameon=False)
    figure.savefig(args.out / "following.png", dpi=150)


if __name__ == "__main__":
    main()
