"""A CSV file as people and spreadsheets save it, one row in memory at a time."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from craftzoo.actions.cells import fold
from craftzoo.errors import InputError
from craftzoo.io.documents import text_lines

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # above a header, at most
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")


class Sheet:
    """The rows under a header, which is the first line that has the most of `columns`.

    Attributes:
        header: The number of its line.
        names: The header's cells. There are none in an empty file.
        places: Where each of `columns` is among them, if it is.
    """

    def __init__(self, path: Path, columns: Sequence[str], encoding: str | None = None) -> None:
        self._path, self._encoding = path, encoding
        self.header, self._delimiter, self.names = max(
            _possible_headers(path, encoding),
            key=lambda one: (len(_places(one[2], columns)), sum(map(bool, one[2]))),
            default=(0, ",", list[str]()),
        )
        self.places = _places(self.names, columns)
        for column, place in self.places.items():
            if self.names.count(self.names[place]) > 1:
                raise InputError(f"{path}: two columns are named {column!r}. Rename one of them.")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and cells. Comments, blank rows and repeats of the header are none."""
        line = before = self.header

        def body() -> Iterator[str]:
            nonlocal line
            for line, text in text_lines(self._path, self._encoding):
                if line > self.header and not text.startswith("# "):
                    yield text

        try:
            for fields in csv.reader(body(), delimiter=self._delimiter, skipinitialspace=True):
                if line > before + 1 and any(map(self._holds_a_row, fields)):
                    raise InputError(
                        f"{self._path}: a quote opens in the row after line {before}, and takes in "
                        f"the rows up to line {line}. Close it, or delete it."
                    )
                before = line
                if any(map(str.strip, fields)) and list(map(str.strip, fields)) != self.names:
                    yield line, fields
        except csv.Error as error:
            raise InputError(
                f"{self._path}: line {line} is not CSV ({error}). Look for an open quote before it."
            ) from error

    def _holds_a_row(self, cell: str) -> bool:
        """A note may have line breaks, but hardly a line with as many cells as the header."""
        later = cell.split("\n")[1:]
        return any(text.count(self._delimiter) + 1 >= len(self.names) for text in later)

    def refuse_thousands(self, line: int, cells: Mapping[str, str]) -> None:
        """Between semicolons a comma is a decimal point. Elsewhere `1,500` could be either."""
        for column, cell in cells.items():
            if "," in cell and self._delimiter != ";" and _THOUSANDS.fullmatch(cell):
                raise InputError(
                    f"{self._path}: line {line}, column {column!r}: {cell!r} could be "
                    f"{cell.replace(',', '.')} or {cell.replace(',', '')}. Write one of those."
                )


def has_column(path: Path, columns: Sequence[str], encoding: str | None) -> bool:
    """Whether a `Sheet` would find one of `columns`. It reads no further than it must."""
    return any(_places(names, columns) for *_, names in _possible_headers(path, encoding))


def _possible_headers(path: Path, encoding: str | None) -> Iterator[tuple[int, str, list[str]]]:
    """The number of each of the first lines, with each delimiter and the cells that it gives."""
    for line, text in islice(text_lines(path, encoding), _TITLE_LINES):
        start = text[: csv.field_size_limit()].removeprefix("# ")  # as NumPy writes it
        for delimiter in _DELIMITERS:
            for names in csv.reader([start], delimiter=delimiter, skipinitialspace=True):
                yield line, delimiter, [name.strip() for name in names]


def _places(names: Sequence[str], columns: Sequence[str]) -> dict[str, int]:
    """Where each of `columns` is among `names`. Case matters only where it tells two apart."""
    loose = {fold(name): place for place, name in enumerate(names) if name not in columns}
    found = {c: names.index(c) if c in names else loose.get(fold(c)) for c in columns}
    return {column: place for column, place in found.items() if place is not None}
