"""Small corpora whose every frame says which recording and step it is."""

from functools import partial

import numpy as np

from craftzoo.actions import CRAFTER
from craftzoo.corpus.packing import write_shards
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.segmentation.table import Segment, write_table

LENGTHS = (70, 1, 33, 9, 140, 17, 48)


def episode(number, length):
    """Red is the recording's number and green the step. Every fifth step is idle."""
    steps = np.arange(length)
    frames = np.empty((length, 6, 8, 3), np.uint8)
    frames[..., 0], frames[..., 1] = number, steps[:, None, None] % 256
    frames[..., 2] = np.random.default_rng(number).integers(0, 256, (length, 6, 8))
    return Episode(
        name=f"play-{number:03d}.npz",
        frames=ArrayFrames(frames, str(number)),
        fps=5.0,
        action_space=CRAFTER,
        actions={"action": (number + 3 * steps) % 17},
        idle=steps % 5 == 4,
    )


def source(number, length, open=episode):
    name = f"play-{number:03d}.npz"
    return Source(name, name, str(length), length, partial(open, number, length))


def write_corpus(folder, lengths=LENGTHS):
    write_shards([source(*pair) for pair in enumerate(lengths)], folder, workers=1)
    return folder


def write_segments(path, lengths=LENGTHS, longest=30, seed=0):
    """A table that covers every step, with segments of 1 to `longest` steps."""
    random, table = np.random.default_rng(seed), {}
    for number, length in enumerate(lengths):
        cuts = np.cumsum([0, 1, *random.integers(1, longest + 1, length)])
        cuts = [*cuts[cuts < length].tolist(), length]
        segments = [Segment(cuts[i], cuts[i + 1] - 1) for i in range(len(cuts) - 1)]
        table[f"play-{number:03d}.npz"] = segments
    write_table(path, table)
    return table


def all_steps(data, split):
    """Every (recording, step) of a datamodule's split, sorted."""
    names, entries = data.shards.names, data.shards.entries
    return [(names.index(n), step) for n in data.names(split) for step in range(entries[n].steps)]


def steps_in(batch):
    """The (recording, step) of each step that counts, as its frame tells them."""
    return [tuple(pixel) for pixel in batch["frames"][batch["mask"]][:, 0, 0, :2].tolist()]
