"""The shard format, its writer, and the datamodules that every family shares.

The datamodules are imported on first use, so that reading shards does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from craftzoo.datamodules.shards import Shards

if TYPE_CHECKING:
    from craftzoo.datamodules.captions import CaptionDataModule, EmbeddingDataModule
    from craftzoo.datamodules.goals import GoalDataModule
    from craftzoo.datamodules.instructions import InstructionDataModule
    from craftzoo.datamodules.segments import SegmentDataModule
    from craftzoo.datamodules.turns import TurnDataModule
    from craftzoo.datamodules.windows import WindowDataModule

__all__ = [
    "CaptionDataModule",
    "EmbeddingDataModule",
    "GoalDataModule",
    "InstructionDataModule",
    "SegmentDataModule",
    "Shards",
    "TurnDataModule",
    "WindowDataModule",
]

_MODULES = {
    "CaptionDataModule": "captions",
    "EmbeddingDataModule": "captions",
    "GoalDataModule": "goals",
    "InstructionDataModule": "instructions",
    "SegmentDataModule": "segments",
    "TurnDataModule": "turns",
    "WindowDataModule": "windows",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
