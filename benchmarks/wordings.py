"""Does STEVE-1 follow wordings that it was never trained on? Ten Crafter skills, five each.

Each skill is played with its exact caption, with the wordings of wordings.yaml, and with the
captions of the other skills. Episodes take the texts in turn, and all meet the same worlds.
"""

import warnings
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np

import craftzoo
from craftzoo.agents.policy import PolicyAgent
from craftzoo.agents.prompts import task_text
from craftzoo.agents.rollout import Agent, DemonstratorAgent, rollout
from craftzoo.evaluation.following import share_of_reference
from craftzoo.io.yaml_files import read_yaml
from craftzoo.worlds.tasks import Task, load_task, task_names

# The two skills that have no task of their own start as collect_wood does, with these changes.
EXTRA = {"place_furnace": ([], {"stone": 4}), "defeat_zombie": (["zombie"], {})}


def task_of(skill: str) -> Task:
    if skill not in EXTRA:
        return load_task(f"crafter/{skill}")
    base, (things, goods) = load_task("crafter/collect_wood"), EXTRA[skill]
    start = {"add": [*base.start["add"], *things], "inventory": base.start["inventory"] | goods}
    return replace(base, name=skill, event=skill, start={**base.start, **start})


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.wordings", description=__doc__)
    parser.add_argument("checkpoint", help="a STEVE-1 for Crafter")
    parser.add_argument("--split", choices=("test", "dev"), default="test")
    parser.add_argument("--episodes", type=int, default=100, help="for each skill and kind of text")
    parser.add_argument("--seed", type=int, default=700)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", message=".* is taken to mean")
    policy = craftzoo.load(args.checkpoint)
    wordings = read_yaml(Path(__file__).with_suffix(".yaml"))[args.split]
    tasks = {skill: task_of(skill) for skill in wordings}
    counts: dict[str, list[list[int]]] = {}
    for skill, task in tasks.items():
        others = [task_text(other) for other in tasks.values() if other is not task]
        texts = {"exact": [task_text(task)], "new": wordings[skill], "wrong": others}
        agents: dict[str, Agent] = {"demonstrator": DemonstratorAgent()}
        agents |= {kind: PolicyAgent(policy, prompts=told) for kind, told in texts.items()}
        for kind, agent in agents.items():
            played = rollout(task, agent, episodes=args.episodes, seed=args.seed, batch_size=100)
            counts.setdefault(kind, []).append([outcome.events[skill] for outcome in played])
        rates = (f"{kind} {np.mean(np.array(n[-1]) > 0):.0%}" for kind, n in counts.items())
        print(f"{skill:<20}{', '.join(rates)}")
        for text, meant in zip(
            texts["new"], policy.mineclip.as_captions(texts["new"]), strict=True
        ):
            if meant != task_text(task):
                print(f"  {text!r} was taken to mean {meant!r}")

    table = {kind: np.array(rows, float) for kind, rows in counts.items()}
    shipped = [f"crafter/{skill}" in task_names() for skill in tasks]
    report("Successes, new wordings over exact captions", table["new"] > 0, table["exact"] > 0)
    for kind in ("exact", "new", "wrong"):
        title = f"Events over the demonstrator's, {kind} texts"
        report(f"{title}, ten skills", table[kind], table["demonstrator"])
        report(f"{title}, eight tasks", table[kind][shipped], table["demonstrator"][shipped])


def report(title: str, counts: np.ndarray, reference: np.ndarray) -> None:
    share = share_of_reference(counts.astype(float), reference.astype(float))
    spread = " ({:.0%} to {:.0%})".format(*share["interval"]) if share["interval"] else ""
    print(f"{title}: {share['mean']:.0%}{spread}")


if __name__ == "__main__":
    main()
