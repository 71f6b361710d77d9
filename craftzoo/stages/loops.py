"""Unrolling the `for VARIABLE in VALUE:` loops among a pipeline's stages."""

import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from craftzoo import limits
from craftzoo.errors import InputError
from craftzoo.io.urls import comparable
from craftzoo.suggestions import suggestion

_HEADER = re.compile(r"for +([A-Za-z_][\w-]*) +in +(\S+)", re.ASCII)

Items = list[tuple[str, list[str]]]
"""What a loop goes through: each item's name, and the words that it stands for."""


class StageLine(NamedTuple):
    """A stage whose placeholders are not yet filled in.

    Attributes:
        key: Its name in the file.
        text: Its command.
        items: The current item of each enclosing loop, by the loop's variable.
        words: The words that each of those items stands for.
    """

    key: str
    text: object
    items: dict[str, str]
    words: dict[str, list[str]]

    @property
    def name(self) -> str:
        endings = (re.sub(r"[^\w.+-]", "_", comparable(item)) for item in self.items.values())
        return "-".join([self.key, *endings])


def is_loop(key: object, body: object) -> bool:
    return isinstance(key, str) and bool(_HEADER.fullmatch(key)) and isinstance(body, dict)


def loop_items(name: str, value: Any, chosen: list[str], path: Path) -> Items:
    """The `chosen` items of a value. Those of a mapping stand for the words that they map to."""
    if not isinstance(value, dict):
        return [(word, [word]) for word in chosen]
    texts = {as_word(key): text for key, text in value.items()}
    if unknown := [key for key in chosen if key not in texts]:
        choices = suggestion(unknown[0], texts)
        raise InputError(f"{path}: {name} has no item {unknown[0]!r}. {choices}")
    if any(isinstance(text, dict | list) for text in texts.values()):
        raise InputError(f"{path}: each item of {name} must be a line of words.")
    where = f"{path}, value {name}"
    return [(key, [] if texts[key] is None else split_words(texts[key], where)) for key in chosen]


def unrolled(
    lines: Mapping[Any, Any], values: Mapping[str, Items], taken: Collection[str], path: Path
) -> list[StageLine]:
    """The stages in the order in which they run. A variable cannot have a `taken` name."""
    found = []
    for key, body in lines.items():
        if not is_loop(key, body):
            found.append(StageLine(key, body, {}, {}))
            continue
        _, variable, _, value = key.split()
        if variable in taken:
            raise InputError(f"{path}, `{key}`: the name {variable!r} is taken. Choose another.")
        if value not in values:
            choices = suggestion(value, values)
            raise InputError(f"{path}, `{key}`: {value!r} is not a value. {choices}")
        inner = unrolled(body, values, (*taken, variable), path)
        _check_count(len(found) + len(inner) * len(values[value]), path)
        found += [
            line._replace(
                items={variable: item, **line.items}, words={variable: words, **line.words}
            )
            for item, words in values[value]
            for line in inner
        ]
    _check_count(len(found), path)
    return found


def _check_count(stages: int, path: Path) -> None:
    limits.check_limit("the number of stages", stages, limits.STAGES, path)


def split_words(text: object, where: str) -> list[str]:
    """Split `text` as a shell would."""
    try:
        return shlex.split(as_word(text))
    except ValueError as error:
        raise InputError(f"{where}: {error}. Check its quotes.") from error


def as_word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
