import json
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.datamodules import Shards
from craftzoo.pipelines.pack import pack
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.recordings.identity import Identity, identify
from craftzoo.recordings.resize import resize
from tests.synthetic import numbered_frames, play, write_log, write_recording


def video(seed, length=12, size=(48, 64)):
    """As shards of that `size` give it."""
    resized = [resize(frame, size) for frame in numbered_frames(length, seed)]
    frames = ArrayFrames(np.stack(resized), str(seed))
    frames.original_size = (48, 64)
    return Episode("play.mp4", frames, 20.0)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(1, 20), st.tuples(st.integers(1, 200), st.integers(1, 200)))
def test_a_video_is_itself_at_any_size(seed, length, size):
    known = identify(video(seed, length))

    assert known.difference(identify(video(seed, length, size))) is None
    assert Identity.from_json(json.loads(json.dumps(known.to_json()))) == known


@pytest.mark.parametrize("size", [(48, 64), (32, 32), (224, 224)])
def test_another_video_of_the_same_length_is_told_apart(size):
    assert identify(video(0)).difference(identify(video(1, size=size))) == "other pictures"


def test_actions_count_only_where_both_recordings_have_a_log(tmp_path):
    path = write_recording(tmp_path / "play.mp4", 30)
    known = identify(craftzoo.read(path))
    write_log(path.with_suffix(".jsonl"), play(30, seed=1))
    other = craftzoo.read(path)

    assert known.difference(identify(other)) == "other actions"
    assert known.difference(identify(replace(other, labelled_by={"checkpoint": "idm"}))) is None
    path.with_suffix(".jsonl").unlink()
    assert known.difference(identify(craftzoo.read(path))) is None


def test_another_cursor_makes_no_other_recording(tmp_path):
    path = write_recording(tmp_path / "play.mp4", 50)  # Its last thumbnail shows a menu.
    PIL.Image.new("RGBA", (16, 16), "red").save(cursor := tmp_path / "cursor.png")

    ours, theirs = identify(craftzoo.read(path)), identify(craftzoo.read(path, cursor=cursor))

    assert ours.thumbnails != theirs.thumbnails
    assert ours.difference(theirs) is None


def test_a_real_recording_is_itself_in_any_shards(samples, tmp_path):
    known = identify(craftzoo.read(source := samples / "recordings/homemade.mp4"))

    pack(source, tmp_path / "exact")
    pack(source, tmp_path / "large", size=(224, 224), encoding="compact")
    pack(tmp_path / "large", tmp_path / "twice", encoding="compact")
    exact, *lossy = (
        identify(Shards(tmp_path / name).read(source.name)) for name in ("exact", "large", "twice")
    )

    assert exact == known
    assert [known.difference(found) for found in lossy] == [None, None]
