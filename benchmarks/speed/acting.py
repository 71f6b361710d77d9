"""A policy's step from the game's frame to an action, beside the game's own rate."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

import craftzoo
from benchmarks.common import timed
from benchmarks.speed.shared import build, compared
from craftzoo.zoo.vpt import VPT

GAME_RATE, STEPS = 20.0, 64


@torch.no_grad()
def act(policy: VPT, frames: Tensor) -> None:
    memory = None
    for frame in frames:
        log_probs, _, memory = policy(frame[None, None], None, memory)
        drawn = {head: int(scores[0].exp().multinomial(1)) for head, scores in log_probs.items()}
        policy.action_space.decode(drawn)


def measure(args: Namespace) -> Iterator[str]:
    policy, frames = build(1), torch.from_numpy(craftzoo.read(args.recording).frames[:STEPS])
    act(policy, frames[:2])
    rates = [len(frames) / timed(partial(act, policy, frames))[0] for _ in range(args.repeats)]
    yield "Acting, steps a second, against Minecraft's rate"
    yield compared("VPT 1x, resizing included", rates, [GAME_RATE] * len(rates))
