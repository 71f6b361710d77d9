"""The datasets in `lerobot/` were written by LeRobot: see `write_lerobot.py`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo import InputError
from craftzoo.corpus.inputs import find_sources
from craftzoo.datamodules import Shards
from craftzoo.pipelines.pack import pack
from craftzoo.recordings.video import timeline
from craftzoo.recordings.video.decoding import Track
from craftzoo.recordings.video.writing import write_video
from tests.recordings.datasets import made
from tests.recordings.datasets.made import LEROBOT, failures, lerobot, opened, shown
from tests.recordings.datasets.write_lerobot import LENGTHS, TASKS

ROWS = made.rows_of(LENGTHS)
DATA = "data/chunk-000/file-000.parquet"
TOP = "videos/observation.images.top/chunk-000/file-000.mp4"


def change_column(path, name, change):
    table = pq.read_table(path)
    values = change(table[name].to_pylist())
    table = table.drop_columns(name)
    pq.write_table(table if values is None else table.append_column(name, pa.array(values)), path)


def change_info(root, change):
    change(info := json.loads((root / "meta/info.json").read_text()))
    (root / "meta/info.json").write_text(json.dumps(info))


@pytest.mark.parametrize("kind", ["v2.1-video", "v2.1-image", "v3.0-video", "v3.0-image"])
def test_each_episode_has_what_lerobot_was_given(kind):
    for number, (episode, rows) in enumerate(zip(opened(LEROBOT / kind), ROWS, strict=True)):
        assert episode.name == f"episode_00000{number}"
        assert shown(episode) == rows.tolist()
        assert episode.action_space.numbers == ("shoulder.pos", "gripper.pos")
        np.testing.assert_array_equal(episode.actions["gripper.pos"], -rows)
        assert episode.state_names == ("a", "b", "environment_state.0")
        np.testing.assert_array_equal(episode.state, rows[:, None] + [0.25, 0.5, 0.75])
        np.testing.assert_allclose(episode.rewards, rows / 100, rtol=1e-6)
        np.testing.assert_allclose(episode.times, np.arange(len(rows) + 1) / 10)
        assert episode.instructions == ((0, len(rows) - 1, TASKS[number]),)


def test_a_camera_is_chosen_by_its_name_or_its_last_part():
    root = LEROBOT / "v3.0-video"

    for camera in ("wrist", "observation.images.wrist"):
        assert shown(opened(root, camera)[2]) == (255 - ROWS[2]).tolist()
    assert not opened(root, "none")[0].has_frames
    assert find_sources(root)[0].stamp != find_sources(root, camera="wrist")[0].stamp
    (message,) = failures(root, "side")
    assert "`camera` to one of observation.images.top, observation.images.wrist" in message


def test_datasets_in_one_folder_are_named_apart_and_share_an_action_space(tmp_path):
    lerobot(tmp_path / "in/old", "v2.1-video")
    shorter = lerobot(tmp_path / "in/short", "v2.1-video")
    lines = (shorter / "meta/episodes.jsonl").read_text().splitlines()
    (shorter / "meta/episodes.jsonl").write_text(lines[0])
    change_info(shorter, lambda info: info.update(total_episodes=1))

    found = {source.name: source.open() for source in find_sources(tmp_path / "in")}

    assert [*found] == [*(f"old/episode_00000{n}" for n in range(3)), "short/episode_000000"]
    assert len({episode.action_space for episode in found.values()}) == 1


@pytest.mark.slow
def test_packed_episodes_are_unchanged(tmp_path):
    pack(LEROBOT / "v3.0-video", tmp_path, workers=2)

    episode = Shards(tmp_path).read("episode_000001")

    assert shown(episode) == ROWS[1].tolist()
    np.testing.assert_array_equal(episode.state[:, 0], ROWS[1] + 0.25)
    np.testing.assert_array_equal(episode.actions["shoulder.pos"], ROWS[1])


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("action", [np.nan, 0.0], "nan in the action shoulder.pos at step 4"),
        ("action", [1.0], "action has 1 numbers at step 4, and 2 at others"),
        ("observation.state", None, "observation.state has 0 numbers at step 4"),
        ("timestamp", 99.0, "timestamps are missing or out of order"),
        ("task_index", 7, "tasks.parquet: it lacks an entry (7)"),
        ("episode_index", 9, "has scattered rows of it"),
    ],
)
def test_a_bad_row_fails_only_its_episode(tmp_path, column, value, message):
    root = lerobot(tmp_path / "set")
    change_column(root / DATA, column, lambda rows: [*rows[:30], value, *rows[31:]])

    first, second, third = failures(root)

    assert first is third is None
    assert second.startswith(f"{root}, episode 1")
    assert message in second


def test_missing_files_and_other_columns_fail_only_their_episodes(tmp_path):
    root = lerobot(tmp_path / "set", "v2.1-video")
    (root / "videos/chunk-000/observation.images.top/episode_000000.mp4").unlink()
    change_column(root / "data/chunk-000/episode_000001.parquet", "action", lambda rows: None)

    first, second, third = failures(root)

    assert "episode_000000.mp4: it is missing" in first
    assert "episode 1: it lacks action" in second
    assert third is None


def test_a_video_that_ends_early_fails_the_episodes_that_it_lacks(tmp_path):
    root = lerobot(tmp_path / "set")
    (root / TOP).unlink()
    write_video(root / TOP, made.pictures(range(79)), 10)

    assert [bool(message) for message in failures(root)] == [False, False, True]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: shutil.rmtree(root / "meta"), "info.json: it is missing"),
        (lambda root: [shutil.rmtree(root / n) for n in ("meta", "data")], "it is missing"),
        (lambda root: (root / "meta/info.json").write_text("{"), "info.json: it cannot be read"),
        (lambda root: shutil.rmtree(root / "meta/episodes"), "it lists 0 episodes"),
        (lambda root: change_info(root, lambda i: i.update(codebase_version="v9")), "format v9"),
        (lambda root: change_info(root, lambda i: i.update(data_path="../x")), "leads out of"),
    ],
)
def test_a_damaged_dataset_is_never_read_as_loose_videos(tmp_path, damage, message):
    damage(lerobot(tmp_path / "set"))

    (found,) = failures(tmp_path)

    assert message in found


@pytest.mark.parametrize("part", ["videos", TOP])
def test_a_part_of_a_dataset_points_to_the_whole(part):
    (message,) = failures(LEROBOT / "v3.0-video" / part)

    assert f"Give the whole dataset, {LEROBOT / 'v3.0-video'}," in message


def test_whole_actions_have_the_choices_of_all_episodes(tmp_path):
    root = lerobot(tmp_path / "set")
    change_column(root / DATA, "action", lambda rows: [[int(row[0]), int(row[1])] for row in rows])
    change_info(root, lambda info: info["features"]["action"].update(dtype="int64", names=None))

    for episode in opened(root):
        assert dict(episode.action_space.heads) == {"action.0": 80}
        assert episode.action_space.numbers == ("action.1",)


def test_shared_files_are_read_once_for_all_their_episodes(tmp_path, monkeypatch):
    root, count, length = lerobot(tmp_path / "set"), 60, 20
    rows = np.arange(count * length)
    table = pq.read_table(root / DATA).take(np.zeros_like(rows))
    for name, values in {"episode_index": rows // length, "timestamp": rows % length / 10}.items():
        table = table.drop_columns(name).append_column(name, pa.array(values))
    pq.write_table(table, root / DATA, row_group_size=500)
    listed, starts = root / "meta/episodes/chunk-000/file-000.parquet", rows[::length]
    pq.write_table(pq.read_table(listed).take(np.zeros(count, int)), listed)
    for name, values in {
        "episode_index": starts // length,
        "length": np.full(count, length),
        "videos/observation.images.top/from_timestamp": starts / 10,
        "videos/observation.images.top/to_timestamp": (starts + length) / 10,
    }.items():
        change_column(listed, name, lambda _, values=values: values)
    change_info(root, lambda info: info.update(total_episodes=count))
    (root / TOP).unlink()
    write_video(root / TOP, made.pictures(rows), 10)
    calls = []
    watched = {"read_row_group": pq.ParquetFile, "_list_packets": timeline, "opened": Track}
    for name, owner in watched.items():
        monkeypatch.setattr(owner, name, noting(calls, name, getattr(owner, name)))

    found = [number for episode in opened(root) for number in shown(episode)]

    assert found == (rows % 256).tolist()
    assert (calls.count("_list_packets"), calls.count("read_row_group")) == (1, 3)
    assert calls.count("opened") < 20


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 22)), max_size=8))
@settings(max_examples=20)
def test_frames_are_right_in_any_order_and_while_others_are_being_read(reads):
    episodes = opened(LEROBOT / "v3.0-video")
    running = episodes[2].frames.read(range(10, 23))

    for row, (number, step) in zip(ROWS[2][10:], reads, strict=False):
        assert made.number_in(episodes[number].frames[step]) == ROWS[number][step]
        assert made.number_in(next(running)) == row


def noting(calls, name, function):
    def noted(*arguments, **options):
        calls.append(name)
        return function(*arguments, **options)

    return noted


def test_a_late_frame_of_lerobots_av1_is_reached_by_seeking(tmp_path, monkeypatch):
    episode, decode, decoded = opened(lerobot(tmp_path / "set"))[2], Track.decode, []
    episode.frames[0]
    counted = lambda *args: (decoded.append(frame) or frame for frame in decode(*args))  # noqa: E731
    monkeypatch.setattr(Track, "decode", counted)

    assert made.number_in(episode.frames[22]) == 79
    assert len(decoded) <= 3


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the Hub's client. It has one dataset, and fills the folder that is returned."""
    from huggingface_hub.utils import filter_repo_objects

    def snapshot_download(name, *, repo_type, allow_patterns, local_files_only):
        if (name, repo_type) != ("someone/blocks", "dataset"):
            raise FileNotFoundError(name)
        root = LEROBOT / "v3.0-video"
        files = [str(path.relative_to(root)) for path in root.rglob("*.*") if path.is_file()]
        for file in filter_repo_objects(files, allow_patterns=allow_patterns):
            (tmp_path / "cache" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / file, tmp_path / "cache" / file)
        return str(tmp_path / "cache")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path / "own"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return tmp_path / "cache"


def test_an_id_downloads_the_videos_of_one_camera_only(hub):
    episode = craftzoo.read("someone/blocks", name="episode_000001", camera="wrist")

    assert shown(episode) == (255 - ROWS[1]).tolist()
    assert [folder.name for folder in (hub / "videos").iterdir()] == ["observation.images.wrist"]
    assert {source.location for source in find_sources("someone/blocks")} == {"someone/blocks"}


def test_an_id_finds_what_lerobot_recorded_here(hub, tmp_path):
    lerobot(tmp_path / "own/me/today")

    assert failures("me/today") == [None] * 3
    assert not hub.exists()


def test_only_a_string_that_cannot_be_a_path_is_an_id(hub, tmp_path):
    assert "the Hugging Face Hub did not serve" in failures("someone/else")[0]
    with pytest.raises(InputError, match=r"No such file or folder\. Check the path"):
        craftzoo.read(Path("someone/blocks"))
    assert "Hub" not in failures(Path("someone/blocks"))[0] + failures("someone/run.mp4")[0]
    (tmp_path / "someone").mkdir()
    assert "Hub" not in failures("someone/blocks")[0]
