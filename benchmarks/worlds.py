"""Our Crafter against the package's own, the crafting world, and how their demonstrators play.

python -m benchmarks.worlds speed
python -m benchmarks.worlds demonstrator
python -m benchmarks.worlds crafting_speed
python -m benchmarks.worlds crafting_tasks
"""

import argparse
import time
from statistics import median

import crafter
import numpy as np

from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.evaluation.rates import summarise
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.crafting.measure import measure_split
from craftzoo.worlds.crafting.splits import TRAINING_SPLITS
from craftzoo.worlds.crafting.world import CraftingWorld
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
    tasks = [load_task(name) for name in task_names() if name.startswith("crafter/")]
    for task in (task for task in tasks if task.is_atomic):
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


def crafting_speed(runs: int = 5, steps: int = 4000) -> None:
    """Time random moves and clicks on one core. Each step paints a frame, and resets count."""
    for scale in (1, 2):
        rates = []
        for seed in range(runs):
            random = np.random.default_rng(seed)
            actions = [
                {"camera": random.normal(0, 3, 2), "attack": draw < 0.1, "use": draw > 0.9}
                for draw in random.random(steps)
            ]
            world = CraftingWorld(start={"split": "recipes", "scale": scale})
            started = time.perf_counter()
            world.reset(seed=seed)
            for action in actions:
                if any(world.step(action)[2:4]):
                    world.reset()
            rates.append(steps / (time.perf_counter() - started))
        print(f"CraftingWorld at GUI scale {scale}: {_spread(rates)} steps a second")


def crafting_tasks(episodes: int = 120, seed: int = 1) -> None:
    """Each task's CG, and the demonstrator on it."""
    for name in TRAINING_SPLITS:
        task, cg = load_task(f"crafting/{name}"), measure_split(name)
        outcomes = rollout(task, DemonstratorAgent(), episodes=episodes, seed=seed)
        print(
            f"{task.name}: D_instr {cg.instructions:.2f}, F_comp {cg.components:.2f}, "
            f"F_state {cg.states:.2f}, CG {cg.total:.2f}; demonstrator "
            f"{sum(outcome.events[task.event] for outcome in outcomes)} of {episodes}, "
            f"in {_spread([outcome.steps for outcome in outcomes])} steps"
        )


def _spread(values: list[float]) -> str:
    return f"{median(values):.0f} ({min(values):.0f}-{max(values):.0f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = {job.__name__: job for job in (speed, demonstrator, crafting_speed, crafting_tasks)}
    parser.add_argument("what", choices=jobs)
    jobs[parser.parse_args().what]()
