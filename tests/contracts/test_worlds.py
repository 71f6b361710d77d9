import itertools

import pytest

from craftzoo.testing import check_world
from craftzoo.worlds import WORLDS, find_world
from tests.contracts.corridor import Corridor
from tests.worlds.minecraft.conftest import install  # noqa: F401


@pytest.mark.parametrize("name", sorted(WORLDS.keys() - {"minecraft"}))
def test_built_in_worlds_keep_the_contract(name):
    check_world(find_world(name))


def test_minecraft_keeps_the_contract_on_a_stand_in_game(install):  # noqa: F811
    check_world(find_world("minecraft"), steps=5, repeatable=False)


def test_a_users_world_keeps_the_contract():
    check_world(Corridor, start={"length": 4})


def changed_step(change):
    return {"step": lambda self, action: change(*Corridor.step(self, action))}


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"events": "exit"}, "tuple of names"),
        ({"idle_action": {"move": "rest"}}, "`idle_action` is .* cannot encode"),
        ({"expert_action": lambda self: 2}, "demonstrator's action is 2"),
        ({"draw": lambda self: self.frame / 255}, "uint8"),
        (changed_step(lambda frame, *rest: (frame[1:], *rest)), "frames like"),
        (changed_step(lambda *result: (*result[:4], {"events": ["door"]})), "'door'"),
        (changed_step(lambda *result: (*result[:4], {"events": "exit"})), "as a list"),
        (changed_step(lambda *result: result[:4]), "five values"),
        (changed_step(lambda frame, _, *rest: (frame, next(COUNTER), *rest)), "two different"),
    ],
)
def test_a_broken_world_fails_the_check(changes, message):
    with pytest.raises(AssertionError, match=message):
        check_world(type("Broken", (Corridor,), changes))
