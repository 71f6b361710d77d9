"""The tables of `craftzoo list`, made without importing PyTorch."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from craftzoo.checkpoints.cache import folder_of, is_here
from craftzoo.checkpoints.registry import Entry, entries
from craftzoo.errors import InputError
from craftzoo.io.config_files import find_config, shipped_configs
from craftzoo.io.yaml_files import read_yaml
from craftzoo.suggestions import nearest

Rows = Sequence[Sequence[str]]


def _checkpoints() -> Rows:
    return [(e.name, e.family, _state(e), e.licence, e.about) for e in entries().values()]


def _state(entry: Entry) -> str:
    return "bundled" if not entry.files else "cached" if is_here(entry) else "download"


def _configs(section: str) -> Rows:
    """Each with the first sentence of the comment that it starts with."""
    rows = []
    for name in shipped_configs(section):
        lines = find_config(name, section).read_text(encoding="utf-8").splitlines()
        comment = " ".join(line[1:].strip() for line in takewhile(lambda x: x[:1] == "#", lines))
        rows.append((name, re.split(r"[.:](?: |$)| \(", comment)[0]))
    return rows


def _tasks() -> Rows:
    """Read as plain YAML, as loading a task would start its world."""
    names = shipped_configs("event")
    texts = [read_yaml(find_config(name, "event")).get("description", "") for name in names]
    texts = [text.replace("{item}", "items") for text in texts]  # of a group
    return [(n.removeprefix("tasks/"), t.rstrip(".")) for n, t in zip(names, texts, strict=True)]


def _methods() -> Rows:
    from craftzoo.segmentation.catalogue import KINDS

    words = {"predictor": "--checkpoint", "labels": "--labels"}
    return [
        (name, f"needs {' and '.join(words.get(need, need) for need in kind.needs) or 'no model'}")
        for name, kind in KINDS.items()
    ]


KINDS: dict[str, tuple[str, Callable[[], Rows]]] = {
    "checkpoints": ("--checkpoint NAME, --init_from NAME, craftzoo.load(NAME)", _checkpoints),
    "configs": ("craftzoo fit --config NAME", lambda: _configs("model")),
    "pipelines": ("craftzoo run NAME", lambda: _configs("stages")),
    "tasks": ("craftzoo play NAME", _tasks),
    "methods": ("craftzoo segment --method NAME", _methods),
}


def describe_kind(kind: str) -> str:
    use, rows = KINDS[kind]
    return f"{kind.capitalize()} ({use})\n{_table(rows())}"


def describe_checkpoint(name: str) -> str:
    if not (entry := entries().get(name)):
        close = nearest(name, [*KINDS, *entries()])
        guess = f" Did you mean {close!r}?" if close else ""
        raise InputError(
            f"{name}: nothing has that name.{guess} Give one of {', '.join(KINDS)}, or a "
            "checkpoint from `craftzoo list checkpoints`."
        )
    rows = [("family", entry.family), ("source", entry.source), ("licence", entry.licence)]
    rows += entry.companions.items()
    rows.append(("folder", f"{folder_of(entry)} ({_state(entry)})"))
    for file in entry.files:
        rows.append((file.name, f"{file.page} ({file.checksum or 'no published checksum'})"))
    return f"{name}: {entry.about}\n{_table(rows)}"


def _table(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in rows)
