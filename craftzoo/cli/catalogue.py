"""The tables of `craftzoo list`, made without importing PyTorch."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from pkgutil import resolve_name

from craftzoo.checkpoints.cache import folder_of, is_here
from craftzoo.checkpoints.families import FAMILIES
from craftzoo.checkpoints.registry import Entry, entries
from craftzoo.errors import InputError
from craftzoo.io.config_files import find_config, shipped_configs
from craftzoo.io.yaml_files import read_yaml
from craftzoo.plugins import registered
from craftzoo.suggestions import nearest

Rows = Sequence[Sequence[str]]


def _checkpoints() -> Rows:
    return [(e.name, e.family, _state(e), e.licence, e.about) for e in entries().values()]


def _state(entry: Entry) -> str:
    return "bundled" if not entry.files else "cached" if is_here(entry) else "download"


def _configs(section: str) -> Rows:
    """Each config's name, and the first sentence of the comment at its top."""
    rows = []
    for name in shipped_configs(section):
        lines = find_config(name, section).read_text(encoding="utf-8").splitlines()
        comment = " ".join(line[1:].strip() for line in takewhile(lambda x: x[:1] == "#", lines))
        rows.append((name, re.split(r"[.:](?: |$)| \(", comment)[0]))
    return rows


def _tasks() -> Rows:
    """The files are read as plain YAML, because loading a task would import its world."""
    names = shipped_configs("event")
    texts = [read_yaml(find_config(name, "event")).get("description", "") for name in names]
    texts = [text.replace("{item}", "items") for text in texts]  # of a group
    return [(n.removeprefix("tasks/"), t.rstrip(".")) for n, t in zip(names, texts, strict=True)]


def _classes(kind: str, built_in: Mapping[str, str]) -> Rows:
    """Each short name with its class path. No installed package is imported, as it may be slow."""
    return [
        (name, path.replace(":", "."), "" if name in built_in else "(from another package)")
        for name, path in registered(kind, built_in).items()
    ]


def _detectors() -> Rows:
    from craftzoo.segmentation.catalogue import DETECTORS

    def needs(name: str) -> str:
        flags = {"predictor": "--checkpoint", "labels": "--labels"}
        needed = [flags.get(need, need) for need in resolve_name(DETECTORS[name]).needs]
        return f"needs {' and '.join(needed) or 'no model'}"

    return [
        (name, needs(name) if name in DETECTORS else f"{path} {origin}")
        for name, path, origin in _classes("detector", DETECTORS)
    ]


def _readers() -> Rows:
    from craftzoo.recordings.readers import READERS

    return _classes("reader", READERS)


def _worlds() -> Rows:
    from craftzoo.worlds import WORLDS

    return _classes("world", WORLDS)


KINDS: dict[str, tuple[str, Callable[[], Rows]]] = {
    "checkpoints": ("--checkpoint NAME, --init_from NAME, craftzoo.load(NAME)", _checkpoints),
    "configs": ("craftzoo fit --config NAME", lambda: _configs("model")),
    "pipelines": ("craftzoo run NAME", lambda: _configs("stages")),
    "tasks": ("craftzoo play NAME", _tasks),
    "models": ("craftzoo fit --model NAME", lambda: _classes("model", FAMILIES)),
    "detectors": ("craftzoo segment --method NAME", _detectors),
    "readers": ("chosen by the path of each recording", _readers),
    "worlds": ("`world: NAME` in a task file", _worlds),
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
