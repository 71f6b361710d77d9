"""From a pipeline's YAML to the command line of each stage."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from craftzoo import limits
from craftzoo.errors import InputError
from craftzoo.io.yaml_files import read_yaml
from craftzoo.stages.loops import StageLine, as_word, is_loop, loop_items, split_words, unrolled
from craftzoo.stages.placeholders import NAME, Placeholders
from craftzoo.suggestions import check_keys, suggestion

SUPERSEDED = "superseded"
_RESERVED = ("out", "here", SUPERSEDED)


@dataclass(frozen=True)
class Stage:
    """One command of a pipeline.

    Attributes:
        name: Also the name of its folder.
        command: Its arguments to `craftzoo`.
        portable: The same, with `{out}` left in place so that the pipeline's folder can be moved.
        key: Its name in the file. In a loop, `name` is this followed by the loop's items.
        items: The item of each loop that it is in, by the loop's variable.
        needs: The stages that must be done before it starts.
        shared: Whether other runs may work on the pipeline's other stages meanwhile.
    """

    name: str
    command: list[str]
    portable: list[str]
    key: str = ""
    items: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    shared: bool = False


def read_plan(path: Path, out: Path, overrides: Mapping[str, object]) -> list[Stage]:
    """The stages of the pipeline in `path`. `overrides` replace its values."""
    lines, values, independent = _sections(path)
    names = _checked_names([*values, *_stage_names(lines)], path)
    if unknown := [name for name in overrides if name not in values]:
        choices = suggestion(unknown[0], values)
        raise InputError(f"{path} has no value {unknown[0]!r} to set. {choices}")
    given = {name: _words(name, overrides.get(name, values[name]), path) for name in values}
    items = {name: loop_items(name, values[name], given[name], path) for name in values}
    by_key: dict[str, list[StageLine]] = {}
    templates: dict[str, list[str]] = {}
    stages: dict[str, Stage] = {}
    characters = 0
    for line in unrolled(lines, items, (*names, *_RESERVED), path):
        name, where = line.name, f"{path}, stage {line.name}"
        if name in stages:
            raise InputError(f"{where}: two stages have this name. Rename one, or an item.")
        if not isinstance(line.text, str):
            raise InputError(f"{where}: a stage must be one command line, such as `pack ...`.")
        if line.key not in templates:
            templates[line.key] = split_words(line.text, where)
        by_key.setdefault(line.key, []).append(line)
        command, portable = (
            Placeholders(line, given, by_key, root, where).fill(templates[line.key])
            for root in (out, Path("{out}"))
        )
        characters += sum(len(word) + 1 for word in command)
        limits.check_limit("the commands' length", characters, limits.COMMAND_CHARACTERS, path)
        if any("\0" in word for word in command):
            raise InputError(f"{where}: no command line can hold a NUL character. Remove it.")
        needs = _named(portable, name, [*stages]) if independent else tuple([*stages][-1:])
        stages[name] = Stage(name, command, portable, line.key, line.items, needs, independent)
    if not stages:
        raise InputError(f"{path}: its loops are empty, so it has no stage. Give them items.")
    return list(stages.values())


def select(stages: list[Stage], patterns: Sequence[str]) -> list[Stage]:
    """The stages whose names match a pattern, and those that they need. By default, all."""
    names = [stage.name for stage in stages]
    wanted = set() if patterns else set(names)
    for pattern in patterns:
        if not (found := fnmatch.filter(names, pattern)):
            raise InputError(f"No stage's name matches {pattern!r}. There are: {', '.join(names)}.")
        wanted.update(found)
    for stage in reversed(stages):
        if stage.name in wanted:
            wanted.update(stage.needs)
    return [stage for stage in stages if stage.name in wanted]


def _sections(path: Path) -> tuple[dict[Any, Any], dict[Any, Any], bool]:
    config = read_yaml(path)
    if "model" not in config:
        check_keys(config, ("values", "stages", "independent"), path, noun="section")
    lines, values = config.get("stages"), config.get("values") or {}
    if "model" in config or not (isinstance(lines, dict) and lines and isinstance(values, dict)):
        raise InputError(
            f"{path}: not a pipeline. It needs `stages`, with a `name: command` for each, and may "
            "have `values`. A model's config goes to `craftzoo fit --config`."
        )
    if not isinstance(independent := config.get("independent", False), bool):
        raise InputError(f"{path}: `independent` must be true or false, not {independent!r}.")
    return lines, values, independent


def _checked_names(names: list[Any], path: Path) -> list[str]:
    for name, count in Counter(names).items():
        if not (isinstance(name, str) and re.fullmatch(NAME, name)):
            raise InputError(f"{path}: {name!r} cannot be a name. Use letters, digits, _ and -.")
        if name in _RESERVED or count > 1:
            raise InputError(f"{path}: the name {name!r} is taken. Choose another.")
    return names


def _named(words: list[str], own: str, earlier: list[str]) -> tuple[str, ...]:
    """The stages whose folders `words` name. Any other use of `{out}` may read all of them."""
    folders = {name for word in words for name in re.findall(r"\{out\}/?([\w.+-]*)", word)}
    unknown = folders - {own, *earlier}
    return tuple(name for name in earlier if unknown or name in folders)


def _stage_names(lines: Mapping[Any, Any]) -> Iterator[Any]:
    for key, line in lines.items():
        yield from _stage_names(line) if is_loop(key, line) else [key]


def _words(name: str, value: Any, path: Path) -> list[str]:
    if value is None:
        raise InputError(f"{path} needs a value for {name}. Add --set {name}=VALUE.")
    items = [*value] if isinstance(value, list | tuple | dict) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"{path}: the value {name} must be a word, a number or a list of them.")
    return [as_word(item) for item in items]
