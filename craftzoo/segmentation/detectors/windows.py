"""Running a search that takes quadratic time over overlapping windows, so that it is linear."""

from collections.abc import Callable, Iterable

WINDOW = 2048
"""Steps. A recording that is no longer is searched whole."""


def in_windows(count: int, search: Callable[[int, int], Iterable[int]], size: int) -> list[int]:
    """The cuts in `count` steps. `search(start, stop)` gives a window's, counted from its start.

    Cuts in a window's last quarter are left to the next window, which sees what follows them. That
    window starts at the last cut if it is near. A window's edge never becomes a cut.
    """
    cuts: list[int] = []
    start, earliest, margin = 0, 0, size // 4
    while True:
        stop = min(start + size, count)
        trusted = count if stop == count else stop - margin
        found = (start + int(cut) for cut in sorted(search(start, stop)))
        cuts += [cut for cut in found if earliest < cut < trusted]
        if stop == count:
            return cuts
        if cuts and cuts[-1] >= trusted - margin:
            start = earliest = cuts[-1]
        else:
            start, earliest = trusted - margin, trusted - margin // 2
