"""The shard format, its writer, and the datamodules that every family shares (docs/shards.md).

The datamodules are imported on first use, so that reading shards does not wait for PyTorch.
"""

from craftzoo.datamodules.shards import Shards

__all__ = ["Shards"]
