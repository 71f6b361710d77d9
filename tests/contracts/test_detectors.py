"""The `Detector` seam: its contract, and a user's own detector from Python and the command line."""

import importlib
import json
import random
import sys
from dataclasses import dataclass
from importlib.metadata import EntryPoint

import numpy as np
import pytest

import craftzoo
from craftzoo.checkpoints.exported import export
from craftzoo.cli.main import main
from craftzoo.segmentation.catalogue import DETECTORS
from craftzoo.segmentation.detector import Cut, Detection, Detector, OnlineDetector, Query
from craftzoo.segmentation.table import read_table
from craftzoo.testing import check_detector
from tests import conformance
from tests.synthetic import line, write_log, write_recording

MINE = '''
from dataclasses import dataclass

import helper
from craftzoo.segmentation.detector import Detector


@dataclass
class Pauses(Detector):
    """Cut where input resumes.

    Args:
        frames: The shortest pause, in frames.
        late: Cut a frame later.
    """

    needs = ("actions",)
    frames: int = 1
    late: bool = False

    def detect(self, signals):
        idle, n = signals.idle, self.frames
        resumed = (t for t in range(n, signals.length) if not idle[t])
        return [t + self.late + helper.SHIFT for t in resumed if idle[t - n : t].all()]


class Clashing(Pauses):
    def __init__(self, device: str = "cpu"): ...


class Demanding(Pauses):
    def __init__(self, frames: int):
        self.frames = frames
'''
OWN_POLICY = """
from craftzoo.zoo.vpt import VPT


class Reflex(VPT):
    def predict(self, features, *rest):
        return super().predict(1 * features, *rest)
"""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    idle = {10, 20, 21, 40, 55, 56, 57, 70}
    lines = [line() if step in idle else line(["w"], dx=5.0 * (step % 7)) for step in range(90)]
    video = write_recording(tmp_path_factory.mktemp("in") / "a.mp4", 90)
    write_log(video.with_suffix(".jsonl"), lines)
    return video


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper.py").write_text("SHIFT = 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("mine")
    del sys.modules["mine"], sys.modules["helper"]


def starts(segments):
    return [segment.first for segment in segments["a.mp4"][1:]]


@pytest.mark.parametrize("name", sorted(DETECTORS.keys() - {"clasp"}))
def test_every_built_in_keeps_the_contract(name):
    """The two that are left out are checked in test_field_baselines.py."""
    check_detector(name)


def detector(detect, **attributes):
    return type("Broken", (Detector,), {"detect": detect, **attributes})()


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (detector(lambda _, s: np.flatnonzero(s.idle[1:])), "Check its `needs`"),
        (detector(lambda _, s: [s.length / 2]), "whole numbers"),
        (detector(lambda _, s: random.sample(range(240), 20)), "different cuts"),
        (detector(lambda _, s: s.idle.fill(0) or [], needs=("actions",)), "changed the signals"),
        (detector(lambda _, s: Detection([Cut(0, "a")], s.length, {})), "must increase"),
        (detector(lambda d, s: range(int(d.gap_in_use)), has_gap=True), "larger gap"),
        (detector(lambda _, s: [], needs=("action",)), "Did you mean 'actions'"),
    ],
)
def test_a_broken_detector_fails_the_check(broken, message):
    with pytest.raises(AssertionError, match=message):
        check_detector(broken)


def test_an_instance_cuts_and_is_named_with_its_settings(mine, video):
    check_detector(mine.Pauses())

    result = craftzoo.segment(video, method=mine.Pauses(frames=2))

    assert starts(result.segments) == [22, 58]
    method = result.summary["method"]
    assert (method["name"], method["own"]) == ("mine.Pauses", {"frames": 2, "late": False})


def test_a_detector_without_a_gap_gets_any_mean_length(mine, video):
    summary = craftzoo.segment(video, method="mine.Pauses", mean_length=30).summary

    assert summary["mean_length"] == 30


def test_cached_results_follow_the_settings_and_the_code(mine, video, tmp_path):
    def run(**own):
        told, options = [], {"out": tmp_path / "out", "report": False}
        method = mine.Pauses(**own)
        result = craftzoo.segment(
            video, method=method, progress=lambda *t: told.append(t), **options
        )
        return np.array(starts(result.segments)[:2]), bool(told)

    first, _ = run()
    assert not run()[1]
    assert (run(late=True)[0] == first + 1).all()
    for module, old, new, shift in [("helper", "0", "1", 1), ("mine", "[t +", "[t - 1 +", 0)]:
        path = tmp_path / f"{module}.py"
        path.write_text(path.read_text().replace(old, new))
        run()  # The edit is on disk, and the old code is still the one that runs.
        importlib.reload(sys.modules[module])
        assert (run()[0] == first + shift).all()


def test_a_predictor_of_ones_own_class_is_scored_anew_after_an_edit(mine, video, tmp_path):
    (source := tmp_path / "mine.py").write_text(OWN_POLICY)
    tiny = craftzoo.load(conformance.publish(conformance.manifest("vpt_tiny"), tmp_path))
    export(importlib.reload(mine).Reflex(**tiny.hparams), tmp_path / "model")
    options = {"checkpoint": tmp_path / "model", "gap": 1, "out": tmp_path / "out", "report": False}

    before = craftzoo.segment(video, model_class="mine.Reflex", **options).summary
    source.write_text(OWN_POLICY.replace("1 * features", "-1 * features"))
    after = craftzoo.segment(video, model_class=importlib.reload(mine).Reflex, **options).summary

    assert before["checkpoint"] == after["checkpoint"]
    assert before["heads"] != after["heads"]


def test_an_entry_point_gives_a_short_name(mine, video, monkeypatch):
    point = EntryPoint("pauses", "mine:Pauses", "craftzoo.detectors")
    monkeypatch.setattr(
        "craftzoo.plugins.entry_points", lambda group: [point] * (group == point.group)
    )

    assert craftzoo.segment(video, method="pauses").summary["method"]["name"] == "pauses"


@dataclass
class LikeTheExamples(Detector):
    uses = ("labels",)
    length: int = 45

    def fit(self, sample):
        self.length = next((len(label) for s in sample for label in s.labels), self.length)

    def detect(self, signals):
        return range(0, signals.length, self.length)


def test_a_detector_is_fitted_with_or_without_examples(video, tmp_path, monkeypatch):
    monkeypatch.setattr("craftzoo.inference.segmenting.sample.RECORDINGS", 1)
    monkeypatch.setattr("craftzoo.inference.segmenting.sample.FRAMES", 10)
    inputs, method = [video, write_recording(tmp_path / "b.mp4", 40)], LikeTheExamples()
    (labels := tmp_path / "examples.csv").write_text("file,first,last\nb.mp4,0,29\n")

    assert starts(craftzoo.segment(inputs, method=method, examples=labels).segments) == [30, 60]
    assert starts(craftzoo.segment(inputs, method=method).segments) == [45]


class HighLoss(OnlineDetector):
    def search(self, signals):
        cuts = []
        for step in range(len(signals.steps)):
            (loss,) = yield Query(step, step + 1, fresh=True)
            if loss > self.gap_in_use:
                cuts.append(signals.steps[step])
        return cuts


def test_an_online_detector_of_ones_own_gets_losses_and_a_gap(video, tmp_path):
    check_detector(HighLoss())

    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    summary = craftzoo.segment(video, method=HighLoss(), checkpoint=weights).summary

    assert summary["reasons"]["change"] > 0 < summary["method"]["gap"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mine.Pauses --frames many", "frames"),
        ("mine.Pauses --gap 2", "has no threshold. Leave out --gap"),
        ("mine.Clashing", "has a setting named device"),
        ("mine.Demanding", "frames"),
        ("mine.Missing", "cannot be imported"),
        ("craftzoo.segmentation.detector.Detector", "must define detect"),
    ],
)
def test_the_command_names_a_mistake(mine, video, words, message, tmp_path, capsys):
    assert main(["segment", str(video), "--out", str(tmp_path), "--method", *words.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_installed_command_takes_a_detector_and_its_flags(mine, installed, video, tmp_path):
    usage = installed("segment", "--method", "mine.Pauses", "--help").stdout
    installed("segment", video, "--frames", 2, "--method=mine.Pauses", "--late", "--out", "out")

    assert "The shortest pause, in frames. (default: 1)" in " ".join(usage.split())
    assert starts(read_table(tmp_path / "out")) == [23, 59]
    assert json.loads((tmp_path / "out/summary.json").read_text())["method"]["own"]["frames"] == 2
    assert "mine.Pauses, frames 2" in (tmp_path / "out/report.html").read_text()
