"""`metrics.json` and `report.html` for a run of stages, from what the stages saved."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from craftzoo.corpus.inputs import find_sources
from craftzoo.datamodules.manifest import MANIFEST_NAME
from craftzoo.inference.segmenting.summary import SUMMARY_NAME
from craftzoo.io.documents import expecting, parse_json, read_json, text_lines
from craftzoo.io.files import write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Source
from craftzoo.recordings.identity import identify
from craftzoo.reports import (
    agreement,
    comparison,
    curves,
    following,
    long_tasks,
    segmentation,
    success_table,
)
from craftzoo.reports.page import REPORT_NAME, write_report
from craftzoo.reports.previews import make_previews
from craftzoo.segmentation.table import TRUTH_NAME, Identities, read_identities, read_table

_RECORDINGS_SHOWN, _SEGMENTS_SHOWN = 2, 12

Finished = tuple[str, Sequence[str], Path, float]
"""A finished stage's name, command line, folder and seconds."""


def write_run_report(out: Path, stages: Sequence[Finished]) -> dict[str, dict[str, Any]]:
    """Write both files, and return the metrics of each stage by its name."""
    stages = without_secrets(list(stages))
    metrics: dict[str, dict[str, Any]] = {}
    sections: list[dict[str, Any]] = []
    played: dict[str, dict[str, Any]] = {}
    compared, tables = _compared(stages), []
    for name, command, folder, seconds in stages:
        found = metrics[name] = {"command": list(command), "seconds": round(seconds, 1)}
        if (folder / "curves.jsonl").exists():
            with expecting(folder / "curves.jsonl", "a fit's curves", "Delete that file."):
                rows = [parse_json(line) for _, line in text_lines(folder / "curves.jsonl")]
                found["last_logged"] = _last_logged(rows)
            if folder not in compared:
                sections.append(curves.section(name, rows))
        for place in (folder, folder / "segments"):
            if (place / SUMMARY_NAME).exists():
                found["segments"] = _saved(place / SUMMARY_NAME)
                sections.append(_segments_section(out, place, found["segments"], stages))
        if not (folder / METRICS_NAME).exists():
            continue
        saved = found["metrics"] = _saved(folder / METRICS_NAME)
        if command[0] == "matrix":
            if folder not in compared:
                sections.insert(0, following.section(saved, folder))
        elif command[0] == "compare":
            tables.append(comparison.section(name, saved))
        elif command[0] == "score":
            sections.append(agreement.section(name, saved))
        elif command[0] == "play" and long_tasks.is_long(saved):
            played[name] = saved
        elif command[0] == "table":
            sections.insert(0, success_table.section(saved, folder))
        elif command[0] != "trial":  # A trial is shown by the `table` stage that reads it.
            sections.append({"kind": "figures", "name": name, "metrics": saved})
    if played:
        sections.insert(0, long_tasks.section(played))
    write_json(out / METRICS_NAME, {"format": FORMAT, "stages": metrics})
    write_report(out, f"Run: {out.absolute().name}", tables + sections, stages)
    return metrics


def _saved(path: Path) -> dict[str, Any]:
    with expecting(path, "a stage's result", "Copy it again, or run its stage again."):
        return without_secrets(dict(read_json(path)))


def _last_logged(rows: Sequence[Mapping[str, float]]) -> dict[str, dict[str, float]]:
    return {
        key: {"step": row["step"], "value": value}
        for row in rows
        for key, value in row.items()
        if key != "step"
    }


def _compared(stages: Sequence[Finished]) -> set[Path]:
    """The folders of the matrices that a `compare` stage already shows, and of their fits."""
    played = {Path(word) for _, words, _, _ in stages if words[0] == "compare" for word in words}
    return played | {Path(word).parent for s in stages if s[2] in played for word in s[1]}


def _match(sources: Sequence[Source], identities: Identities) -> bool:
    """Whether these are the segmented recordings, and not others with the same names."""
    known = [source for source in sources if source.name in identities][:_RECORDINGS_SHOWN]
    return not any(identities[s.name].difference(identify(s.open())) for s in known)


def _segments_section(
    out: Path, folder: Path, summary: Mapping[str, Any], stages: Sequence[Finished]
) -> dict[str, Any]:
    """If a stage's shards hold these recordings, the section shows frames and true segments."""
    table, identities = read_table(folder), read_identities(folder)
    previews, truth = [], {}
    for _, _, shards, _ in stages:
        sources = find_sources(shards) if (shards / MANIFEST_NAME).exists() else []
        if table.keys() <= {source.name for source in sources} and _match(sources, identities):
            previews = make_previews(table, sources, folder, _RECORDINGS_SHOWN, _SEGMENTS_SHOWN)
            truth = read_table(shards / TRUTH_NAME) if (shards / TRUTH_NAME).exists() else {}
            break
    lengths = [len(segment) for segments in table.values() for segment in segments]
    page = folder / REPORT_NAME
    link = quote(page.relative_to(out).as_posix()) if page.exists() else None
    return segmentation.section(summary, lengths, previews, truth=truth, link=link)
