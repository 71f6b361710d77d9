import json

import h5py
import numpy as np

from craftzoo.corpus.inputs import find_sources
from tests.recordings.datasets import made
from tests.recordings.datasets.made import failures, opened, shown


def test_each_demo_has_its_observations_and_not_the_next_ones(tmp_path):
    made.robomimic(tmp_path / "lift.hdf5")

    for number, (episode, rows) in enumerate(zip(opened(tmp_path), made.rows_of(), strict=True)):
        assert (episode.name, episode.fps) == (f"demo_{number}", 25)
        assert shown(episode) == rows.tolist()
        np.testing.assert_array_equal(episode.actions["action.1"], -rows)
        assert episode.state_names == ("object.0", "robot0_eef_pos.0", "robot0_eef_pos.1")
        np.testing.assert_array_equal(episode.state.T, [2 * rows, rows + 0.5, 0.5 - rows])
        np.testing.assert_allclose(episode.rewards, rows / 10, rtol=1e-6)
        assert episode.instructions == ((0, len(rows) - 1, "lift the cube"),)
    assert shown(opened(tmp_path, "robot0_eye_in_hand_image")[0])[0] == 255


def test_a_file_without_observations_gives_the_simulators_state(tmp_path):
    with h5py.File(made.robomimic(tmp_path / "lift.hdf5"), "a") as file:
        file["data"].attrs["problem_info"] = json.dumps({"language_instruction": '"stack"'})
        for demo in file["data"].values():
            del demo["obs"], demo.attrs["ep_meta"]

    episode = opened(tmp_path)[0]

    assert not episode.has_frames
    assert episode.state_names == ("observation.0", "observation.1")
    assert episode.state[0].tolist() == [7, -7]
    assert episode.instructions == ((0, 5, "stack"),)


def test_odd_demos_fail_alone_even_if_they_come_first(tmp_path):
    with h5py.File(made.robomimic(tmp_path / "lift.hdf5", [4] * 6), "a") as file:
        del file["data/demo_0/actions"], file["data/demo_1/obs/object"]
        del file["data/demo_2/obs/agentview_image"]
        file["data/demo_0/actions"] = np.zeros((4, 3))
        file["data/demo_1/obs/object"] = np.zeros((3, 1))

    wide, ragged, blind, *rest = failures(tmp_path)

    assert "demo_0: its actions has 3 columns, and the dataset's has 2" in wide
    assert "actions has 4, obs/object has 3" in ragged
    assert "agentview_image" in blind
    assert rest == [None] * 3


def test_other_hdf5_files_are_passed_over_and_damaged_ones_are_not(tmp_path):
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["layer"] = [1.0]
    path = made.robomimic(tmp_path / "lift.hdf5")
    assert len(find_sources(tmp_path)) == 3
    assert "not in robomimic's layout" in failures(tmp_path / "weights.h5")[0]

    path.write_bytes(path.read_bytes()[:2000])

    (message,) = failures(tmp_path)
    assert message.startswith(f"{path}: it cannot be read")
