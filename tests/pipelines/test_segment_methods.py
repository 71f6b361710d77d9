"""The methods besides the paper's, video without a checkpoint, labels and the sweep."""

import json
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import craftzoo
from craftzoo.cli.main import main
from craftzoo.inference import backbone
from craftzoo.inference.devices import weights_key
from craftzoo.inference.segmenting import sample
from craftzoo.recordings.video.writing import write_video
from craftzoo.segmentation.catalogue import DETECTORS
from craftzoo.segmentation.detectors.plus.detector import SBDPlus
from craftzoo.segmentation.table import read_table
from craftzoo.zoo.layers.timm_encoder import TimmEncoder
from tests import conformance
from tests.synthetic import write_recording

EVENTS = {30: "mine_block:dirt", 44: "mine_block:dirt", 70: "craft_item:stick"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for seed, length in enumerate([150, 90, 121]):
        write_recording(folder / f"{seed}.mp4", length, seed, EVENTS)
    return folder


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return conformance.publish(conformance.manifest("vpt_tiny"), tmp_path_factory.mktemp("weights"))


@pytest.fixture
def segment(corpus):
    return partial(craftzoo.segment, corpus, report=False)


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)


def write_scenes(path, lengths, fps=20, size=(48, 64)):
    random = np.random.default_rng(0)
    scenes = (random.integers(0, 256, (2, 2, 3), dtype=np.uint8) for _ in lengths)
    frames = (scene.repeat(size[0] // 2, 0).repeat(size[1] // 2, 1) for scene in scenes)
    write_video(
        path, (f for f, count in zip(frames, lengths, strict=True) for _ in range(count)), fps
    )
    return path


@pytest.mark.parametrize(
    "method",
    sorted(
        DETECTORS.keys() - {"sbd", "sbd-upstream", "reward", "labels", "clasp", "ruptures-state"}
    ),
)
@pytest.mark.parametrize("length", [10, 45])
def test_every_method_keeps_to_a_mean_length(segment, method, length):
    seeing = method in ("sbd-plus", "buds", "ruptures-features", "tw-finch", "uvd")

    result = segment(method=method, mean_length=length, backbone="pixels" if seeing else None)

    assert result.summary["mean_length"] == pytest.approx(length, rel=0.15)
    for recording in result.recordings:
        covered = [frame for s in recording.segments for frame in range(s.first, s.last + 1)]
        assert covered == list(range(recording.frames))


@pytest.mark.parametrize(("fps", "size"), [(20, (48, 64)), (60, (130, 38)), (2, (16, 16))])
def test_a_plain_video_is_cut_at_its_scenes_and_the_command_says_how(fps, size, tmp_path, capsys):
    video = write_scenes(tmp_path / "<b>.mp4", [4 * fps, 7 * fps, 3 * fps], fps, size)

    assert main(["segment", str(video), "--backbone", "pixels", "--out", str(tmp_path / "o")]) == 0

    assert [s.first for s in read_table(tmp_path / "o")["<b>.mp4"]] == [0, 4 * fps, 11 * fps]
    for text in (capsys.readouterr().out, (tmp_path / "o/report.html").read_text()):
        assert "pixels (weights " in text
        assert "Based on changes of scene." in text


@pytest.mark.parametrize(
    ("fps", "lengths"), [(60, [181, 180, 179]), (50, [151, 152, 150]), (144, [431, 435, 434])]
)
def test_a_cut_lands_on_its_very_frame_at_any_rate(fps, lengths, tmp_path):
    video = write_scenes(tmp_path / "a.mp4", lengths, fps, (16, 16))

    result = craftzoo.segment(video, backbone="pixels")

    assert [len(found) for found in result.segments["a.mp4"]] == lengths


def test_the_default_backbone_is_used_or_named_as_missing(offline, tmp_path, monkeypatch):
    video = write_scenes(tmp_path / "a.mp4", [5, 4], fps=2)
    segment = partial(craftzoo.segment, video, method="buds", out=tmp_path / "out", report=False)

    with pytest.raises(craftzoo.InputError, match=r"could not be downloaded.*pixels"):
        segment()
    assert not (tmp_path / "out").exists()
    cruder = segment(backbone="pixels").summary
    monkeypatch.delenv("CRAFTZOO_OFFLINE")
    monkeypatch.setattr(TimmEncoder, "fetch_pretrained", lambda *_: None)
    online = segment().summary

    assert cruder["backbone"] == {
        "name": "pixels",
        "weights": weights_key(backbone.pretrained_encoder("pixels")),
    }
    assert online["backbone"]["name"] == online["evidence"]["features"] == "resnet18.a1_in1k"
    assert online["backbone"]["weights"] != cruder["backbone"]["weights"]
    assert len(list((tmp_path / "out/features").iterdir())) == 2


@pytest.mark.parametrize("with_checkpoint", [False, True])
def test_recordings_with_and_without_logs_are_cut_together(
    corpus, weights, with_checkpoint, tmp_path
):
    write_scenes(tmp_path / "plain.mp4", [30, 30])
    write_scenes(tmp_path / "one.mp4", [1])
    (tmp_path / "empty.mp4").touch()
    source = {"checkpoint": weights} if with_checkpoint else {"backbone": "pixels"}

    result = craftzoo.segment([corpus / "1.mp4", tmp_path], method="sbd-plus", **source)

    assert [failure.file for failure in result.failures] == ["empty.mp4"]
    assert result.boundaries["plain.mp4"] == [[0, 29], [30, 59]]
    assert result.boundaries["one.mp4"] == [[0, 0]]
    precision = {cue for found in result.summary["evidence"]["weights"] for cue in found["cues"]}
    assert "event" in precision
    assert ("surprise" in precision) == with_checkpoint == bool(result.summary["heads"])


def test_what_was_learnt_is_kept_until_the_corpus_changes(corpus, tmp_path, monkeypatch):
    shutil.copytree(corpus, tmp_path / "in")
    segment = partial(craftzoo.segment, tmp_path / "in", out=tmp_path / "out", report=False)
    learnt, learn = [], SBDPlus.fit
    monkeypatch.setattr(SBDPlus, "fit", lambda *given: learnt.append(1) or learn(*given))

    first, again = segment(backbone="none"), segment(backbone="none")
    (tmp_path / "in/0.mp4").unlink()
    fewer = segment(backbone="none")

    assert (again.summary, again.segments, len(learnt)) == (first.summary, first.segments, 2)
    assert fewer.segments == craftzoo.segment(tmp_path / "in", backbone="none").segments


def test_recordings_longer_than_their_share_of_the_sample_are_cut_whole(segment, monkeypatch):
    monkeypatch.setattr(sample, "FRAMES", 3 * 80)

    result = segment(backbone="pixels", mean_length=10)

    assert [found[-1].last for found in result.segments.values()] == [149, 89, 120]
    assert result.summary["mean_length"] == pytest.approx(10, rel=0.25)


@pytest.mark.slow
def test_two_ranks_learn_and_cut_as_one_does(segment, corpus, weights, tmp_path):
    options = f"--checkpoint {weights} --method sbd-plus --mean_length 12 --sweep 2 --report false"
    command = f"-m craftzoo segment {corpus} --out {tmp_path} --device cpu --devices 2 {options}"

    done = subprocess.run([sys.executable, *command.split()], capture_output=True, timeout=600)

    assert done.returncode == 0, done.stderr
    alone = segment(checkpoint=weights, method="sbd-plus", mean_length=12, sweep=[2])
    assert read_table(tmp_path) == alone.segments
    assert json.loads((tmp_path / "summary.json").read_text())["sweep"] == alone.summary["sweep"]


@pytest.mark.parametrize(("method", "gap"), [("sbd", 1.5), ("ruptures-actions", 6)])
def test_the_sweep_shows_what_each_gap_would_give(segment, weights, method, gap, tmp_path):
    segment = partial(segment, checkpoint=weights, method=method, out=tmp_path)

    rows = segment(gap=gap, sweep=[2 * gap, gap / 2], report=True).summary["sweep"]

    assert "Segment length against the gap" in (tmp_path / "report.html").read_text()
    assert [row["gap"] for row in rows] == [gap / 2, gap, 2 * gap]
    assert rows[0]["mean"] < rows[2]["mean"] == segment(gap=2 * gap).summary["mean_length"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "file,first,last,label\n1.mp4,40,99,dig\n1.mp4,10,29,walk\n"),
        ("a.csv", "file,start,end,label\n1.mp4,0.5,1.5,walk\n1.mp4,0:02,0:05,dig\n"),
        (
            "a.jsonl",
            '{"file": "1.mp4", "first": 10, "last": 29, "label": "walk"}\n'
            '{"file": "1.mp4", "first": 40, "last": 89, "label": "dig"}\n',
        ),
    ],
)
def test_labels_give_the_segments_and_their_names(corpus, name, text, tmp_path):
    (tmp_path / name).write_text(text)

    result = craftzoo.segment([corpus / "1.mp4", corpus / "2.mp4"], labels=tmp_path / name)

    found = [(s.first, s.last, s.label) for s in result.segments["1.mp4"]]
    assert found == [(0, 9, None), (10, 29, "walk"), (30, 39, None), (40, 89, "dig")]
    assert "no labels for 2.mp4" in result.failures[0].error


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1.mp4,0,20,a\n1.mp4,20,30,b", "overlap"), ("1.mp4,90,95,a", "has only 90")],
)
def test_labels_that_do_not_fit_are_refused(corpus, rows, message, tmp_path):
    (tmp_path / "a.csv").write_text(f"file,first,last,label\n{rows}\n")

    with pytest.raises(craftzoo.InputError, match=message):
        craftzoo.segment(corpus / "1.mp4", labels=tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "reward"}, "no rewards"),
        ({"method": "labels"}, "needs labels"),
        ({"method": "fixed", "sweep": True}, "no threshold"),
        ({"method": "bpe", "sweep": [-1]}, "0 or more"),
        ({"method": "bpe", "sweep": [float("nan")]}, "`sweep` must be a number"),
        ({"method": "bpe", "sweep": [10**400]}, "`sweep` must be a number"),
        ({"method": "bpe", "gap": 1e308, "sweep": True}, "`gap` must be a number"),
        ({"backbone": "pixels", "mean_length": 1e12}, "`mean_length` .* up to 10,000,000"),
        ({"method": "fixed", "max_length": 10**400}, "`max_length` must be a whole number"),
        ({"method": "fixed", "gui_discount": 1e300}, "`gui_discount` .* up to 1,000,000"),
        ({"checkpoint": "crafting-task1"}, "crafting-task1: Pointer needs a goal"),
        ({"checkpoint": "crafter-groot", "method": "buds"}, "crafter-groot: GROOT needs a goal"),
        ({"method": "bpe", "backbone": "pixels"}, "uses no backbone"),
        ({"method": "buds", "backbone": "none"}, "needs features"),
        ({"method": "buds", "backbone": "pixels", "checkpoint": "crafter-vpt"}, "not both"),
        ({"backbone": "abacus"}, "no pretrained backbone"),
        ({"backbone": "resnet18.abacus"}, "no pretrained backbone"),
    ],
)
def test_unusable_options_are_refused(segment, options, message):
    with pytest.raises(craftzoo.InputError, match=message):
        segment(**options)


@pytest.mark.slow
def test_real_videos_are_cut_sensibly_from_their_frames_alone(samples, tmp_path):
    try:
        backbone.pretrained_encoder()
    except craftzoo.InputError:
        pytest.skip("needs the default backbone's weights in the Hugging Face cache")
    wood = shutil.copy(samples / "recordings/wood.mp4", tmp_path)

    cuts = [s.first for s in craftzoo.segment(wood).segments["wood.mp4"][1:]]
    (fight,) = craftzoo.segment(samples / "videos/combat.mp4").recordings

    assert len(cuts) <= 12
    assert min(abs(cut - 291) for cut in cuts) <= 3  # The inventory opens.
    assert np.median(list(map(len, fight.segments))) >= fight.fps
