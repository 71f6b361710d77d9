"""The one exception that stands for bad input, and the wording of many warnings at once."""

import re
from collections.abc import Iterable

__all__ = ["InputError"]


class InputError(ValueError):
    """A file or setting that cannot be used.

    The message names the file, the cause and the way out. The command line prints it without a
    traceback, and a job over a corpus records it against the one recording and carries on.
    """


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
