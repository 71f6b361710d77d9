"""craftzoo: cut recorded play into skills, and train agents that follow them.

A name is public only if a module lists it in `__all__` (docs/api.md). The names here are imported
on first use, so that `import craftzoo` does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from craftzoo.checkpoints.loading import load
    from craftzoo.errors import InputError
    from craftzoo.pipelines.segment import segment
    from craftzoo.recordings.reading import read

__all__ = ["InputError", "load", "read", "segment"]

_HOMES = {
    "InputError": "craftzoo.errors",
    "load": "craftzoo.checkpoints.loading",
    "read": "craftzoo.recordings.reading",
    "segment": "craftzoo.pipelines.segment",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'craftzoo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
