"""One episode's rows of a Parquet file that may hold many.

A file's index and its latest row groups are kept, so episodes that are read in order cost one pass.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import stamp


@dataclass(frozen=True, eq=False)
class EpisodeFile:
    """A Parquet file with a column `episode_index`.

    Attributes:
        groups: The first row of each row group, and last the number of rows.
        episodes: The rows of each episode. They are None if other episodes' rows lie among them.
    """

    path: Path
    metadata: Any
    columns: frozenset[str]
    groups: NDArray[np.int64]
    episodes: dict[int, range | None]

    @staticmethod
    def at(path: Path) -> "EpisodeFile":
        return _indexed(path, stamp(path))

    def read(self, columns: Sequence[str], rows: range) -> pa.Table:
        """Those of `columns` that the file has, for `rows`, which is not empty."""
        present = tuple(column for column in columns if column in self.columns)
        first, last = self.groups.searchsorted([rows[0], rows[-1]], "right") - 1
        table = pa.concat_tables(_group(self, n, present) for n in range(first, last + 1))
        return table.slice(rows.start - self.groups[first], len(rows))

    def cells(self, column: str, rows: Sequence[int]) -> Iterator[Any]:
        """The values of `column` at `rows`, with one row group in memory at a time."""
        for row, group in zip(rows, self.groups.searchsorted(rows, "right") - 1, strict=True):
            yield _group(self, int(group), (column,))[column][row - self.groups[group]].as_py()


@lru_cache(maxsize=4)
def _indexed(path: Path, stamp: str) -> EpisodeFile:
    with pq.ParquetFile(path) as file:
        metadata, columns = file.metadata, frozenset(file.schema_arrow.names)
        numbers = to_array(file.read(["episode_index"], use_threads=False), "episode_index").ravel()
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    starts = np.flatnonzero(np.diff(numbers, prepend=np.nan)).tolist()
    episodes: dict[int, range | None] = {}
    for start, stop in zip(starts, [*starts[1:], len(numbers)], strict=False):
        number = int(numbers[start])
        episodes[number] = None if number in episodes else range(start, stop)
    return EpisodeFile(path, metadata, columns, np.cumsum([0, *sizes]), episodes)


@lru_cache(maxsize=4)
def _group(file: EpisodeFile, number: int, columns: tuple[str, ...]) -> pa.Table:
    with pq.ParquetFile(file.path, metadata=file.metadata) as opened:
        return opened.read_row_group(number, list(columns), use_threads=False)


def column_of(path: Path, column: str) -> Iterator[NDArray[Any]]:
    """All of a column, in batches of rows."""
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(columns=[column], use_threads=False):
            yield to_array(pa.Table.from_batches([batch]), column)


def to_array(table: pa.Table, column: str) -> NDArray[Any]:
    """A column of numbers, or of equally long lists of them, as `(rows, N)`. A null is NaN."""
    values, width = table[column].combine_chunks(), 1
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    while isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        usual = int(np.median(lengths)) if len(lengths) else 1
        for place in np.flatnonzero(lengths != usual)[:1]:
            raise InputError(
                f"its {column} has {lengths[place]} numbers at step {place // width}, and {usual} "
                "at others. Fix it or leave it out."
            )
        values, width = values.flatten(), width * usual
    return np.array(values.to_numpy(zero_copy_only=False)).reshape(len(table), width)
