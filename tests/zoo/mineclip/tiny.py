"""A game whose events each light a lamp in its status strip, and models small enough for it."""

from dataclasses import replace

import numpy as np
import torch

from craftzoo.corpus.packing import write_shards
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.zoo.mineclip import MineCLIP, Prior
from tests.datamodules import corpus

EVENTS = ("collect_wood", "eat_cow", "mine_block:oak_log")
LENGTHS = (40, 1, 33, 9, 60, 17, 48)
SETTINGS = {
    "width": 8,
    "clip_length": 3,
    "encoder": {"kind": "patch", "size": [6, 8], "patch": 2, "hidden": 8, "channels": 4},
    "pool": {"kind": "change", "strip_rows": 1, "hidden": 16},
    "tokenizer": {"kind": "words", "tokens": 24, "length": 6},
    "text_width": 8,
    "text_blocks": 1,
    "max_scale": 8,
    "captions": {"templates": ["{event}", "{verb} a {object}"], "uneventful": ["wait"]},
    "learning_rate": 0.02,
}


def episode(number, length):
    """The view says which recording and step it is, as in `tests.datamodules.corpus`."""
    plain = corpus.episode(number, length)
    frames, events = plain.frames[:].copy(), {}
    frames[:, 4:] = 0
    for step in range(1 + number % 3, length, 4):
        kind = int(np.random.default_rng([number, step]).integers(len(EVENTS)))
        events[step] = (EVENTS[kind],)
        frames[step, 4:, 2 * kind : 2 * kind + 2] = 255
    return replace(plain, frames=ArrayFrames(frames, str(number)), events=events)


def write_corpus(folder, lengths=LENGTHS):
    sources = [corpus.source(*pair, open=episode) for pair in enumerate(lengths)]
    write_shards(sources, folder, workers=1)
    return folder


def mineclip(**changes):
    torch.manual_seed(0)
    return MineCLIP(**SETTINGS | changes)


def prior(**changes):
    torch.manual_seed(0)
    return Prior(**{"width": 8, "hidden": 16, "latent_width": 2, "learning_rate": 0.02} | changes)
