"""The forms of one recording, saved without loss, are all cut at the same frames."""

import gzip
from functools import partial

import numpy as np
import pytest

import craftzoo
from craftzoo.recordings.video.orientation import Orientation
from tests import conformance
from tests.recordings.variants.forms import film, log_lines, with_log
from tests.synthetic import numbered_frames

FRAMES = list(numbered_frames(60))
LINES = log_lines(60)
SIDEWAYS = [np.rot90(frame, -1) for frame in FRAMES]


def exact(path, frames=FRAMES, **options):
    return with_log(film(path, frames, codec="libx264rgb", pixels="rgb24", **options), LINES)


@pytest.fixture(scope="module")
def segment(tmp_path_factory):
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path_factory.mktemp("vpt"))
    return partial(craftzoo.segment, checkpoint=craftzoo.load(weights), gap=1.0, report=False)


def test_every_form_has_the_clean_files_segments(segment, tmp_path):
    exact(tmp_path / "clean.mp4")
    exact(tmp_path / "remuxed.mkv")
    exact(tmp_path / "turned.mov", SIDEWAYS, turn=(90,))
    exact(tmp_path / "tagged.MP4", fps=30)
    exact(tmp_path / "sixty.mkv", np.repeat(FRAMES, 3, axis=0), fps=60)
    log = exact(tmp_path / "gzipped.mp4").with_suffix(".jsonl")
    log.with_suffix(".jsonl.gz").write_bytes(gzip.compress("\r\n".join(LINES).encode("utf-16")))
    log.unlink()

    found = segment(tmp_path).segments

    assert list(found.values()) == [found["clean.mp4"]] * 6
    assert {one.reason for one in found["clean.mp4"]} == {"surprise", "event", "end"}


def test_what_was_kept_of_sideways_frames_is_not_reused(segment, tmp_path, monkeypatch):
    clean, turned = exact(tmp_path / "clean.mp4"), exact(tmp_path / "a.mov", SIDEWAYS, turn=(90,))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Orientation, "of", lambda frame: Orientation())
        earlier_release.setattr("craftzoo.recordings.reading.VideoReader.version", 1)
        sideways = segment(turned, out=tmp_path / "out").segments["a.mov"]

    upright = segment(turned, out=tmp_path / "out").segments["a.mov"]

    assert sideways != upright == segment(clean).segments["clean.mp4"]
