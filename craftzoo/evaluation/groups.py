"""Playing each task of a group. That takes days in real Minecraft, so finished tasks are reused."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from craftzoo.io.documents import MALFORMED
from craftzoo.io.files import digest, stamp, write_json, write_text
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME, read_metrics
from craftzoo.io.ownership import remove
from craftzoo.worlds.tasks import group_members, load_task

Metrics = dict[str, Any]

_FILE_OPTIONS = ("checkpoint", "model_file", "mineclip", "prior")


def play_group(
    group: str,
    out: Path,
    options: Mapping[str, Any],
    play: Callable[[str, Path], Metrics],
    on_reuse: Callable[[str, Path], None],
) -> tuple[Metrics, list[Metrics]]:
    """Play each task into a folder of its own. Return the summary and each task's metrics.

    Args:
        group: The name or the YAML file of a task that has `each`.
        out: The folder to write to.
        options: The settings of `play`. A result is reused only if they, the files that they name
            and the task are unchanged.
        play: Plays one task into a folder, and returns its metrics.
        on_reuse: Called in place of `play` for a task whose earlier result is reused.
    """
    inputs, played = (repr(dict(options)), [*map(stamp, _files(options))]), {}
    for task in group_members(group):
        folder = out / (item := task.rpartition("/")[2])
        key = digest(inputs, repr(load_task(task)))
        if metrics := _earlier_metrics(folder, key):
            on_reuse(task, folder)
        elif "lost" not in (metrics := play(task, folder)):
            write_text(folder / ".played", key + stamp(folder / METRICS_NAME))
        played[item] = metrics
        remove(out / METRICS_NAME)  # An old summary must never lie beside new results.
    rates = {item: metrics["success_rate"] for item, metrics in played.items()}
    summary = {"format": FORMAT, "success_rate": sum(rates.values()) / len(rates), "tasks": rates}
    write_json(out / METRICS_NAME, summary)
    return summary, list(played.values())


def _files(options: Mapping[str, Any]) -> Iterator[Path]:
    for name in filter(None, [*map(options.get, _FILE_OPTIONS), *options.get("prompts", ())]):
        path = Path(name).expanduser()
        yield from filter(Path.is_file, [path, *sorted(path.glob("*"))])


def _earlier_metrics(folder: Path, key: str) -> Metrics:
    with suppress(OSError, *MALFORMED):
        if (folder / ".played").read_text() == key + stamp(folder / METRICS_NAME):
            return read_metrics(folder)
    return {}
