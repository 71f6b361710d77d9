import pytest

from craftzoo.corpus.inputs import OUTPUT_MARK, find_sources
from craftzoo.pipelines.segment import segment
from tests.synthetic import write_recording


def names(folder):
    return [source.name for source in find_sources(folder)]


def test_a_users_videos_among_our_clips_are_still_found(tmp_path):
    write_recording(tmp_path / "clips/source.mp4", 20, 0, {})
    (tmp_path / "clips/source.mp4").rename(tmp_path / "clips/mine.mp4")  # Now it has no receipt.
    cut = {"method": "fixed", "mean_length": 10, "events": False}

    segment(tmp_path, out=tmp_path, clips=True, report=False, **cut)

    assert len(list(tmp_path.rglob("0000*.mp4"))) == 2
    assert names(tmp_path) == ["mine.mp4"]


def test_videos_under_a_mark_without_receipts_are_not_skipped_in_silence(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("play.mp4", "clips/000000-000009.mp4", f"clips/{OUTPUT_MARK}"):
        (tmp_path / name).touch()

    with pytest.warns(UserWarning, match="1 video.* skipped"):
        assert names(tmp_path) == ["play.mp4"]
