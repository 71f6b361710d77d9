from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import craftzoo
from craftzoo import Episode, InputError
from craftzoo.datamodules import Shards
from craftzoo.datamodules.steps import episode_from_json, steps_to_json
from craftzoo.pipelines.pack import pack
from tests.reaching import reaches


def test_floats_are_continuous_actions_and_integers_are_choices():
    episode = Episode(actions={"arm": np.zeros((4, 2)), "grip": [0, 2, 1, 0]}, state=np.ones(4))

    assert episode.action_space.numbers == ("arm.0", "arm.1")
    assert episode.action_space.heads == {"grip": 3}
    assert (len(episode), episode.has_frames, episode.state_names) == (4, False, ("state.0",))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "it is empty"),
        ({"state": [[1, 2], [3]]}, "differ in length"),
        ({"state": ["a", "b"]}, "array of numbers"),
        ({"state": 5e6 + np.arange(9) / 100}, "Subtract an offset"),
        ({"frames": np.zeros((2, 4, 4, 3))}, "must be uint8"),
    ],
)
def test_arrays_of_the_wrong_kind_are_refused(given, cause):
    with pytest.raises(InputError, match=f"mine: .*{cause}"):
        Episode("mine", **given)


def test_a_bad_episode_names_its_fault_and_the_others_are_done():
    good = reaches(0)[0]
    state = good.state.copy()
    state[7, 1] = np.nan
    bad = [replace(good, name="nan", state=state), replace(good, name="short", state=state[:5])]

    result = craftzoo.segment([good, *bad])

    errors = {failure.file: failure.error for failure in result.failures}
    assert list(result.segments) == ["take0"]
    assert "nan in the state y at step 7" in errors["nan"]
    assert "5 steps of state" in errors["short"]


def test_packed_episodes_share_their_choices_and_are_told_apart_without_frames(tmp_path):
    episodes = [Episode(state=np.arange(3.0) + n, actions=np.array([0, 1, n])) for n in (1, 2, 3)]

    packed, shards = pack([*episodes, episodes[0]], tmp_path, workers=1), Shards(tmp_path)

    assert packed.duplicates == {"episode_000003": "episode_000000"}
    assert (shards.action_space.heads, shards.same_video) == ({"action": 4}, {})
    assert shards.read("episode_000002").state.ravel().tolist() == [3, 4, 5]
    assert next(iter(shards.stream(window=4)))["state"].ravel().tolist() == [1, 2, 3, 0]


def test_other_arrays_of_the_same_name_never_replace_a_shard(tmp_path):
    pack(Episode(state=np.zeros(3)), tmp_path)

    with pytest.raises(InputError, match="hold a different episode_000000"):
        pack(Episode(state=np.ones(3)), tmp_path)

    assert not Shards(tmp_path).read("episode_000000").state.any()


@settings(max_examples=25)
@given(arrays(np.float32, (5, 3), elements=st.floats(-1e9, 1e9, width=32)))
def test_numbers_are_stored_exactly(values):
    episode = Episode("a", state=values, actions=values[:, :2])

    again = episode_from_json(steps_to_json(episode, range(5)) | {"warnings": []}, episode.frames)

    assert np.array_equal(again.state, values)
    assert np.array_equal(np.column_stack([*again.actions.values()]), values[:, :2])
