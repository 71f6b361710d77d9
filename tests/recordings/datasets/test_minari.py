import json
import sys
import warnings

import numpy as np
import pytest

from tests.recordings.datasets import made
from tests.recordings.datasets.made import failures, opened, shown


def change_metadata(root, change):
    change(metadata := json.loads((root / "data/metadata.json").read_text()))
    (root / "data/metadata.json").write_text(json.dumps(metadata))


@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
def test_each_episode_has_what_minari_was_given(tmp_path, data_format, jpeg):
    made.minari(tmp_path / "set", data_format, jpeg)

    for episode, rows in zip(opened(tmp_path), made.rows_of(), strict=True):
        assert shown(episode) == rows.tolist()
        assert dict(episode.action_space.heads) == {"action.0": 30}
        np.testing.assert_array_equal(episode.actions["action.0"], rows)
        assert episode.state_names == ("position.0", "position.1")
        np.testing.assert_array_equal(episode.state, made.pairs(rows))
        np.testing.assert_allclose(episode.rewards, rows / 10, rtol=1e-6)
        assert episode.instructions == ((0, 1, "go"), (2, len(rows) - 1, "come back"))


def test_an_environments_episode_is_read_at_the_rate_that_is_added(tmp_path, monkeypatch):
    import gymnasium
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    world = gymnasium.make("Pendulum-v1")
    actions, ends = np.float32([[0], [0.25], [0.5], [0.75]]), [False] * 4
    seen = [world.reset(seed=0)[0], *(world.step(action)[0] for action in actions)]
    buffer = EpisodeBuffer(None, 0, None, np.stack(seen), actions, [0.0] * 4, ends, ends)
    with warnings.catch_warnings(action="ignore"):  # It asks for an author and a description.
        minari.create_dataset_from_buffers("swing/test-v0", [buffer], world)
    world.close()

    (episode,) = opened(tmp_path)

    assert not episode.has_frames
    assert episode.state_names == ("observation.0", "observation.1", "observation.2")
    np.testing.assert_array_equal(episode.state, seen[:-1])
    np.testing.assert_array_equal(episode.actions["action.0"], [0, 0.25, 0.5, 0.75])
    assert "20 steps a second are assumed" in episode.warnings[0]
    change_metadata(tmp_path / "swing/test-v0", lambda metadata: metadata.update(fps=50))
    assert [(one.fps, one.warnings) for one in opened(tmp_path)] == [(50, ())]


def test_the_environment_that_a_dataset_names_is_never_made(tmp_path, monkeypatch):
    from gymnasium.envs.registration import EnvSpec

    root = made.minari(tmp_path / "set")
    (tmp_path / "named_by_dataset.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    spec = EnvSpec("Named-v0", "named_by_dataset:World").to_json()
    change_metadata(root, lambda metadata: metadata.update(env_spec=spec))
    assert failures(root) == [None] * 3

    change_metadata(root, lambda metadata: metadata.pop("action_space"))

    assert "does not run a dataset's environment" in failures(root)[0]
    assert "named_by_dataset" not in sys.modules


def test_a_bad_episode_fails_alone(tmp_path):
    import h5py

    root = made.minari(tmp_path / "set")
    with h5py.File(root / "data/main_data.hdf5", "a") as file:
        file["episode_0/observations/position"][3, 1] = np.inf
        del file["episode_2"]

    first, second, third = failures(root)

    assert "episode 0: the recording has the value inf in the state position.1 at step 3" in first
    assert second is None
    assert "episode 2: it lacks an entry" in third
