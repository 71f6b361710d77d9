import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo import InputError
from craftzoo.actions import find_space, names_apart
from craftzoo.recordings.game.settings import load_game
from tests.recordings.game.toy import GAME


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "game.yaml").write_text(text, encoding)
        return load_game(tmp_path / "game.yaml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_kind_of_head_has_a_codec(load, encoding):
    space = load(
        GAME.replace("0.5]", "5e-1]").replace("key", "Key").replace("\n", "\r\n"), encoding
    ).space

    encoded = space.encode({"move": ["up", "stay", "stay"], "mouse.dx": [-7, 0.5, -0.5]})

    assert space.heads == {"move": 5, "forward": 2, "mouse.dx": 3}
    assert [indices.tolist() for indices in encoded.values()] == [[3, 0, 0], [0, 0, 0], [0, 2, 1]]
    assert space.is_idle(encoded).tolist() == [False, False, True]
    assert space.decode(encoded)["mouse.dx"].tolist() == [-1, 1, 0]


def test_choices_that_yaml_takes_for_other_things_still_match_their_cells(load):
    space = load("name: 2048\nheads:\n  1: [no, a, A, null, 7]\n  action: 3").space

    encoded = space.encode({"1": ["no", "a", "A", "", "7.0"], "action": "2"})

    assert (space.name, encoded["action"].tolist()) == ("2048", [2] * 5)
    assert encoded["1"].tolist() == [0, 1, 2, 3, 4]


HEADS = st.one_of(
    st.just("key"),
    st.lists(st.sampled_from(["a", "A", "b c", 1, 2.5, "é"]), min_size=2, unique=True),
    st.sets(st.integers(-99, 99), min_size=1).map(lambda edges: {"edges": sorted(edges)}),
)


@given(st.dictionaries(st.text("ab. é", min_size=1).filter(str.strip), HEADS, min_size=1))
def test_a_space_survives_json_and_its_actions_decoding(heads):
    space = find_space({"name": "any", "heads": heads})
    every = {head: np.arange(99) % choices for head, choices in space.heads.items()}

    again = find_space(json.loads(json.dumps(space.definition)))

    assert (again, again.idle, hash(again)) == (space, space.idle, hash(space))
    np.testing.assert_equal(again.encode(space.decode(every)), every)


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("left, right", "right, left", "move: ['stay', 'right', 'left', 'up', 'down']"),
        ("-0.5, 0.5", "-1, 1", "mouse.dx: {'edges': [-1.0, 1.0]}"),
        ("forward", "jump", "no head forward"),
    ],
)
def test_games_of_one_name_differ_by_what_their_indices_mean(load, old, new, shown):
    one, other = load(GAME).space, load(GAME.replace(old, new)).space

    assert one != other
    assert names_apart(one, other)[1] == f"fetch (with {shown})"


def test_another_idle_action_is_the_same_game(load):
    assert load(GAME).space == load(GAME.replace("move: stay", "move: up")).space


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("heads:", "haeds:", "Did you mean 'heads'"),
        ("edges:", "edge:", "head 'mouse.dx': Unknown key 'edge'. Did you mean 'edges'"),
        ("rewards:", "reward:", "Did you mean 'rewards'"),
        ("{move: stay}", "{mvoe: stay}", "Did you mean 'move'"),
        ("{move: stay}", "{move: stya}", "Did you mean 'stay'"),
        ("{move: stay}", "stay", "a line for each head"),
        ("idle: {move: stay}", "gaps: idle", "needs an idle action"),
        ("idle:", "gaps: repaet\nidle:", "Did you mean 'repeat'"),
        ("idle:", "gaps: [idle]\nidle:", "In `gaps`"),
        ("idle:", "time_unit: ms\nidle:", "needs a time column"),
        ("idle:", "start: [1]\nidle:", "Give a number, or `first`"),
        ("frame: frame", "frame: frame, time: t", "both `frame` and `time`"),
        ("forward: key", "forward: button", "no kind of head"),
        ("forward: key", "forward: 1000000000000", "the limit is 65,536"),
        ("forward: key", "on: key", "Put it in quotes"),
        ("forward: key", "class_path: key", "cannot name a head"),
        ("up, down", "up, up", "List each of them once"),
        ("up, down", "up, [down]", "a word or a number"),
        ("-0.5, 0.5", "0.5, -0.5", "numbers that increase"),
        ("-0.5, 0.5", "0, .inf", "not a number"),
        ("name: fetch", "", "needs a short `name`"),
        ("name: fetch", "name: crafter", "is taken"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(InputError, match=rf"game\.yaml: .*{re.escape(message)}"):
        load(GAME.replace(old, new))
