import tracemalloc
import zipfile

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
        ({"image": np.zeros((51, 8, 8, 3), np.uint8, order="F")}, "Fortran"),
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


def declaring(path, image, action, *, honest=False, compression=zipfile.ZIP_DEFLATED):
    """A file whose headers declare these shapes. Unless it is `honest`, it has no values."""
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for name, shape in {"image": image, "action": action}.items():
            with archive.open(f"{name}.npy", "w") as member:
                header = {"descr": "|u1", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                member.write(bytes(np.prod(shape) if honest else 0))
    return path


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ((10**6, 64, 64, 3), {}, "bytes in image.npy is 12,288,000,000, and the limit"),
        ((10**5, 64, 64, 3), {}, "image.npy does not have the size of"),
        ((1, 1, 1, 3), {"honest": True}, "'action' is not one number for each of 1 images"),
        ((1, 1, 1, 3), {"compression": zipfile.ZIP_BZIP2}, "compressed in a way"),
    ],
)
def test_declared_sizes_are_refused_before_memory_is_taken(
    tmp_path, request, image, options, message
):
    path = declaring(tmp_path / "a.npz", image, (30_000_000,), **options)
    peak_memory = request.getfixturevalue("peak_memory")

    with pytest.raises(InputError, match=message):
        craftzoo.read(path).frames[0]

    assert peak_memory() < 10**7


def test_a_long_episode_is_never_unpacked_whole(tmp_path, request):
    path = declaring(tmp_path / "a.npz", (3000, 64, 64, 3), (3000,), honest=True)
    peak_memory = request.getfixturevalue("peak_memory")

    assert sum(1 for _ in craftzoo.read(path).frames.read(range(0, 3000, 2))) == 1500
    assert peak_memory() < 10**7
