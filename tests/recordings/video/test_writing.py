from fractions import Fraction

import av
import numpy as np
import pytest

import craftzoo
from craftzoo.recordings.video.writing import write_clip
from tests.recordings.encoding import encode, played, shown

FIXED = {"method": "fixed", "events": False}
SLOW_THEN_FAST = [*np.arange(30) / 5, *6 + np.arange(60) / 25]


@pytest.mark.parametrize("steps", [range(30), range(20, 50), range(29, 30), range(60, 90)], ids=str)
@pytest.mark.parametrize("exact", [False, True])
def test_a_clip_keeps_the_timing_and_the_shape_of_its_recording(tmp_path, steps, exact):
    wide = {"sample_aspect_ratio": Fraction(3, 2)}
    episode = craftzoo.read(encode(tmp_path / "a.mp4", 90, times=SLOW_THEN_FAST, settings=wide))
    times = np.array([*SLOW_THEN_FAST, 8.4])[steps.start : steps.stop + 1]

    write_clip(tmp_path / "clip.mp4", episode, steps, exact=exact)

    pictures, seconds = played(tmp_path / "clip.mp4")
    assert shown(pictures) == list(steps)
    with av.open(str(tmp_path / "clip.mp4")) as clip:
        assert clip.streams.video[0].display_aspect_ratio == 2
        np.testing.assert_allclose([*seconds, clip.duration / 1e6], times - times[0], atol=1e-3)


def test_new_clips_replace_the_old_and_leave_the_users_videos(tmp_path):
    video, folder = encode(tmp_path / "a.mp4", 90, times=SLOW_THEN_FAST), tmp_path / "clips/a.mp4"
    theirs = [encode(folder / name, 5) for name in ("best.mp4", "000001-000005.mp4")]
    before = [path.read_bytes() for path in theirs]

    for length in (45, 30):
        craftzoo.segment(video, out=tmp_path, clips=True, **FIXED, mean_length=length)

    ours = sorted(set(folder.glob("*.mp4")) - set(theirs))
    assert [craftzoo.read(clip).times[-1] for clip in ours] == pytest.approx([6, 1.2, 1.2])
    assert [path.read_bytes() for path in theirs] == before
