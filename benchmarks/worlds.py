"""Our Crafter against the package's own, and how its demonstrator plays.

python -m benchmarks.worlds speed
python -m benchmarks.worlds demonstrator
"""

import argparse
import time
from statistics import median

import crafter
import numpy as np

from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.agents.scores import summarise
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.tasks import Task, load_task, task_names

_CLIMB = ("make_wood_pickaxe", "make_stone_pickaxe", "make_iron_pickaxe", "collect_diamond")


def speed(worlds: int = 10, steps: int = 300) -> None:
    """Time the same worlds and random actions, over a day and a night, on one core."""
    for name in ("crafter.Env", "CrafterWorld"):
        resets, rates = [], []
        for seed in range(worlds + 1):
            world = crafter.Env(seed=seed) if name == "crafter.Env" else CrafterWorld()
            started = time.perf_counter()
            world.reset() if name == "crafter.Env" else world.reset(seed=seed)
            resets.append(1000 * (time.perf_counter() - started))
            actions = np.random.default_rng(seed).integers(17, size=steps).tolist()
            started = time.perf_counter()
            for action in actions:
                world.step(action)
            rates.append(steps / (time.perf_counter() - started))
        print(f"{name}: reset {_spread(resets[1:])} ms, {_spread(rates[1:])} steps a second")


def demonstrator(episodes: int = 100, seed: int = 1) -> None:
    """Play the atomic tasks, then climb from the game's own start to a diamond."""
    for task in map(load_task, task_names()):
        scores = summarise(task, rollout(task, DemonstratorAgent(), episodes=episodes, seed=seed))
        count = scores["events"][task.event]
        low, high = count["interval"]
        print(
            f"{task.name}: {scores['success_rate']:.0%}, "
            f"count {count['mean']:.1f} ({low:.1f}-{high:.1f})"
        )
    task = Task(name="climb", world="crafter", event="collect_diamond", steps=600)
    outcomes = rollout(task, DemonstratorAgent(), episodes=episodes, seed=seed)
    for event in _CLIMB:
        reached = sum(outcome.events[event] > 0 for outcome in outcomes)
        print(f"From nothing, in {task.steps} steps, {event}: {reached} of {episodes}")


def _spread(values: list[float]) -> str:
    return f"{median(values):.0f} ({min(values):.0f}-{max(values):.0f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("speed", "demonstrator"))
    {"speed": speed, "demonstrator": demonstrator}[parser.parse_args().what]()
