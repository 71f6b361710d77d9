"""Checks that a class of your own keeps the contract of its base class.

Call one from a test of your own. It raises `AssertionError` and says what the class got wrong.
Each check is imported on first use, so that checking a reader does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from craftzoo.testing.actions import check_action_space
    from craftzoo.testing.detectors import check_detector
    from craftzoo.testing.policies import check_policy
    from craftzoo.testing.readers import check_reader
    from craftzoo.testing.worlds import check_world

__all__ = ["check_action_space", "check_detector", "check_policy", "check_reader", "check_world"]

_HOMES = {
    "check_action_space": "craftzoo.testing.actions",
    "check_detector": "craftzoo.testing.detectors",
    "check_policy": "craftzoo.testing.policies",
    "check_reader": "craftzoo.testing.readers",
    "check_world": "craftzoo.testing.worlds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'craftzoo.testing' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
