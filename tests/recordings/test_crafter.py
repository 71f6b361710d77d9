import crafter
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import craftzoo
from craftzoo.actions import CRAFTER, find_space
from craftzoo.actions.crafter import NAMES
from craftzoo.errors import InputError


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A file from Crafter's own recorder, and what was seen, done and gained while it played."""
    folder = tmp_path_factory.mktemp("crafter")
    env = crafter.Env(area=(16, 16), length=50, seed=3)
    env = crafter.Recorder(env, folder, save_stats=False, save_video=False)
    frames, rewards, saplings = [env.reset()], [], [0]
    actions = [0, 1, 2, 0] + [NAMES.index("do")] * 46
    for action in actions:
        frame, reward, _, info = env.step(action)
        frames.append(frame)
        rewards.append(reward)
        saplings.append(info["achievements"]["collect_sapling"])
    (path,) = folder.glob("*.npz")
    return path, np.stack(frames), actions, rewards, saplings


def rewritten(recorded, folder, **changes):
    with np.load(recorded[0]) as file:
        arrays = {name: a for name, a in (dict(file) | changes).items() if a is not None}
    np.savez(folder / "changed.npz", **arrays)
    return folder / "changed.npz"


def test_the_action_space_is_the_games():
    assert list(NAMES) == crafter.constants.actions
    assert find_space("crafter").heads == {"action": 17}
    assert CRAFTER.decode(CRAFTER.encode([[3, 16]])).tolist() == [[3, 16]]
    with pytest.raises(InputError, match="0 to 16"):
        CRAFTER.encode(17)


def test_each_frame_is_paired_with_the_action_taken_on_seeing_it(recorded):
    path, frames, actions, rewards, _ = recorded

    episode = craftzoo.read(path)

    assert episode.action_space is CRAFTER
    np.testing.assert_array_equal(episode.frames[:], frames)
    assert episode.actions["action"].tolist() == [*actions, 0]
    assert np.flatnonzero(episode.idle).tolist() == [0, 3, 50]
    np.testing.assert_allclose(episode.rewards, [*rewards, 0])


def test_events_stand_at_the_first_frame_that_shows_them(recorded):
    path, frames, _, _, saplings = recorded

    events = craftzoo.read(path).events

    steps = [step for step, names in events.items() if "collect_sapling" in names]
    assert steps == (np.flatnonzero(np.diff(saplings)) + 1).tolist()
    sapling_slot = frames[:, 49:56, 28:35]
    assert steps[0] == np.flatnonzero(sapling_slot.any(axis=(1, 2, 3)))[0]


def test_the_human_data_sets_names_are_read(recorded, tmp_path):
    with np.load(recorded[0]) as file:
        arrays = {name.replace("ainventory", "inventory"): file[name] for name in file}
    np.savez_compressed(tmp_path / "human.npz", **arrays)

    assert craftzoo.read(tmp_path / "human.npz").events == craftzoo.read(recorded[0]).events


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": None}, "no array 'image'"),
        ({"image": np.zeros((51, 8, 8, 3))}, "not uint8"),
        ({"action": np.zeros(7, int)}, "each of 51 images"),
        ({"action": np.full(51, 17)}, "outside 0 to 16"),
        ({"action": np.array([{}] * 51)}, "pickled"),
    ],
)
def test_other_arrays_are_refused_by_name(recorded, tmp_path, changes, message):
    with pytest.raises(InputError, match=f"changed.npz: .*{message}"):
        craftzoo.read(rewritten(recorded, tmp_path, **changes))


@given(share=st.floats(0, 0.999), truncate=st.booleans())
def test_damage_is_named_or_harmless(recorded, share, truncate):
    path, frames, *_ = recorded
    data = bytearray(path.read_bytes())
    place = int(share * len(data))
    data[place] ^= 0xFF
    damaged = path.with_name("damaged.npz")
    damaged.write_bytes(data[:place] if truncate else data)

    try:
        outcome = np.array_equal(craftzoo.read(damaged).frames[:], frames)
    except InputError as error:
        outcome = "damaged.npz" in str(error)
    assert outcome
