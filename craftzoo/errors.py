"""Bad input, the faults of the machine that must not be taken for it, and many warnings at once."""

import errno
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

__all__ = ["InputError"]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# PyTorch has no exception of its own for a loader's worker, or for a rank under gloo.
_DEATH = re.compile(r"DataLoader worker \(pid|Connection (closed|reset) by (remote )?peer")


class InputError(ValueError):
    """A file or setting that cannot be used.

    The message names the file, the cause and the way out. The command line prints it without a
    traceback, and a job over a corpus records it against the one recording and carries on.
    """


@contextmanager
def blamed_on(where: object) -> Iterator[None]:
    """Start the message of an `InputError` with `where`, which the code inside does not know."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """`error`, then the one that led to it, and so on."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def full_disk(error: BaseException | None) -> OSError | None:
    """The write that found no room, if one is behind `error`."""
    return next((e for e in causes(error) if isinstance(e, OSError) and e.errno in _NO_ROOM), None)


def is_dead_process(error: BaseException | None) -> bool:
    """Whether `error` comes of the death of a loader's worker or of another rank."""
    return any(
        _DEATH.search(str(cause)) if isinstance(cause, RuntimeError) else is_cut_off(cause)
        for cause in causes(error)
    )


def is_cut_off(error: BaseException) -> bool:
    """Whether a loader's worker went while it was handing a tensor over."""
    functions = (frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, EOFError | ConnectionError) and "rebuild_storage_fd" in functions


def folded(warnings: Iterable[str]) -> list[str]:
    """One of each kind of warning, the rarest first, so that routine ones bury no others.

    Warnings of a kind differ only in their numbers and in the file that they start with.
    """
    kinds: dict[str, list[str]] = {}
    for text in warnings:
        kinds.setdefault(re.sub(r"[\d,]+", "", text.split(": ", 1)[-1]), []).append(text)
    return [
        first + f" ({len(rest):,} more like it.)" * bool(rest)
        for first, *rest in sorted(kinds.values(), key=len)
    ]
