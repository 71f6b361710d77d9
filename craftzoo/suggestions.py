"""Answering a misspelt key, flag or name with the nearest right one."""

from collections.abc import Iterable
from difflib import get_close_matches

from craftzoo.errors import InputError

_MOST_LISTED = 24
_LONGEST_NAME = 100


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The one of `known` that `name` was most likely meant to be, if any is near."""
    close = _ranked(name, known, count=1, cutoff=0.6)
    return close[0] if close else None


def suggestion(name: object, known: Iterable[str]) -> str:
    """What to say after "Unknown key 'stpes'.": the nearest name, and the choices."""
    known = list(known)
    close = nearest(name, known)
    guess = f"Did you mean {close!r}? " if close else ""
    if len(known) > _MOST_LISTED:
        return f"{guess}The nearest are: {', '.join(_ranked(name, known, count=6, cutoff=0))}."
    return f"{guess}There are: {', '.join(known) or 'none'}."


def check_keys(
    given: Iterable[object], known: Iterable[str], where: object = None, *, noun: str = "key"
) -> None:
    """Refuse the first of `given` that is not `known`."""
    known = list(known)
    for key in given:
        if key not in known:
            start = f"{where}: unknown" if where else "Unknown"
            raise InputError(f"{start} {noun} {key!r:.{_LONGEST_NAME}}. {suggestion(key, known)}")


def _ranked(name: object, known: Iterable[str], count: int, cutoff: float) -> list[str]:
    by_plain = {_plain(one): one for one in known}
    return [by_plain[one] for one in get_close_matches(_plain(name), by_plain, count, cutoff)]


def _plain(name: object) -> str:
    return str(name)[:_LONGEST_NAME].lstrip("-").lower().replace("-", "_").replace(" ", "_")
