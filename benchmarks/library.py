"""How well a skill library's clusters and searches agree with the demonstrator's skills.

    python -m benchmarks.library RECORDED --table TABLE [--checkpoints C...]

RECORDED is a folder from `craftzoo record`, and the checkpoint `none` is the pretrained network.
A segment's true skill is that of its middle frame. Purity is the share of segments that have their
cluster's commonest one, and AMI the mutual information, adjusted for chance. Search is the share
of a segment's ten nearest in other recordings that have its true skill.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from craftzoo.pipelines.skills import Library, build_library
from craftzoo.segmentation.table import Table, read_table

GROUPINGS = (["frames"], ["frames", "actions"], ["frames", "actions", "events"])


def true_skills(library: Library, truth: Table) -> np.ndarray:
    middles = [(name, (segment.first + segment.last) // 2) for name, segment in library.rows]
    return np.array([next(s.label for s in truth[name] if at <= s.last) for name, at in middles])


def search_precision(library: Library, true: np.ndarray) -> float:
    files = np.array([name for name, _ in library.rows])
    similarity = np.where(files[:, None] == files, -2, library.vectors @ library.vectors.T)
    return float((true[(-similarity).argsort(axis=1)[:, :10]] == true[:, None]).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("--table", required=True)
    parser.add_argument(
        "--checkpoints", nargs="+", default=["none", "crafter-vpt", "crafter-groot"]
    )
    args = parser.parse_args()
    truth = read_table(args.recorded / "truth.jsonl")
    for name in args.checkpoints:
        with TemporaryDirectory() as out:
            for by in GROUPINGS:
                options = {"checkpoint": None if name == "none" else name, "by": by, "shown": 1}
                library = build_library(args.recorded, args.table, out, **options).library
                true, found = true_skills(library, truth), [s.label for _, s in library.rows]
                counts = contingency_matrix(true, found)
                print(
                    f"{name} by {', '.join(by)}: {len(library.skills)} clusters, "
                    f"purity {counts.max(axis=0).sum() / len(true):.2f}, "
                    f"AMI {adjusted_mutual_info_score(true, found):.2f}"
                )
        chance = ((counts.sum(axis=1) / len(true)) ** 2).sum()
        print(f"{name}: search {search_precision(library, true):.2f} (chance {chance:.2f})")
    print(
        f"{len(true)} segments. The commonest skill has {counts.sum(axis=1).max() / len(true):.2f}."
    )


if __name__ == "__main__":
    main()
