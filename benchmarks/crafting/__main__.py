"""Run CraftFactory's further experiments, print their scores, and draw the curves.

    craftzoo run craftfactory --out runs/craftfactory
    python -m benchmarks.crafting runs/craftfactory seeds longer data cells length reordered

The results go to RUN/experiments, and a run that was stopped goes on. `publish` copies the rows of
RUN's table into the package, for `craftzoo table`.
"""

import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.crafting import figures
from benchmarks.crafting.experiments import Experiments
from craftzoo.evaluation.table import PUBLISHED
from craftzoo.io.documents import read_json
from craftzoo.reports.success_table import cell_text

STEPS = ("seeds", "longer", "data", "cells", "length", "reordered", "publish")


def publish(run: Path) -> None:
    table, kept = (
        read_json(run / "table/metrics.json"),
        ("success_rate", "success_interval", "deviation"),
    )
    models = {
        name: {task: {key: cell[key] for key in kept} for task, cell in row.items()}
        for name, row in table["models"].items()
    }
    rows = {"protocol": table["protocol"], "starts": table["starts"], "models": models}
    PUBLISHED.write_text(json.dumps(rows, indent=1) + "\n")


def lines(found: Mapping[Any, Any], label: str) -> Iterator[str]:
    for key, value in found.items():
        if "success_rate" in value:
            yield f"{label} {key}: {cell_text(value)}"
            yield from lines(value.get("controls", {}), f"{label} {key}")
        else:
            yield from lines(value, f"{label} {key}")


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("steps", nargs="+", choices=STEPS, metavar="STEP", help=", ".join(STEPS))
    args = parser.parse_args()
    experiments = Experiments(args.run)
    experiments.out.mkdir(parents=True, exist_ok=True)
    for step in args.steps:
        if step == "publish":
            publish(args.run)
            continue
        found = getattr(experiments, step)()
        print(*lines(found, step), sep="\n")
        if draw := getattr(figures, step, None):
            draw(found).savefig(experiments.out / f"crafting_{step}.png", dpi=150)


if __name__ == "__main__":
    main()
