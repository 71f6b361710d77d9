"""Choosing one of a dataset's cameras."""

import re
from collections.abc import Iterable

from craftzoo.errors import InputError

NO_CAMERA = "none"
_CLOSE_UP = re.compile("wrist|hand|gripper", re.IGNORECASE)


def choose_camera(cameras: Iterable[str], wanted: str | None, dataset: object) -> str | None:
    """The camera called `wanted`, in full or by what follows a dot. None means no frames.

    The default is the first by name, but a view of the scene comes before a wrist's or a depth map.
    """
    known = sorted(cameras, key=lambda c: ("depth" in c.lower(), bool(_CLOSE_UP.search(c)), c))
    if wanted is None:
        return next(iter(known), None)
    matches = [wanted] if wanted in known else [c for c in known if c.endswith(f".{wanted}")]
    if len(matches) == 1:
        return matches[0]
    if wanted == NO_CAMERA:
        return None
    if not known:
        raise InputError(f"{dataset}: it has no cameras. Leave out `camera`.")
    raise InputError(
        f"{dataset}: {'several cameras are' if matches else 'no camera is'} named {wanted!r}. Set "
        f"`camera` to one of {', '.join(known)}, or to {NO_CAMERA} for no frames."
    )
