"""What the readers' version 1 made is kept if the recording reads as it did, and else redone."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import craftzoo
from craftzoo.datamodules.shards import Shards
from craftzoo.pipelines import inputs
from craftzoo.pipelines.label import label
from craftzoo.pipelines.pack import pack
from craftzoo.recordings import contractor_log, resampling
from craftzoo.recordings.orientation import Orientation
from craftzoo.zoo.idm import IDM
from tests.synthetic import numbered_frames
from tests.training.tiny import ENCODER
from tests.variants.forms import film, log_lines, numbers, with_log

FRAMES = list(numbered_frames(20))


@pytest.fixture
def videos(tmp_path):
    film(tmp_path / "videos/clean.mp4", FRAMES)
    film(tmp_path / "videos/turned.mov", [np.rot90(frame, -1) for frame in FRAMES], turn=(90,))
    film(tmp_path / "videos/other.mp4", FRAMES, fps=40)
    return tmp_path / "videos"


@contextmanager
def version_1():
    def source(*arguments, now=inputs._source):
        return replace(found := now(*arguments), stamp=found.former_stamp)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inputs, "_source", source)
        patch.setattr(Orientation, "of", lambda frame: Orientation())
        patch.setattr("craftzoo.pipelines.labelling._VERSION", 1)
        yield patch


def test_only_shards_that_would_differ_are_packed_again(videos, tmp_path):
    def files():
        return {p.name.split("-")[0]: p.stat().st_ino for p in out.glob("shards/*.tar")}

    out = tmp_path / "out"
    with_log(videos / "other.mp4", log_lines(20))
    with version_1() as patch:
        patch.setattr(contractor_log, "DEGREES_PER_PIXEL", 1.0)
        pack(videos, out, workers=1)
    before = files()

    pack(videos, out, workers=1)

    assert [name for name, file in files().items() if file == before[name]] == ["clean"]
    assert numbers(Shards(out).read("turned.mov")) == list(range(20))
    assert pack(videos, out, workers=1).reused == 3


def test_only_labels_of_other_frames_are_inferred_again(videos, tmp_path, monkeypatch):
    def every_frame(video, fps, resample):
        return resampling.choose_steps(video, fps, resample=False)

    def counted(frames, infer):
        lengths.append(len(frames := list(frames)))
        return infer(frames)

    idm, out, lengths = IDM(encoder=ENCODER, width=8, heads=2, window=8), tmp_path / "out", []
    with version_1() as patch:
        patch.setattr("craftzoo.pipelines.labelling.choose_steps", every_frame)
        label(videos, out, checkpoint=idm)
    before = craftzoo.read(out / "clean.mp4").actions
    monkeypatch.setattr(idm, "label", lambda frames, infer=idm.label: counted(frames, infer))

    label(videos, out, checkpoint=idm)

    assert sorted(lengths) == [len(craftzoo.read(out / "other.mp4")), 20]
    assert min(lengths) < 20
    np.testing.assert_equal(craftzoo.read(out / "clean.mp4").actions, before)
    assert label(videos, out, checkpoint=idm).reused == 3
