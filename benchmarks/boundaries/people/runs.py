"""One cell of the table: a method cuts a row under a condition, and is scored."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import craftzoo
from benchmarks.boundaries.people.sets import Row, Truth
from benchmarks.boundaries.settings import fit
from craftzoo import segmentation
from craftzoo.corpus.inputs import find_sources
from craftzoo.errors import InputError
from craftzoo.io.files import digest, write_json
from craftzoo.pipelines.pack import pack
from craftzoo.segmentation.catalogue import DETECTORS
from craftzoo.segmentation.chance import equal_intervals, mean_length
from craftzoo.segmentation.methods import detector_class
from craftzoo.segmentation.scores import RESAMPLES
from craftzoo.segmentation.table import TABLE_NAME, write_table

NOTHING, LENGTH, EXAMPLES = CONDITIONS = ("nothing", "length", "examples")
EQUAL, OURS, WITH_PREDICTOR = "equal", "sbd-plus", "+predictor"
BASELINES = [EQUAL, *(name for name in DETECTORS if not name.startswith(("sbd", "labels")))]
METHODS = [*BASELINES, OURS, "sbd" + WITH_PREDICTOR, OURS + WITH_PREDICTOR]


@dataclass(frozen=True)
class Result:
    """Boundary F1, pooled over recordings.

    Attributes:
        draws: The same for recordings drawn with replacement. All methods get the same draws.
        length_ratio: The mean length over the true one.
        scores: Every score of `craftzoo.score`.
    """

    f1: float
    draws: np.ndarray
    length_ratio: float
    scores: Mapping[str, Any]


def applies(method: str, row: Row, condition: str) -> bool:
    """Whether the row has what the method needs, and the condition suits it."""
    if condition == EXAMPLES:
        return method == OURS and bool(row.truth.keys() - row.examples.keys())
    if method == EQUAL:
        return condition == LENGTH
    if method.endswith(WITH_PREDICTOR):
        return "actions" in row.signals
    return {*detector_class(method).needs} <= row.signals


@dataclass(frozen=True)
class Runner:
    """Keeps each table of segments under `out`, for as long as its inputs and code are the same.

    Attributes:
        steps: How long a predictor is fitted.
    """

    out: Path
    backbone: str | None
    steps: int

    def result(self, method: str, row: Row, condition: str) -> Result:
        examples = row.examples if condition == EXAMPLES else {}
        scored = {path: true for path, true in row.truth.items() if path not in examples}
        sources = find_sources(paths := sorted({*scored, *examples}))
        names = {Path(source.location): source.name for source in sources}
        truth = {names[path]: true for path, true in scored.items()}
        options = self._options(method, row)
        options["mean_length"] = mean_length(truth) if condition == LENGTH else None
        key = digest(
            _code(method),
            [[source.name, source.stamp] for source in sources],
            repr([options, truth, list(examples.values())]),
        )
        folder = self.out / row.name / condition / method / key[:12]
        if not (done := folder / "done.json").exists():
            write_table(folder / "truth" / TABLE_NAME, truth)
            if examples:
                options["examples"] = _write_examples(folder / "examples.csv", examples, names)
            if method == EQUAL:
                unnamed = dict.fromkeys(truth, ())
                write_table(folder / "cuts" / TABLE_NAME, equal_intervals(unnamed, truth))
            else:
                cached = self.out / row.source / "features"
                cut = craftzoo.segment(paths, out=folder / "cuts", cache=cached, **options)
                if cut.failures:  # A score of the other recordings would not be comparable.
                    raise InputError(cut.failures[0].error)
            write_json(done, {"recordings": len(truth)})
        metrics = craftzoo.score(folder / "cuts", folder / "truth", tolerance=row.tolerance)
        return _result(metrics, seed=row.source)

    def _options(self, method: str, row: Row) -> dict[str, Any]:
        options: dict[str, Any] = {"method": method.removesuffix(WITH_PREDICTOR), "report": False}
        if method.endswith(WITH_PREDICTOR):
            options["checkpoint"] = _predictor(row.dev, self.out / row.name, self.steps)
        elif method == "fixed":
            options["events"] = False
        elif method != EQUAL and "features" in row.signals:
            kind = detector_class(method)
            options["backbone"] = self.backbone if "features" in kind.needs + kind.uses else None
        return options


@cache
def _predictor(recordings: Path, out: Path, steps: int) -> str:
    """`vpt/game`, fitted without any labels. A finished fit is not done again."""
    pack(recordings, out / "shards")
    try:
        return fit("vpt/game", out / "shards", steps, out / f"predictor-{steps}")
    except SystemExit as error:
        raise InputError(f"{recordings}: no predictor could be fitted. See above.") from error


def _code(method: str) -> str:
    """A change to our own method leaves the baselines' results in place."""
    root = Path(segmentation.__file__).parent
    patterns = ("*.py", "detectors/*.py") if method in BASELINES else ("**/*.py",)
    return digest(*(path.read_bytes() for one in patterns for path in sorted(root.glob(one))))


def _write_examples(path: Path, examples: Truth, names: Mapping[Path, str]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ((names[one], s.first, s.last, s.label) for one in examples for s in examples[one])
        csv.writer(file).writerows([("file", "first", "last", "label"), *rows])
    return path


def _result(metrics: Mapping[str, Any], seed: str) -> Result:
    """The two rows of a set get the same draws, since they have the same recordings."""
    counts = metrics["by_recording"].values()
    pairs = np.array([(2 * one["matched"], one["found"] + one["true"]) for one in counts])
    generator = np.random.default_rng(list(seed.encode()))
    hits, boundaries = pairs[generator.integers(len(pairs), size=(RESAMPLES, len(pairs)))].sum(1).T
    lengths, scores = metrics["mean_length"], metrics["scores"]
    draws = hits / np.maximum(boundaries, 1)
    return Result(scores["f1"]["mean"], draws, lengths["found"] / lengths["true"], scores)
