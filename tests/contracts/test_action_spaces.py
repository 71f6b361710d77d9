import numpy as np
import pytest

from craftzoo.actions import SPACES, ActionSpace, find_space
from craftzoo.testing import check_action_space

GAME = {
    "name": "fetch",
    "heads": {"move": ["stay", "left", 3], "grab": "key", "dx": {"edges": [-0.5, 0.5]}, "slot": 4},
}


class Dial(ActionSpace):
    """The world's action is 0, 10 or 20."""

    def encode(self, action):
        return {"dial": np.asarray(action) // 10}

    def decode(self, actions):
        return 10 * np.asarray(actions["dial"])


class Reversed(Dial):
    def decode(self, actions):
        return 20 - super().decode(actions)


class Fractional(Dial):
    def encode(self, action):
        return {"dial": np.asarray(action) / 10}


class Overflowing(Dial):
    def encode(self, action):
        return {"dial": np.asarray(action)}


class AlwaysIdle(Dial):
    def is_idle(self, actions):
        return np.True_


@pytest.mark.parametrize(
    "space",
    [*SPACES.values(), find_space(GAME), Dial("dial", {"dial": 3})],
    ids=lambda space: space.name,
)
def test_an_action_space_keeps_the_contract(space):
    check_action_space(space)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (Reversed, "the same actions again"),
        (Fractional, "as int64"),
        (Overflowing, "from 0 to 2"),
        (AlwaysIdle, "one bool for each action"),
    ],
)
def test_a_broken_action_space_is_told_what_is_wrong(broken, message):
    with pytest.raises(AssertionError, match=message):
        check_action_space(broken("dial", {"dial": 3}))
