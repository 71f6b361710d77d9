"""The named cells of each row of a CSV or JSONL file, one row in memory at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from craftzoo.errors import InputError
from craftzoo.io.documents import UNREADABLE, parse_json, text_lines
from craftzoo.recordings.game.sheets import Sheet, has_column
from craftzoo.suggestions import suggestion

_MOST_KEYS = 10_000  # that are remembered, to find the one nearest to a misspelt column
_FIRST_ROWS = 3
_ALIKE = 0.8  # A key that is this much like an absent column shows that one to be misspelt.


class Row(NamedTuple):
    """The wanted cells that a line has. If it is damaged there are none, and `fault` says why."""

    line: int
    cells: Mapping[str, object]
    fault: str = ""


def read_rows(
    path: Path, encoding: str | None, columns: Sequence[str], sparse: Sequence[str]
) -> Iterator[Row]:
    """The rows that are not blank.

    Args:
        encoding: As for `text_lines`. A wanted cell that is not in it is refused.
        columns: Those to read. One that the file lacks is refused, with the nearest that it has.
        sparse: Those of them that every line of a JSONL file may leave out. The others may be
            too, in a file that shows that it leaves out what is idle.
    """
    is_json = next(text_lines(path, encoding), (0, ""))[1].lstrip().startswith("{")
    if is_json or ".jsonl" in path.name.lower():
        rows = _json_rows(path, encoding, columns, sparse)
    else:
        rows = _csv_rows(path, encoding, columns)
    for row in rows:
        _refuse_unreadable(path, row.line, row.cells.values())
        yield row


def has_any_column(path: Path, encoding: str | None, columns: Sequence[str]) -> bool:
    """Whether the header, or one of the first JSON objects, has one of `columns`."""
    if ".jsonl" not in path.name.lower():
        return has_column(path, columns, encoding)
    return any(row.cells.keys() & columns for row in islice(_objects(path, encoding), _FIRST_ROWS))


def _refuse_unreadable(path: Path, line: int, values: Iterable[object]) -> None:
    """The bytes do not show their encoding, and a wrong guess would garble or merge names."""
    for value in values:
        if UNREADABLE in str(value):
            raise InputError(
                f"{path}: line {line}: {value!r:.60} has letters in another encoding than was "
                "expected. Save the table as UTF-8 (in Excel, as CSV UTF-8), or name its encoding "
                "in game.yaml, such as `encoding: cp1252` (Western European) or `encoding: cp1251` "
                "(Cyrillic)."
            )


def _no_column(path: Path, column: str, found: Sequence[str]) -> InputError:
    return InputError(
        f"{path}: it has no column {column!r}. {suggestion(column, found)} Name each column in "
        "game.yaml as the table does."
    )


def _csv_rows(path: Path, encoding: str | None, columns: Sequence[str]) -> Iterator[Row]:
    sheet = Sheet(path, columns, encoding)
    if not sheet.names:
        raise InputError(f"{path}: it is empty. It needs a header, and a row for each frame.")
    for column in columns:
        if column not in sheet.places:
            _refuse_unreadable(path, sheet.header, () if column.isascii() else sheet.names)
            raise _no_column(path, column, [name for name in sheet.names if name])
    width = max(place for place, name in enumerate(sheet.names) if name) + 1
    for line, fields in sheet.rows():
        if len(fields) < width or any(map(str.strip, fields[len(sheet.names) :])):
            yield Row(line, {}, f"it has {len(fields)} cells, and the header {width}")
        else:
            cells = {column: fields[place] for column, place in sheet.places.items()}
            sheet.refuse_thousands(line, cells)
            yield Row(line, cells)


def _json_rows(
    path: Path, encoding: str | None, columns: Sequence[str], sparse: Sequence[str]
) -> Iterator[Row]:
    absent, others, fault = list(columns), dict[str, int](), ""
    counts = Counter[str]()
    for row in _objects(path, encoding):  # This usually ends at the first.
        fault = fault or (row.fault and f" (line {row.line}: {row.fault})")
        counts.update(column for column in columns if column in row.cells and column not in sparse)
        if len(others) < _MOST_KEYS:
            others |= {
                key: row.line for key in row.cells if key not in columns and key not in others
            }
        if not (absent := [column for column in absent if column not in row.cells]):
            break
    if len(absent) == len(columns) and not others:
        raise InputError(f"{path}: it has no rows{fault}. It needs a JSON object on each line.")
    if not all(map(str.isascii, absent)):
        for key, line in others.items():
            _refuse_unreadable(path, line, [key])
    terse = len(set(counts.values())) > 1
    for column in absent:
        if not (terse or column in sparse) or get_close_matches(column, others, 1, _ALIKE):
            raise _no_column(path, column, [*others, *(c for c in columns if c not in absent)])
    begun = False
    for line, cells, fault in _objects(path, encoding):
        wanted = {column: cells[column] for column in columns if column in cells}
        # What comes first and has only other keys describes the recording, and is no step.
        if begun := begun or bool(wanted) or not cells:
            yield Row(line, wanted, fault)


def _objects(path: Path, encoding: str | None) -> Iterator[Row]:
    """From the first line that begins as an object or a list does. Those above are a title."""
    lines = text_lines(path, encoding)
    for line, text in dropwhile(lambda one: one[1].lstrip()[:1] not in "{[", lines):
        try:
            row = parse_json(text)
        except ValueError as error:
            yield Row(line, {}, f"it is not JSON: {getattr(error, 'msg', error)}")
        else:
            is_object = isinstance(row, dict)
            yield Row(line, dict(_flat(row))) if is_object else Row(line, {}, "it is no object")


def _flat(value: object, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Everything inside `value`, under names such as `mouse.dx` and `camera.0`."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{prefix}{key}", inner
            yield from _flat(inner, f"{prefix}{key}.")
