"""The names that users give to skills."""

import re

from craftzoo.errors import InputError
from craftzoo.segmentation.table import Segment

UNNAMED = "unnamed"
"""With a number, the label of a cluster that nobody has named."""

_LONGEST = 200  # characters


def clean_name(text: object) -> str | None:
    """`text` on one line, with single spaces. None if it is empty."""
    name = " ".join(str(text or "").split())
    if len(name) > _LONGEST or re.search("[\0-\x1f\ud800-\udfff\ufffd]", name):
        raise InputError(f"A name is at most {_LONGEST} printable characters. Choose another.")
    return name or None


def given_name(segment: Segment) -> str | None:
    """The segment's label, unless that only numbers its cluster."""
    return None if re.fullmatch(rf"{UNNAMED} \d+", segment.label or "") else segment.label
