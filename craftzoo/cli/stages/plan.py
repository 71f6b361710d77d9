"""From a pipeline's YAML to the command line of each stage."""

import fnmatch
import pkgutil
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from craftzoo.cli import commands
from craftzoo.cli.config_files import read_config
from craftzoo.cli.stages.loops import Line, is_loop, loop_items, unrolled
from craftzoo.errors import InputError

SUPERSEDED = "superseded"
_NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
_FIELD = re.compile(rf"\{{({_NAME})\}}")
_RESERVED = ("out", "here", SUPERSEDED)


@dataclass(frozen=True)
class Stage:
    """One command of a pipeline.

    Attributes:
        name: Also the name of its folder.
        command: Its arguments to `craftzoo`.
        portable: The same with `{out}` for the pipeline's folder, which can therefore be moved.
        key: Its name in the config. In a loop, `name` has the items after that.
        items: The item of each loop that it is in, by the loop's variable.
        needs: The stages that its results rest on, and that must be done before it starts.
        shared: Whether other runs may work on the pipeline's other stages meanwhile.
    """

    name: str
    command: list[str]
    portable: list[str]
    key: str = ""
    items: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    shared: bool = False


def read_plan(path: Path, out: Path, overrides: Mapping[str, list[str]]) -> list[Stage]:
    """The stages of the pipeline in `path`. `overrides` replace its values."""
    config = read_config(path)
    lines, values = config.get("stages"), config.get("values") or {}
    if not (isinstance(lines, dict) and lines and isinstance(values, dict)):
        raise InputError(
            f"{path}: not a pipeline. It needs `stages`, with a `name: command` for each, and may "
            "have `values`. A model's config goes to `craftzoo fit --config`."
        )
    if spare := [key for key in config if key not in ("stages", "values", "independent")]:
        raise InputError(
            f"{path}: unknown section {spare[0]!r}. There are `values`, `stages` and `independent`."
        )
    if not isinstance(independent := config.get("independent", False), bool):
        raise InputError(f"{path}: `independent` must be true or false, not {independent!r}.")
    names = [*values, *_stage_names(lines)]
    for name in names:
        if not (isinstance(name, str) and re.fullmatch(_NAME, name)):
            raise InputError(f"{path}: {name!r} cannot be a name. Use letters, digits, _ and -.")
        if name in _RESERVED or names.count(name) > 1:
            raise InputError(f"{path}: the name {name!r} is taken. Choose another.")
    if unknown := [name for name in overrides if name not in values]:
        raise InputError(
            f"{path} has no value {unknown[0]!r} to set. It has: {', '.join(values) or 'none'}."
        )
    fields = {name: overrides.get(name) or _words(name, values[name], path) for name in values}
    items = {name: loop_items(name, values[name], fields[name], path) for name in values}
    lines_so_far: list[Line] = []
    stages: list[Stage] = []
    for line in unrolled(lines, items, (*names, *_RESERVED), path):
        where = f"{path}, stage {line.name}"
        if any(line.name == other.name for other in lines_so_far):
            raise InputError(f"{where}: two stages have this name. Rename one, or an item.")
        lines_so_far.append(line)
        words = _split(line.text, where)
        command, portable = (
            _substitute(words, _visible(fields, root, lines_so_far, where), where)
            for root in (out, Path("{out}"))
        )
        earlier = [stage.name for stage in stages]
        needs = _named(portable, line.name, earlier) if independent else tuple(earlier[-1:])
        stages.append(Stage(line.name, command, portable, line.key, line.items, needs, independent))
    return stages


def select(stages: list[Stage], patterns: Sequence[str]) -> list[Stage]:
    """The stages whose names match a pattern, and those that they need. No pattern is all."""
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


def _named(words: list[str], own: str, earlier: list[str]) -> tuple[str, ...]:
    """The stages whose folders `words` name. Any other use of `{out}` may read all of them."""
    folders = {name for word in words for name in re.findall(r"\{out\}/?([\w.+-]*)", word)}
    unknown = folders - {own, *earlier}
    return tuple(name for name in earlier if unknown or name in folders)


def _stage_names(lines: Mapping[Any, Any]) -> Iterator[Any]:
    for key, line in lines.items():
        yield from _stage_names(line) if is_loop(key, line) else [key]


def _visible(
    values: Mapping[str, list[str]], out: Path, lines: list[Line], where: str
) -> dict[str, list[str]]:
    """What the last of `lines` can name. A looped stage is its folders for the same items."""
    line = lines[-1]
    fields = {**values, "out": [str(out)], "here": [str(out / line.name)]}
    for other in lines:
        if all(line.items.get(variable, item) == item for variable, item in other.items.items()):
            fields.setdefault(other.key, []).append(str(out / other.name))
    for variable, words in line.words.items():
        fields[variable] = _substitute(words, fields, where)
    return fields


def _words(name: str, value: Any, path: Path) -> list[str]:
    if value is None:
        raise InputError(f"{path} needs a value for {name}. Add --set {name}=VALUE.")
    items = [*value] if isinstance(value, list | dict) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"{path}: the value {name} must be a word, a number or a list of them.")
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in items]


def _split(line: object, where: str) -> list[str]:
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError as error:
        raise InputError(f"{where}: {error}. Mend its quotes.") from error
    known = [name for _, name, _ in pkgutil.iter_modules(commands.__path__) if name != "run"]
    if not words or words[0] not in known:
        raise InputError(f"{where}: a stage is a line that starts with one of: {', '.join(known)}.")
    return words


def _substitute(words: list[str], fields: Mapping[str, list[str]], where: str) -> list[str]:
    """A value stays one word whatever it holds. A list, standing alone, becomes several."""

    def lookup(match: re.Match[str]) -> list[str]:
        if match[1] not in fields:
            raise InputError(
                f"{where}: {match[0]} is not a value or an earlier stage. "
                f"There are: {', '.join(fields)}."
            )
        return fields[match[1]]

    result = []
    for word in words:
        if whole := _FIELD.fullmatch(word):
            result += lookup(whole)
        else:
            result.append(_FIELD.sub(lambda match: ",".join(lookup(match)), word))
    return result
