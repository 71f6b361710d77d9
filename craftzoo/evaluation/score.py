"""`craftzoo.score`: how well a segment table agrees with the true segments."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf, isclose
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError
from craftzoo.io.files import owning, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.ownership import refuse_overwriting
from craftzoo.limits import FRAMES
from craftzoo.reports import agreement
from craftzoo.reports.page import REPORT_NAME, write_report
from craftzoo.segmentation.chance import equal_intervals, mean_length
from craftzoo.segmentation.clock import TIMES_NAME, Clock, read_clocks
from craftzoo.segmentation.scores import (
    TOLERANCE,
    Tallies,
    boundary_f1,
    intervals,
    named,
    ratios,
    tally_table,
)
from craftzoo.segmentation.settings import checked_number
from craftzoo.segmentation.table import TABLE_NAME, TRUTH_NAME, Table, check_made_from, spelt_as
from craftzoo.segmentation.timings import Timings, read_segments

__all__ = ["score"]

_FEWEST_RECORDINGS = 10  # Resampling fewer gives an interval that is far too narrow.
_TOLERANCES = (0, 1, 2, 3, 5, 10, 20)


def score(
    table: str | Path,
    truth: str | Path,
    *,
    out: str | Path | None = None,
    tolerance: int = TOLERANCE,
    fps: float | None = None,
) -> dict[str, Any]:
    """Score the recordings that both `table` and `truth` list.

    Args:
        table: A segment table, or the folder that `craftzoo.segment` wrote.
        truth: A folder from `craftzoo record`, a segment table, or a CSV file of timings.
        out: A folder for `metrics.json` and `report.html`. None writes nothing.
        tolerance: The frames by which a boundary may miss a true one.
        fps: The rate for a CSV file in seconds, if no timestamps were stored beside the table.

    Returns:
        The contents of `metrics.json`. For example, `["scores"]["f1"]` has the `mean`, and with ten
        or more recordings a 95% `interval`. `["chance"]` has the same scores for equal intervals
        of the true mean length. `["by_recording"]` has each recording's counts of boundaries.

    Raises:
        InputError: A file or a setting is unusable, or the two share no recording.
    """
    table, truth = Path(table).expanduser(), Path(truth).expanduser()
    tolerance = checked_number("tolerance", tolerance, int, 0, FRAMES)
    if fps is not None and not 0 < fps < inf:
        raise InputError(f"`fps` must be a number above 0, not {fps}.")
    if out is not None:
        out = Path(out).expanduser()
        if out.resolve() in (table.resolve(), truth.resolve()):
            raise InputError(f"{out}: its own report would be replaced. Choose another `out`.")
        refuse_overwriting([table, truth], [out / METRICS_NAME, out / REPORT_NAME])
    if truth.is_dir() and not any((truth / name).is_file() for name in (TRUTH_NAME, TABLE_NAME)):
        raise InputError(
            f"{truth}: it has no {TRUTH_NAME}. Give a folder from `craftzoo record`, a segment "
            "table, or a .csv."
        )
    given, correct = _read(table), _read(truth)
    correct = replace(correct, table=spelt_as(correct.table, given.table))
    names = [name for name in sorted(given.table) if correct.table.get(name)]
    if not names:
        raise InputError(
            f"{table} and {truth} share no recording. Their names are like "
            f"{min(given.table)!r} and {min(correct.table)!r}. Make them the same."
        )
    for name, identity in spelt_as(correct.identities, given.table).items():
        check_made_from(table, name, given.identities.get(name), identity, truth)
    clocks, even = _stored_clocks(given, correct), Clock(fps) if fps else None
    found, true = (
        {name: timings.in_frames(name, clocks.get(name, even)) for name in names}
        for timings in (given, correct)
    )
    warnings = _warnings({**given.table, **found}, {**correct.table, **true}, table, truth)
    warnings += [
        f"{name}: its own timestamps were used, and not `fps={fps:g}`."
        for name, clock in clocks.items()
        if fps and name in found and (clock.times or not isclose(clock.fps, fps, rel_tol=1e-4))
    ]
    tallies = tally_table(found, true, tolerance)
    metrics = {
        "format": FORMAT,
        "kind": "agreement",
        "scores": _summary(tallies),
        "chance": _summary(tally_table(equal_intervals(found, true), true, tolerance)),
        "f1_by_tolerance": {
            str(frames): boundary_f1(found, true, frames)
            for frames in (sorted({*_TOLERANCES, tolerance}) if out else [tolerance])
        },
        "by_recording": dict(zip(found, map(_boundary_counts, tallies), strict=True)),
        "recordings": len(found),
        "mean_length": {"found": mean_length(found), "true": mean_length(true)},
        "warnings": warnings,
        "settings": {"table": str(table), "truth": str(truth), "tolerance": tolerance},
    }
    if out is not None:
        f1 = {name: named(row)["f1"] for name, row in zip(found, ratios(tallies), strict=True)}
        shown = agreement.section("", metrics, agreement.examples(found, true, f1))
        with owning(out):
            write_json(out / METRICS_NAME, metrics)
            write_report(out, "Segments against the truth", [shown])
    return metrics


def _read(path: Path) -> Timings:
    timings = read_segments(path / TRUTH_NAME if (path / TRUTH_NAME).is_file() else path)
    if not timings.table:
        raise InputError(f"{path}: it lists no segments. Check that this is the right file.")
    return timings


def _stored_clocks(given: Timings, correct: Timings) -> dict[str, Clock]:
    """If one of the two is in seconds, the timestamps that lie beside the other."""
    if given.in_time == correct.in_time:
        return {}
    table = correct.path if given.in_time else given.path
    path = table / TIMES_NAME if table.is_dir() else table.with_name(TIMES_NAME)
    return read_clocks(path) if path.is_file() else {}


def _summary(tallies: Tallies) -> dict[str, dict[str, Any]]:
    ends: Mapping[str, Any] = intervals(tallies) if len(tallies) >= _FEWEST_RECORDINGS else {}
    means = named(ratios(tallies.sum(0)))
    return {name: {"mean": mean, "interval": ends.get(name)} for name, mean in means.items()}


def _boundary_counts(tallies: Tallies) -> dict[str, int]:
    totals, counts = map(named, tallies.T)
    found, true, matched = counts["precision"], counts["recall"], totals["recall"]
    return {"found": int(found), "true": int(true), "matched": int(matched)}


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
