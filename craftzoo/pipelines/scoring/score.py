"""A segment table against the truth, with intervals and a page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError
from craftzoo.files import owning, write_json
from craftzoo.pipelines.metrics import FORMAT, METRICS_NAME
from craftzoo.pipelines.record import TRUTH_NAME
from craftzoo.reports import agreement
from craftzoo.reports.page import write_report
from craftzoo.segmentation.scores import TOLERANCE, intervals, named, ratios, tally_table
from craftzoo.segmentation.table import TABLE_NAME, Segment, Table, read_table, spelt_as
from craftzoo.segmentation.timings import read_timings

_FEWEST_RECORDINGS = 10  # Resampling fewer gives an interval that is far too narrow.
_TOLERANCES = (0, 1, 2, 3, 5, 10, 20)


def score(
    table: Path,
    truth: Path,
    *,
    out: Path | None = None,
    tolerance: int = TOLERANCE,
    fps: float | None = None,
) -> dict[str, Any]:
    """Score the recordings that are in both. With `out`, write `metrics.json` and a page."""
    folder = truth.expanduser()
    if folder.is_dir() and not any((folder / name).is_file() for name in (TRUTH_NAME, TABLE_NAME)):
        raise InputError(
            f"{truth}: it has no {TRUTH_NAME}. Give a folder from `craftzoo record`, a segment "
            "table, or a .csv."
        )
    every, true = _read(table, fps), _read(truth, fps)
    for path, segments in ((table, every), (truth, true)):
        if not segments:
            raise InputError(f"{path}: it lists no segments. Check that this is the right file.")
    true = spelt_as(true, every)
    found = {name: every[name] for name in sorted(every) if true.get(name)}
    if not found:
        raise InputError(
            f"{table} and {truth} share no recording. Their names are like "
            f"{min(every)!r} and {min(true)!r}. Make them the same."
        )
    tallies = tally_table(found, true, tolerance)
    ends: Mapping[str, Any] = intervals(tallies) if len(found) >= _FEWEST_RECORDINGS else {}
    metrics = {
        "format": FORMAT,
        "kind": "agreement",
        "scores": {
            name: {"mean": value, "interval": ends.get(name)}
            for name, value in named(ratios(tallies.sum(0))).items()
        },
        "f1_by_tolerance": {
            str(frames): named(ratios(tally_table(found, true, frames).sum(0)))["f1"]
            for frames in (sorted({*_TOLERANCES, tolerance}) if out else [tolerance])
        },
        "recordings": len(found),
        "mean_length": {
            "found": _mean_length(found),
            "true": _mean_length({name: true[name] for name in found}),
        },
        "warnings": _warnings(every, true, table, truth),
        "settings": {"table": str(table), "truth": str(truth), "tolerance": tolerance},
    }
    if out is not None:
        out = out.expanduser()
        if out.resolve() in (table.expanduser().resolve(), truth.expanduser().resolve()):
            raise InputError(f"{out}: its own report would be replaced. Choose another --out.")
        f1 = {name: named(row)["f1"] for name, row in zip(found, ratios(tallies), strict=True)}
        shown = agreement.section("", metrics, agreement.examples(found, true, f1))
        with owning(out):
            write_json(out / METRICS_NAME, metrics)
            write_report(out, "Segments against the truth", [shown])
    return metrics


def _read(path: Path, fps: float | None) -> dict[str, list[Segment]]:
    path = path.expanduser()
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_timings(path, fps)
    return read_table(path / TRUTH_NAME if (path / TRUTH_NAME).is_file() else path)


def _mean_length(table: Table) -> float:
    lengths = [len(segment) for segments in table.values() for segment in segments]
    return sum(lengths) / max(len(lengths), 1)


def _warnings(found: Table, true: Table, table: Path, truth: Path) -> list[str]:
    warnings = [
        f"{path}: {len(spare):,} of its recordings, such as {min(spare)}, are not in {other}, and "
        "were left out."
        for path, other, spare in (
            (table, truth, found.keys() - true.keys()),
            (truth, table, true.keys() - found.keys()),
        )
        if spare
    ]
    for name in sorted(found.keys() & true.keys()):
        end, true_end = (max((s.last for s in t[name]), default=0) for t in (found, true))
        if true_end > 1.05 * end + 2:
            warnings.append(
                f"{name}: the truth runs to frame {true_end:,}, but the segments only to {end:,}. "
                "Check that both count the same frames."
            )
    return warnings
