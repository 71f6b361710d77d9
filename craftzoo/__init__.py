"""craftzoo: cut recorded play into skills, and train agents that follow them.

A name is public only if a module lists it in `__all__`. The names here are imported on first use,
so that `import craftzoo` does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from craftzoo.checkpoints.loading import load
    from craftzoo.errors import InputError
    from craftzoo.evaluation.score import score
    from craftzoo.pipelines.segment import segment
    from craftzoo.recordings.episode import Episode
    from craftzoo.recordings.reading import read
    from craftzoo.stages.sequence import run
    from craftzoo.training.fitting import fit

__version__ = "0.1.0"
__all__ = ["Episode", "InputError", "fit", "load", "read", "run", "score", "segment"]

_HOMES = {
    "Episode": "craftzoo.recordings.episode",
    "InputError": "craftzoo.errors",
    "fit": "craftzoo.training.fitting",
    "load": "craftzoo.checkpoints.loading",
    "read": "craftzoo.recordings.reading",
    "run": "craftzoo.stages.sequence",
    "score": "craftzoo.evaluation.score",
    "segment": "craftzoo.pipelines.segment",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'craftzoo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
