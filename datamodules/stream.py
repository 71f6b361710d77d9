"""Shards as a WebDataset pipeline, for a training loop of one's own."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from webdataset import DataPipeline, SimpleShardList, WebDataset, split_by_node, split_by_worker

from craftzoo.recordings.resize import Size

if TYPE_CHECKING:
    from craftzoo.datamodules.shards import Shards

Sample = dict[str, Any]


class ShardStream(WebDataset):  # type: ignore[misc]
    """What `Shards.stream` returns.

    WebDataset's own stages for opening and reading a tar are replaced by `Shards.read`. They would
    pass URLs to a shell, and would not verify the checksums.
    """

    def __init__(
        self, shards: "Shards", names: Sequence[str], window: int, size: Size, shuffle: bool
    ) -> None:
        DataPipeline.__init__(
            self,
            SimpleShardList(list(names)),  # It gives each name as a "url".
            split_by_node,
            split_by_worker,
            _shuffled if shuffle else None,
            partial(_windows, shards, window, size),
        )


def _shuffled(recordings: Iterable[Sample]) -> list[Sample]:
    """WebDataset's `shardshuffle` would repeat its order in each epoch's new workers."""
    recordings = list(recordings)
    return random.sample(recordings, len(recordings))


def _windows(
    shards: "Shards", window: int, size: Size, recordings: Iterable[Sample]
) -> Iterator[Sample]:
    for name in (recording["url"] for recording in recordings):
        episode = shards.read(name)
        for first in range(0, len(episode), window):
            steps = range(first, min(first + window, len(episode)))
            arrays: Sample = {
                **({"frames": episode.frames.stack(steps, size)} if episode.has_frames else {}),
                **({} if episode.state is None else {"state": episode.state[steps]}),
                "mask": np.ones(len(steps), np.bool_),
                **{f"actions.{head}": actions[steps] for head, actions in episode.actions.items()},
            }
            sample: Sample = {"__key__": f"{name}-{first:07d}", "name": name, "first": first}
            for key, array in arrays.items():
                sample[key] = np.zeros((window, *array.shape[1:]), array.dtype)
                sample[key][: len(steps)] = array
            yield sample
