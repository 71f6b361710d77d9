"""Which recordings are held out. A name decides that, so no seed or new recording changes it."""

import re
from collections.abc import Iterable, Mapping

from craftzoo.errors import InputError
from craftzoo.io.files import digest

SPLITS = ("train", "val", "test")
# OpenAI's names are alias-session-date-time, and a sitting is cut into files of five minutes.
_SITTING = re.compile(r"(?:^|/)([^/]+-[0-9a-f]{6,})-\d{8}-\d{6}[^/]*$")


def named_group(name: str, group_by: str | None = None) -> str | None:
    """What the regular expression `group_by` finds in `name`, or else its sitting, if it has one.

    If the expression has parentheses, only the parts in them count.
    """
    try:
        found = (group_by and re.search(group_by, name)) or _SITTING.search(name)
    except re.error as error:
        raise InputError(
            f"group_by {group_by!r} is not a regular expression ({error}). For example, "
            "'^[^/]+' groups recordings by their first folder."
        ) from error
    return ("/".join(filter(None, found.groups())) or found[0] or None) if found else None


def group_names(
    names: Iterable[str], group_by: str | None = None, same_video: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The group of each name. Groups that share a video, as `same_video` says, become one."""
    groups = {name: named_group(name, group_by) or name for name in names}
    merged: dict[str, str] = {}

    def final(group: str) -> str:
        while group in merged:
            group = merged[group]
        return group

    holders: dict[str, str] = {}
    for name, group in groups.items():
        other = holders.setdefault((same_video or {}).get(name, name), group)
        first, second = sorted((final(group), final(other)))
        if first != second:
            merged[second] = first
    return {name: final(group) for name, group in groups.items()}


def split_names(
    names: Iterable[str],
    val_fraction: float,
    test_fraction: float,
    same_video: Mapping[str, str] | None = None,
) -> dict[str, list[str]]:
    """The sorted names of `train`, `val` and `test`. A sitting stays together."""
    splits = split_groups(group_names(names, None, same_video), val_fraction, test_fraction)
    return {split: sorted(name for name in splits if splits[name] == split) for split in SPLITS}


def split_groups(
    groups: Mapping[str, str], val_fraction: float, test_fraction: float, *, lend: bool = True
) -> dict[str, str]:
    """The split of each recording, given its group.

    Each group hashes to a point in [0, 1). Validation takes the low end and test the high end.
    With `lend`, a split that would be empty borrows the nearest group from another. Training is
    served first, and never gives away its last group.
    """
    if not (val_fraction >= 0 and test_fraction >= 0 and val_fraction + test_fraction <= 1):
        raise InputError(
            f"val_fraction {val_fraction} and test_fraction {test_fraction} cannot be shares of "
            "one corpus. Each must be 0 or more, and their sum at most 1."
        )
    points = sorted(
        (int(digest("split", one)[:13], 16) / 16**13, one) for one in {*groups.values()}
    )
    val = [group for point, group in points if point < val_fraction]
    test = [group for point, group in points[len(val) :] if point >= 1 - test_fraction]
    train = [group for _, group in points[len(val) : len(points) - len(test)]]
    if lend:
        if points and not train and val_fraction + test_fraction < 1:
            train.append(val.pop() if len(val) > len(test) else test.pop(0))
        if val_fraction and not val and len(train) > 1:
            val.append(train.pop(0))
        if test_fraction and not test and len(train) > 1:
            test.append(train.pop())
    held_out = dict.fromkeys(val, "val") | dict.fromkeys(test, "test")
    return {name: held_out.get(group, "train") for name, group in groups.items()}
