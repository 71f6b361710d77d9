import json
import re

import pytest

from tests.manual import surface
from tests.paths import ROOT


def test_the_manual_lists_exactly_the_public_names():
    page = (ROOT / "docs/api.md").read_text()
    rows = re.findall(r"^\| `(craftzoo[\w.]*)` \| (.*?) \|", page, re.M)

    listed = {module: set(re.findall(r"\w+", names)) for module, names in rows}

    assert listed == {module: set(names) for module, names in surface.public_names()}


def test_everything_that_was_released_is_still_there_and_unchanged():
    assert not list(surface.breaks(json.loads(surface.STORED.read_text()), surface.surface()))


@pytest.mark.parametrize(
    ("now", "is_allowed"),
    [
        (lambda path, size=1, *, seed=0: None, True),
        (lambda path="", size=1, seed=0, *, more=None: None, True),
        (lambda path, size=1: None, False),
        (lambda path, size=2, *, seed=0: None, False),
        (lambda path, *, size=1, seed=0: None, False),
        (lambda path, more=None, size=1, *, seed=0: None, False),
        (lambda path, size=1, *, seed=0, more: None, False),
        (lambda file, size=1, *, seed=0: None, False),
    ],
)
def test_only_additions_that_break_no_caller_are_allowed(now, is_allowed):
    before = lambda path, size=1, *, seed=0: None  # noqa: E731

    found = surface.breaks(*({"f": surface._arguments(function)} for function in (before, now)))

    assert (not list(found)) == is_allowed
