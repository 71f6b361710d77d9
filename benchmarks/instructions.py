"""Does the token agent do what it is told, or follow one routine?

python -m benchmarks.instructions crafter-tokens [--picture docs/tokens.png]

Each instruction is played in the same worlds, from nothing, until its event happens or the steps
run out. A cell is the share of episodes in which the column's event happened.

For an agent that ignores its instruction, two cells that mirror each other add up to the share of
episodes with either event, so to at least the larger of their diagonal cells. The last line counts
the pairs that stay under half of that. A pair in which one event needs the other cannot.
"""

import argparse
from pathlib import Path

import numpy as np

from craftzoo.agents.rollout import rollout
from craftzoo.agents.tokens import TokenAgent
from craftzoo.checkpoints.loading import load_family
from craftzoo.reports.pictures import INK, new_chart
from craftzoo.segmentation.words.captions import plain_words
from craftzoo.worlds.tasks import Task

GOALS = (
    *("collect_drink", "eat_cow", "place_plant", "make_wood_sword", "make_wood_pickaxe"),
    *("collect_coal", "make_stone_sword", "make_stone_pickaxe", "place_furnace"),
)


def shares(agent: TokenAgent, episodes: int, seed: int, steps: int) -> np.ndarray:
    """`(instructions, events)`, both in the order of `GOALS`."""
    rows = []
    for goal in GOALS:
        task = Task(name=goal, world="crafter", event=goal, steps=steps, ends_on_success=True)
        outcomes = rollout(task, agent, episodes=episodes, seed=seed, batch_size=episodes)
        rows.append([np.mean([one.events[event] > 0 for one in outcomes]) for event in GOALS])
        print(f"{plain_words(goal):<20}", *(f"{share:5.0%}" for share in rows[-1]), flush=True)
    return np.array(rows)


def draw(matrix: np.ndarray, path: Path) -> None:
    figure, axes = new_chart(6.4, 4.6)
    axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    names = [plain_words(goal) for goal in GOALS]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="What happened, in % of episodes", ylabel="Instruction")
    for (row, column), share in np.ndenumerate(matrix):
        colour = "white" if share > 0.6 else INK
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkpoint")
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--seed", type=int, default=700)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--picture", type=Path, help="a PNG to write")
    args = parser.parse_args()
    agent = TokenAgent(load_family(args.checkpoint, "omnijarvis"))
    matrix = shares(agent, args.episodes, args.seed, args.steps)
    diagonal = matrix.diagonal()
    apart = (matrix + matrix.T < np.maximum.outer(diagonal, diagonal) / 2)[
        np.triu_indices(len(GOALS), 1)
    ]
    print(f"Told apart: {apart.sum()} of {len(apart)} pairs")
    if args.picture:
        draw(matrix, args.picture)


if __name__ == "__main__":
    main()
