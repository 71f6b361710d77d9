"""Every method's boundaries in the scripted worlds, at the true mean length.

Each baseline takes the `--min_length` and `--skip_idle` that served it best on a corpus set aside.
`sbd-plus` keeps its defaults. Every corpus is cut on its own. A run that was stopped goes on.
"""

import json
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import craftzoo
from benchmarks.boundaries.cells import cell, markdown
from benchmarks.boundaries.settings import MAIN_SETTINGS, SETTINGS, checkpoint, corpus
from craftzoo import segmentation
from craftzoo.io.files import digest, write_json
from craftzoo.segmentation.scores import SCORES, Tallies, ratios, resampled, tally_table
from craftzoo.segmentation.table import read_table

DEVELOPMENT_SEED = 640
SHORTEST = (0, 0.25, 0.5)  # as shares of the mean length
BASELINES: dict[str, dict[str, Any]] = {
    "fixed": {"method": "fixed"},
    "random": {"method": "random"},
    "reward": {"method": "reward"},
    "bpe": {"method": "bpe"},
    "buds": {"method": "buds"},
    "ruptures-actions": {"method": "ruptures-actions"},
    "ruptures-features": {"method": "ruptures-features"},
    "events": {"method": "events"},
    "events, at their own length": {"method": "events", "mean_length": None},
    "sbd, without events": {"method": "sbd", "events": False},
    "sbd": {"method": "sbd"},
}
OURS: dict[str, dict[str, Any]] = {
    "sbd-plus": {"method": "sbd-plus"},
    "sbd-plus, without the length": {"method": "sbd-plus", "mean_length": None},
    "sbd-plus, without events": {"method": "sbd-plus", "events": False},
    "sbd-plus, without a predictor": {"method": "sbd-plus", "checkpoint": None, "backbone": "none"},
}
F1 = SCORES.index("f1")
# Kept scores count only for the detectors that made them.
CODE = digest(*map(Path.read_bytes, sorted(Path(segmentation.__file__).parent.rglob("*.py"))))


class Scorer:
    """Cuts one setting's corpora, and keeps each result under `out`."""

    def __init__(self, out: Path, name: str) -> None:
        self._folder, self._setting = out / name, SETTINGS[name]
        self._policy = cache(lambda: craftzoo.load(checkpoint(out, self._setting.predictor)))

    def score(self, seed: int, options: dict[str, Any], shortest: float) -> tuple[Tallies, float]:
        """Each recording's tallies, and the mean length over the true one."""
        if not self._setting.has_events:  # Then it is all one whether they are used.
            options = {name: value for name, value in options.items() if name != "events"}
        path = self._folder / "scores" / f"{digest(CODE, seed, options, shortest)}.json"
        if not path.exists():
            data = self._folder / f"seed-{seed}"
            corpus(data, self._setting.recorder, self._setting.episodes, seed)
            truth = read_table(data / "truth.jsonl")
            frames = np.array([found[-1].last + 1 for found in truth.values()])
            count = sum(map(len, truth.values()))
            length = frames.sum() / count
            usual = {
                "checkpoint": self._policy(),
                "mean_length": length,
                "min_length": round(shortest * length) or None,
            }
            if options["method"] == "fixed":  # The ends of recordings shorten its mean.
                usual["mean_length"] = min(
                    range(1, frames.max()), key=lambda n: abs(np.ceil(frames / n).sum() - count)
                )
            cached = self._folder / "features"
            result = craftzoo.segment(data, cache=cached, **usual | options)
            tallies = tally_table(result.segments, truth, 2).tolist()
            write_json(path, [tallies, result.summary["mean_length"] / length])
        tallies, ratio = json.loads(path.read_text())
        return np.array(tallies), ratio

    def tuned(self, options: dict[str, Any]) -> tuple[dict[str, Any], float]:
        """The best options and least length among those that still allow the mean length."""

        def merit(options: dict[str, Any], shortest: float = 0) -> tuple[bool, float]:
            tallies, ratio = self.score(DEVELOPMENT_SEED, options, shortest)
            return abs(ratio - 1) < 0.1, ratios(tallies.sum(axis=0))[F1]

        if options["method"] in ("fixed", "random") or "mean_length" in options:
            return options, 0
        if options["method"] in ("sbd", "buds", "ruptures-features"):
            options = max(options, options | {"skip_idle": False}, key=merit)
        return options, max(SHORTEST, key=partial(merit, options))


def run(out: Path, settings: Sequence[str], seeds: Sequence[int]) -> None:
    """Print the table."""
    rows: dict[str, list[str]] = {row: [] for row in (*BASELINES, *OURS, "lead", "by seed")}
    leads = {}
    for name in settings:
        scorer, f1, draws, by_seed = Scorer(out, name), {}, {}, {}
        for row, given in (BASELINES | OURS).items():
            options, shortest = scorer.tuned(given) if row in BASELINES else (given, 0)
            parts, lengths = zip(*(scorer.score(s, options, shortest) for s in seeds), strict=True)
            tallies, ratio = np.concatenate(parts), np.mean(lengths)
            f1[row], draws[row] = ratios(tallies.sum(axis=0))[F1], resampled(tallies)[:, F1]
            by_seed[row] = np.array([ratios(part.sum(axis=0))[F1] for part in parts])
            note = f" at {ratio:.2f}x" if abs(ratio - 1) > 0.05 else ""
            rows[row].append(cell(f1[row], draws[row]) + note)
            print(f"{name}: {f1[row]:.3f} at {ratio:.2f}x by {options}, {shortest=}", flush=True)
        best = max(BASELINES, key=f1.__getitem__)
        leads[name] = f1["sbd-plus"] - f1[best], draws["sbd-plus"] - draws[best]
        rows["lead"].append(cell(*leads[name], "+"))
        rows["by seed"].append(", ".join(f"{d:+.2f}" for d in by_seed["sbd-plus"] - by_seed[best]))

    body = ([row, *cells] for row, cells in rows.items())
    print("\n" + markdown(["F1 within 2 steps", *settings], body))
    for title, names in (("the main settings", MAIN_SETTINGS), ("all", settings)):
        if set(names) <= leads.keys():
            values, draws_of = zip(*map(leads.get, names), strict=True)
            print(f"Mean lead in {title}:", cell(np.mean(values), np.mean(draws_of, axis=0), "+"))
