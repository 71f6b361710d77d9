"""What `{name}` stands for in a stage's command."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from craftzoo import limits
from craftzoo.errors import InputError
from craftzoo.stages.loops import Line
from craftzoo.suggestions import suggestion

NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
_FIELD = re.compile(rf"\{{({NAME})\}}")


class Fields:
    """What `line` can name: values, its loops' variables, and the `stages` so far, by their key.

    A looped stage stands for its folders that have the same items as `line`.
    """

    def __init__(
        self,
        line: Line,
        values: Mapping[str, list[str]],
        stages: Mapping[str, Sequence[Line]],
        out: Path,
        where: str,
    ) -> None:
        self._line, self._values, self._stages = line, values, stages
        self._out, self._where = out, where
        self._own = {"out": [str(out)], "here": [str(out / line.name)]}
        self._characters = 0
        for variable, words in line.words.items():
            self._own[variable] = substitute(words, self)

    def words(self, name: str) -> list[str]:
        if name not in self._own:
            self._own[name] = self._values[name] if name in self._values else self._folders(name)
        self._characters += sum(len(word) + 1 for word in self._own[name])
        limit = limits.COMMAND_CHARACTERS
        limits.check_limit("the command's length", self._characters, limit, self._where)
        return self._own[name]

    def _folders(self, key: str) -> list[str]:
        mine = self._line.items
        folders = [
            str(self._out / other.name)
            for other in self._stages.get(key, ())
            if all(mine.get(variable, item) == item for variable, item in other.items.items())
        ]
        if not folders:
            known = dict.fromkeys([*self._values, *self._own, *self._stages])
            raise InputError(
                f"{self._where}: {{{key}}} is not a value or an earlier stage. "
                + suggestion(key, (name for name in known if name != key))
            )
        return folders


def substitute(words: list[str], fields: Fields) -> list[str]:
    """A value stays one word whatever it holds. A list, standing alone, becomes several."""
    result = []
    for word in words:
        if whole := _FIELD.fullmatch(word):
            result += fields.words(whole[1])
        else:
            result.append(_FIELD.sub(lambda match: ",".join(fields.words(match[1])), word))
    return result
