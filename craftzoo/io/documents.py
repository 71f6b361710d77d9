"""Reading JSON and lines of text within the stated limits, and checking a stored format.

A reader of a stored file goes like this:

    with expecting(path, "a video's labels", "Label the video again."):
        row = read_json(path)
        check_format(row, FORMAT, path, kind=KIND)
        return Labels(row["steps"])
"""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import webencodings

from craftzoo import limits
from craftzoo.errors import InputError

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
"""The errors that come from reading a document which does not have the expected shape."""

UNREADABLE = "\N{REPLACEMENT CHARACTER}"
"""What `text_lines` puts in place of invalid bytes. A reader refuses a name that contains it."""

_GZIP_MARK = b"\x1f\x8b"
_BLOCK_BYTES = 2**16


@contextmanager
def expecting(where: object, what: str, remedy: str) -> Iterator[None]:
    """Turn a file that cannot be read, or has the wrong shape, into "WHERE: not WHAT. REMEDY"."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{where}: cannot be read ({cause}). {remedy}") from error
    except MALFORMED as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{where}: not {what} ({cause:.300}). {remedy}") from error


def check_format(document: Any, newest: int, where: object, *, kind: str | None = None) -> int:
    """The document's `format`. One above `newest` is refused as being from a newer release.

    Raises:
        MALFORMED: It has no such number, or is of another `kind`.
    """
    if kind is not None and document["kind"] != kind:
        raise ValueError(f"its kind is {document['kind']!r}")
    version = document["format"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its format is {version!r}")
    if version > newest:
        raise InputError(
            f"{where} is from a newer craftzoo: it has format {version}, and this one reads up to "
            f"{newest}. Upgrade craftzoo."
        )
    return version


def read_bytes(path: Path, limit: int) -> bytes:
    """A whole file, or a `ValueError` if it has more than `limit` bytes."""
    if path.stat().st_size <= limit:  # A pipe or a device has no size, so count as well.
        with path.open("rb") as file:
            if len(data := file.read(limit + 1)) <= limit:
                return data
    raise ValueError(f"it is larger than the limit of {limit:,} bytes")


def read_json(path: Path, *, limit: int = limits.JSON_BYTES) -> Any:
    """`parse_json` of a file. It may also raise `OSError`."""
    return parse_json(read_bytes(path, limit))


def parse_json(text: str | bytes) -> Any:
    """A JSON document, in any of Unicode's encodings. Raises `ValueError` for anything else."""
    if len(text) > limits.JSON_BYTES:
        raise ValueError(f"it is larger than the limit of {limits.JSON_BYTES:,} bytes")
    try:
        document = json.loads(text, strict=False)  # Typed text can hold control characters.
        brackets = sum(map(text.count, "[{" if isinstance(text, str) else b"[{"))  # type: ignore[arg-type]
        if brackets <= limits.NESTING or _is_shallow(document):
            return document
    except RecursionError:
        pass
    raise ValueError(f"it is nested deeper than the limit of {limits.NESTING}")


def _is_shallow(document: object) -> bool:
    level: list[Any] = [[document]]
    for _ in range(limits.NESTING + 1):
        inner = (item for one in level for item in (one.values() if type(one) is dict else one))
        level = [item for item in inner if type(item) in (dict, list)]
    return not level


def text_lines(
    path: Path,
    encoding: str | None = None,
    *,
    any_newline: bool = True,
    limit: int = limits.TEXT_CHARACTERS,
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers from 1. The file may be gzipped.

    Args:
        encoding: The encoding to assume for a file that is not in Unicode. If it is given, the file
            is read whole. Otherwise, bytes that are not UTF-8 become `UNREADABLE`.
        any_newline: Whether a carriage return ends a line, as a line feed does.
        limit: On the characters in all.

    Raises:
        InputError: The file cannot be read to its end, or is past a limit.
    """
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(_GZIP_MARK)
            source = gzip.GzipFile(fileobj=file) if packed else file
            if encoding:
                text = [_decoded(source.read(limits.JSON_BYTES + 1), encoding, path)]
            else:
                blocks = iter(partial(source.read, _BLOCK_BYTES), b"")
                text, _ = webencodings.iter_decode(blocks, "utf-8")
            yield from _bounded(_lines(text, any_newline), path, limit)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: this gzip file is damaged or cut short ({error}). Copy it again."
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check it.") from error


def _decoded(data: bytes, encoding: str, path: Path) -> str:
    """Decode by the byte-order mark, or else as UTF-8 if that fits, or else in `encoding`."""
    from bs4 import UnicodeDammit

    limits.check_limit("the number of bytes", len(data), limits.JSON_BYTES, path)
    found = UnicodeDammit(data, user_encodings=["utf-8", encoding])
    if found.original_encoding not in (found.detector.sniffed_encoding or encoding, "utf-8"):
        raise InputError(f"{path}: it is neither UTF-8 nor {encoding}. Save it as UTF-8.")
    return found.unicode_markup or ""


def _lines(blocks: Iterable[str], any_newline: bool) -> Iterator[str]:
    """Split text into lines. A line over the limit is cut short, so that it cannot fill memory."""
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=any_newline), ""
    for block in blocks:
        *ended, unended = newlines.decode(block).split("\n")
        for line in ended:
            yield f"{rest}{line}\n"
            rest = ""
        rest += unended
        if len(rest) > limits.LINE_CHARACTERS:
            break
    if rest := rest + newlines.decode("", final=True):
        yield rest


def _bounded(lines: Iterable[str], path: Path, limit: int) -> Iterator[tuple[int, str]]:
    characters = 0
    for number, line in enumerate(lines, start=1):
        if number > limits.LINES:
            raise InputError(
                f"{path}: it has more than the limit of {limits.LINES:,} lines. Split it."
            )
        if len(line) > limits.LINE_CHARACTERS:
            raise InputError(
                f"{path}: line {number} is longer than the limit of {limits.LINE_CHARACTERS:,} "
                "characters. Check that this is the right file, with a line for each row."
            )
        if (characters := characters + len(line)) > limit:
            raise InputError(
                f"{path}: it has more than the limit of {limit:,} characters. Check that this is "
                "the right file."
            )
        if not line.isspace():
            yield number, line
