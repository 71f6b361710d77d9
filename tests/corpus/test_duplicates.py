import shutil

import pytest

from craftzoo.cli.main import main
from craftzoo.corpus.inputs import find_sources
from craftzoo.corpus.packer import Packer
from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules import Shards
from craftzoo.pipelines.pack import pack
from tests.synthetic import play, write_log, write_recording


def copy(video, stem):
    for suffix in (".mp4", ".jsonl"):
        shutil.copy(video.with_suffix(suffix), video.with_name(stem + suffix))
    return video.with_stem(stem)


@pytest.fixture
def video(tmp_path):
    return write_recording(tmp_path / "in/b.mp4", 70)


def test_a_recording_under_two_names_is_packed_once(video, tmp_path, capsys, monkeypatch):
    copy(video, "c")
    write_recording(video.with_stem("d"), 70, seed=1)
    command = ["pack", str(video.parent), "--out", str(out := tmp_path / "out"), "--workers", "1"]

    for _ in range(2):
        assert main(command) == 0
        assert "c.mp4 is the same recording as b.mp4" in capsys.readouterr().err
        assert Shards(out).names == ["b.mp4", "d.mp4"]
        assert len([*out.glob("shards/*")]) == 2
        monkeypatch.setattr(Packer, "run", None)  # The second run must not need it.


@pytest.mark.parametrize("settings", [{}, {"size": (16, 16), "encoding": "compact"}])
def test_a_later_run_does_not_add_a_copy(video, tmp_path, settings):
    pack(video, out := tmp_path / "out")
    manifest = (out / "manifest.json").read_bytes()

    packed = pack(copy(video, "a"), out, **settings)

    assert (packed.duplicates, packed.steps, packed.others) == ({"a.mp4": "b.mp4"}, {}, 1)
    assert (out / "manifest.json").read_bytes() == manifest


def test_a_copy_is_found_among_shards_that_came_without_their_receipts(video, tmp_path):
    pack(video, out := tmp_path / "out")
    shutil.rmtree(out / ".packed")

    assert pack(copy(video, "a"), out).duplicates == {"a.mp4": "b.mp4"}


@pytest.mark.parametrize("original", ["changed", "deleted"])
def test_a_copy_is_packed_once_its_original_is_gone(video, tmp_path, original):
    copy(video, "c")
    pack(video.parent, out := tmp_path / "out", workers=1)
    if original == "changed":
        write_recording(video, 70, seed=1)
    else:
        video.unlink()
        next(out.glob("shards/*")).unlink()

    assert pack(video.parent, out, workers=1).duplicates == {}
    assert Shards(out).names == ["b.mp4"] * (original == "changed") + ["c.mp4"]


def test_one_video_with_two_logs_is_packed_twice_and_known_as_one_video(video, tmp_path):
    lines = list(play(70, seed=1))
    for line in lines:
        line["mouse"]["y"] = 400.0  # so that the cursor, and with it two blocks of frames, differ
    write_log(copy(video, "c").with_suffix(".jsonl"), lines)

    packed = pack(video.parent, out := tmp_path / "out", workers=1)

    assert "c.mp4 is the same video as b.mp4, but their logs differ" in packed.warnings[0]
    assert Shards(out).same_video == {"c.mp4": "b.mp4"}


def test_duplicates_that_a_manifest_lists_stay_and_are_known_as_one_video(video, tmp_path):
    copy(video, "c")
    write_recording(video.with_stem("d"), 70, seed=1)
    write_shards(find_sources(video.parent), out := tmp_path / "out", workers=1)

    packed = pack(video.parent, out)

    assert list(packed.steps) == ["b.mp4", "c.mp4", "d.mp4"]
    assert "an earlier run packed both" in packed.warnings[0]
    assert Shards(out).same_video == {"c.mp4": "b.mp4"}
