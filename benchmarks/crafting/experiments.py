"""Each experiment records, fits and plays what it needs, and returns its trials by task."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.evaluation.trial import trial
from craftzoo.io.documents import read_json
from craftzoo.io.files import write_json
from craftzoo.pipelines.record import record
from craftzoo.worlds.crafting.instructions import LENGTH
from craftzoo.worlds.crafting.scoring import STEPS_PER_DRAG

Scores = dict[str, dict[str, Any]]
"""A trial's row for each task."""

POINTER, BASELINE = "pointer_actions", "object_heads_derived"
TASKS = {
    "drags": ("crafting/task1", "crafting/task2"),
    "recipes": ("crafting/task3", "crafting/task4", "crafting/task5"),
}
PLAY_SEED = 500
TABLE_MINUTES, CURVE_MINUTES, LONG_MINUTES = 6, 3, 24
CURVE_EPISODES = 1000


class Fit(NamedTuple):
    """A model to train. With no `episodes`, it trains on the table's own recordings."""

    model: str
    split: str
    episodes: int | None = CURVE_EPISODES
    minutes: float = CURVE_MINUTES
    seed: int = 0

    @property
    def name(self) -> str:
        return f"{self.model}-{self.split}-{self.episodes or 'all'}-{self.minutes}min-{self.seed}"


def read_trial(folder: Path) -> Scores:
    return {row["task"]: row for row in read_json(folder / "metrics.json")["tasks"]}


class Experiments:
    """Works in the folder of `craftzoo run craftfactory`, and skips what is already done."""

    def __init__(self, run: Path) -> None:
        self.run, self.out = run, run / "experiments"

    def seeds(self) -> dict[int, Scores]:
        """The pointer's row of Table 2, with two more training seeds."""
        found: dict[int, Scores] = {0: {}, 1: {}, 2: {}}
        for split, tasks in TASKS.items():
            found[0] |= self._in_table(split)
            for seed in (1, 2):
                fit = Fit(POINTER, split, None, TABLE_MINUTES, seed)
                found[seed] |= self._play(fit, tasks, control=tasks[:1] if split == "drags" else ())
        return found

    def longer(self) -> Scores:
        """The paper's own encoder, with four times the table's budget."""
        return self._play(Fit(BASELINE, "recipes", None, LONG_MINUTES), TASKS["recipes"])

    def data(self) -> dict[str, dict[int, Scores]]:
        """The five tasks, by the number of demonstrations. The last point is the table's."""
        found = {}
        for split, tasks in TASKS.items():
            found[split] = {n: self._play(Fit(POINTER, split, n), tasks) for n in (100, 300)}
            found[split][len(Shards(self.run / split).names)] = self._in_table(split)
        return found

    def cells(self) -> dict[int, Scores]:
        """Task 2, by the number of cells that each item is seen with."""
        splits = {1: "drags_k1", 3: "drags_k3", 6: "drags"}
        return {
            k: self._play(Fit(POINTER, split), ["crafting/task2"]) for k, split in splits.items()
        }

    def length(self) -> Scores:
        """Lists of 1 to 10 drags, after training on at most 3."""
        tasks = []
        for drags in range(1, LENGTH + 1):
            task = {"world": "crafting", "event": "success", "steps": STEPS_PER_DRAG * drags}
            write_json(
                path := self.out / f"list{drags}.yaml", task | {"start": {"split": path.stem}}
            )
            tasks.append(str(path))
        return self._play(Fit(POINTER, "short_recipes", minutes=TABLE_MINUTES), tasks, episodes=15)

    def reordered(self) -> Scores:
        """The table's pointer, on Task 3's recipes in another order."""
        if not ((out := self.out / "reordered") / "metrics.json").exists():
            checkpoint = str(self.run / f"fit_recipes-{POINTER}/last.ckpt")
            trial(["crafting/reordered"], out, checkpoint=checkpoint, seed=PLAY_SEED)
        return read_trial(out)

    def _in_table(self, split: str) -> Scores:
        return read_trial(self.run / f"trial_{split}-{POINTER}")

    def _play(self, fit: Fit, tasks: Sequence[str], **options: Any) -> Scores:
        if not ((out := self.out / fit.name / "trial") / "metrics.json").exists():
            trial(tasks, out, checkpoint=str(self._train(fit)), seed=PLAY_SEED, **options)
        return read_trial(out)

    def _train(self, fit: Fit) -> Path:
        print(f"Training {fit.name}", file=sys.stderr)
        data, out = self.run / fit.split, self.out / fit.name / "fit"
        if fit.episodes:
            data = self.out / f"{fit.split}-{fit.episodes}"
            record("crafting", data, split=fit.split, episodes=fit.episodes, annotations=False)
        flags = {
            "config": f"crafting/{fit.model}",
            "core_minutes": fit.minutes,
            "seed_everything": fit.seed,
            "data.root": data,
            "data.seed": fit.seed,
            "trainer.default_root_dir": out,
        }
        if status := main(["fit", *(f"--{flag}={value}" for flag, value in flags.items())]):
            raise SystemExit(status)
        return out / "last.ckpt"
