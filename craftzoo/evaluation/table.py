"""CraftFactory's Table 2: several trials side by side, with the CG measure of each task."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from craftzoo.errors import InputError
from craftzoo.io.documents import expecting, read_json
from craftzoo.io.files import owning, write_bytes, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME, read_metrics
from craftzoo.io.ownership import remove
from craftzoo.reports import success_table
from craftzoo.reports.page import write_report
from craftzoo.worlds.crafting.measure import measure_split
from craftzoo.worlds.crafting.scoring import FAILURES
from craftzoo.worlds.crafting.splits import TRAINING_SPLITS

PUBLISHED = Path(__file__).with_name("craftfactory.json")
"""Our rows of the table. `python -m benchmarks.crafting RUN publish` writes them."""


class _Trial(NamedTuple):
    """A trial's results. By task, `starts` has the set-up and `videos` a video and a still."""

    name: str
    protocol: dict[str, int]
    cells: dict[str, dict[str, Any]]
    starts: dict[str, dict[str, Any]]
    videos: dict[str, list[bytes]]


def tabulate(folders: Sequence[Path], out: Path, *, published: bool = True) -> dict[str, Any]:
    """Write `metrics.json` and a page. Trials with the same name make one row.

    With `published`, craftzoo's own rows are added for the tasks that are set up as ours were.
    """
    trials = [(folder, _read(folder)) for folder in map(Path.expanduser, folders)]
    if any(folder.resolve() == out.resolve() for folder, _ in trials):
        raise InputError(f"{out}: its trial would be replaced. Choose another `out`.")
    models: dict[str, dict[str, Any]] = {}
    starts: dict[str, dict[str, Any]] = {}
    videos: list[list[bytes]] = []
    for folder, trial in trials:
        row = models.setdefault(trial.name, {})
        for task, cell in trial.cells.items():
            if task in row:
                raise InputError(
                    f"{folder}: there is already a result for {trial.name} on {task}. Leave one "
                    "out, or give its trial another name."
                )
            start = starts.setdefault(task, trial.starts[task])
            if (trial.protocol, trial.starts[task]) != (trials[0][1].protocol, start):
                raise InputError(
                    f"{folder} was played on other worlds than the trials before it. Give "
                    "`craftzoo trial` the same task files, groups, episodes and seed."
                )
            row[task] = cell | {"film": len(videos)}
            videos.append(trial.videos[task])
    splits = {task: str(start.get("split")) for task, start in sorted(starts.items())}
    metrics = {
        "format": FORMAT,
        "kind": "success_table",
        "protocol": trials[0][1].protocol,
        "tasks": list(splits),
        "splits": {
            task: asdict(measure_split(split))
            for task, split in splits.items()
            if split in TRAINING_SPLITS
        },
        "starts": starts,
        "models": models,
    }
    if published and (ours := _published(starts)):
        metrics["published"] = ours
    with owning(out):
        remove(out / METRICS_NAME)  # Old metrics must never lie beside new videos.
        for number, contents in enumerate(videos):
            for path, content in zip(success_table.film_paths(out, number), contents, strict=True):
                write_bytes(path, content)
        write_json(out / METRICS_NAME, metrics)
        write_report(out, "Success at the crafting table", [success_table.section(metrics, out)])
    return metrics


def _published(starts: Mapping[str, Any]) -> dict[str, Any] | None:
    saved = read_json(PUBLISHED)
    tasks = [task for task, start in saved["starts"].items() if starts.get(task) == start]
    rows = {name: {task: row[task] for task in tasks} for name, row in saved["models"].items()}
    return {"protocol": saved["protocol"], "models": rows} if tasks else None


def _read(folder: Path) -> _Trial:
    remedy = "Give a folder from `craftzoo trial`."
    with expecting(folder / METRICS_NAME, "the result of a trial", remedy):
        saved = read_metrics(folder, kind="trial")
        if not saved["tasks"]:
            raise ValueError("it has no tasks")
        protocol = {key: int(saved["protocol"][key]) for key in ("groups", "episodes", "seed")}
        trial = _Trial(str(saved["name"]), protocol, {}, {}, {})
        for number, row in enumerate(saved["tasks"]):
            task = str(row["task"])
            controls = {
                str(change): _scores(control) | {"p": float(control["p"])}
                for change, control in row["controls"].items()
            }
            trial.cells[task] = _scores(row) | {"controls": controls, "filmed": str(row["filmed"])}
            trial.starts[task] = dict(row["start"])
            trial.videos[task] = [_video(p) for p in success_table.film_paths(folder, number)]
    return trial


def _video(path: Path) -> bytes:
    with expecting(path, "a trial's video", "Copy the trial's whole folder, or run it again."):
        return path.read_bytes()


def _scores(saved: Mapping[str, Any]) -> dict[str, Any]:
    low, high = map(float, saved["success_interval"])
    first, *rest = map(str, saved["verdicts"])
    return {
        "success_rate": float(saved["success_rate"]),
        "success_interval": [low, high],
        "deviation": None if saved["deviation"] is None else float(saved["deviation"]),
        "failures": {cause: int(saved["failures"][cause]) for cause in FAILURES},
        "verdicts": [first, *rest],
    }
