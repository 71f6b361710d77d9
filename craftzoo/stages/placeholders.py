"""Filling in each `{name}` in a stage's command."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from craftzoo import limits
from craftzoo.errors import InputError
from craftzoo.stages.loops import StageLine
from craftzoo.suggestions import suggestion

NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
_PLACEHOLDER = re.compile(rf"\{{({NAME})\}}")


class Placeholders:
    """The names that one stage can use: values, its loops' variables, and the stages so far.

    The name of a stage in a loop stands for its folders that have the same loop items as `line`.
    """

    def __init__(
        self,
        line: StageLine,
        values: Mapping[str, list[str]],
        stages: Mapping[str, Sequence[StageLine]],
        out: Path,
        where: str,
    ) -> None:
        self._line, self._stages, self._out, self._where = line, stages, out, where
        self._known = {**values, "out": [str(out)], "here": [str(out / line.name)]}
        self._characters = 0
        for variable, words in line.words.items():
            self._known[variable] = self.fill(words)

    def fill(self, words: list[str]) -> list[str]:
        """A value stays one word, even with spaces. A list that is a whole word becomes several."""
        result = []
        for word in words:
            if whole := _PLACEHOLDER.fullmatch(word):
                result += self._look_up(whole[1])
            else:
                result.append(_PLACEHOLDER.sub(lambda m: ",".join(self._look_up(m[1])), word))
        return result

    def _look_up(self, name: str) -> list[str]:
        if name not in self._known:
            self._known[name] = self._folders(name)
        self._characters += sum(len(word) + 1 for word in self._known[name])
        limit = limits.COMMAND_CHARACTERS
        limits.check_limit("the command's length", self._characters, limit, self._where)
        return self._known[name]

    def _folders(self, key: str) -> list[str]:
        mine = self._line.items
        folders = [
            str(self._out / other.name)
            for other in self._stages.get(key, ())
            if all(mine.get(variable, item) == item for variable, item in other.items.items())
        ]
        if not folders:
            known = (name for name in {**self._known, **self._stages} if name != key)
            raise InputError(
                f"{self._where}: {{{key}}} is not a value or an earlier stage. "
                + suggestion(key, known)
            )
        return folders
