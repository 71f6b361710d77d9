"""Which recordings are held out. A name decides that, so no seed or new recording changes it."""

from collections.abc import Iterable

from craftzoo.errors import InputError
from craftzoo.files import digest


def split_names(
    names: Iterable[str], val_fraction: float, test_fraction: float
) -> dict[str, list[str]]:
    """The sorted names of `train`, `val` and `test`.

    Each name hashes to a point in [0, 1). Validation takes the low end and test the high end. In a
    corpus so small that a wanted split gets nothing, training comes first, and then lends the
    recording nearest to that end. As the corpus grows, a loan can only go back to training.
    """
    if not (val_fraction >= 0 and test_fraction >= 0 and val_fraction + test_fraction <= 1):
        raise InputError(
            f"val_fraction {val_fraction} and test_fraction {test_fraction} cannot be shares of "
            "one corpus. Each must be 0 or more, and their sum at most 1."
        )
    points = sorted((int(digest("split", name)[:13], 16) / 16**13, name) for name in names)
    val = [name for point, name in points if point < val_fraction]
    test = [name for point, name in points[len(val) :] if point >= 1 - test_fraction]
    train = [name for _, name in points[len(val) : len(points) - len(test)]]
    if points and not train and val_fraction + test_fraction < 1:
        train.append(val.pop() if len(val) > len(test) else test.pop(0))
    if val_fraction and not val and len(train) > 1:
        val.append(train.pop(0))
    if test_fraction and not test and len(train) > 1:
        test.append(train.pop())
    return {"train": sorted(train), "val": sorted(val), "test": sorted(test)}
