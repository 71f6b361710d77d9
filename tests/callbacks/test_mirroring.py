from types import SimpleNamespace

import pytest
import torch

from craftzoo.callbacks.mirroring import Mirror
from craftzoo.errors import InputError

TRAINER = SimpleNamespace(global_step=0, global_rank=0)
DOTS = {1: (1, 0), 2: (1, 2), 3: (0, 1), 4: (2, 1), 5: (1, 1)}  # where each action leads


def batch_of(actions):
    frames = torch.zeros(len(actions), 1, 4, 3, 3, dtype=torch.uint8)
    frames[:, :, 3, 0] = 9  # a status bar
    for row, action in enumerate(actions):
        frames[row, 0, *DOTS[action]] = 255
    first = torch.ones(len(actions), 1, dtype=torch.bool)
    return {"frames": frames, "first": first, "actions": {"action": torch.tensor(actions)[:, None]}}


def test_actions_still_lead_to_their_target_and_the_status_bar_stays():
    batch = batch_of(before := [*DOTS] * 8)

    Mirror("action", (1, 2), (3, 4), view=(3, 3)).on_train_batch_start(TRAINER, None, batch, 0)

    after = batch["actions"]["action"][:, 0].tolist()
    assert {*zip(before, after, strict=True)} >= {(1, 2), (2, 1), (3, 4), (4, 3), (1, 1)}
    assert torch.equal(batch["frames"], batch_of(after)["frames"])


def test_windows_that_carry_memory_are_refused():
    batch = batch_of([1]) | {"first": torch.zeros(1, 1, dtype=torch.bool)}

    with pytest.raises(InputError, match=r"data\.balance"):
        Mirror(left_right=(1, 2)).on_train_batch_start(TRAINER, None, batch, 0)
