"""`InputError`, tests for a full disk or a dead process, and a summary of many warnings."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

__all__ = ["InputError"]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# PyTorch has no exception of its own for a loader's worker, or for a rank under gloo.
_DEATH = re.compile(r"DataLoader worker (\(pid|died)|Connection (closed|reset) by (remote )?peer")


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
    """The error of a full disk, if `error` is one or was caused by one."""
    return next((e for e in causes(error) if isinstance(e, OSError) and e.errno in _NO_ROOM), None)


def is_dead_process(error: BaseException | None) -> bool:
    """Whether `error` was caused by the death of a loader's worker or of another rank."""
    return any(isinstance(one, RuntimeError) and _DEATH.search(str(one)) for one in causes(error))


def folded(warnings: Iterable[str]) -> list[str]:
    """One warning of each kind. The rarest come first, so that common ones do not hide them.

    Warnings of a kind differ only in their numbers and in the file that they start with.
    """
    kinds: dict[str, list[str]] = {}
    for text in warnings:
        kinds.setdefault(re.sub(r"[\d,]+", "", text.split(": ", 1)[-1]), []).append(text)
    return [
        first + f" ({len(rest):,} more like it.)" * bool(rest)
        for first, *rest in sorted(kinds.values(), key=len)
    ]
