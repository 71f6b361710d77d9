"""From real files to the boundaries that the authors' code gives, under rule-made weights."""

import json
import shutil

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.cli.main import main
from craftzoo.inference.segmenting.results import load_timeline
from craftzoo.segmentation.detectors import upstream
from tests import conformance


@pytest.fixture(scope="module")
def expected(samples):
    return json.loads((samples / "expected/wood_sbd.json").read_text())


@pytest.fixture(scope="module")
def weights(expected, tmp_path_factory):
    return conformance.publish(expected, tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="module")
def cut(samples, weights, tmp_path_factory):
    """Segment with upstream's own cursor."""
    cache = tmp_path_factory.mktemp("features")
    return lambda **options: craftzoo.segment(
        samples / "recordings/wood.mp4",
        checkpoint=weights,
        method="sbd-upstream",
        cursor=samples / "gui/cursor.png",
        report=False,
        **{"cache": cache} | options,
    ).boundaries["wood.mp4"]


def test_the_command_gives_the_authors_boundaries(samples, expected, weights, tmp_path):
    command = f"--method sbd-upstream --gap 1.4 --checkpoint {weights} --out {tmp_path} --events"
    for events, key in [("false", "boundaries_loss_only"), ("true", "boundaries_loss_and_events")]:
        status = main(["segment", str(samples / "recordings/wood.mp4"), *command.split(), events])

        written = json.loads((tmp_path / "boundaries.jsonl").read_text())
        assert (status, written) == (0, {"file": "wood.mp4", "boundaries": expected[key]})


@pytest.mark.parametrize("number", [0, 1])
def test_a_lower_gap_and_awkward_events(cut, expected, monkeypatch, number):
    case = expected["more_cases"][number]
    monkeypatch.setattr(upstream, "event_frames", lambda events: case["event_frames"])

    assert cut(gap=case["gap"]) == case["boundaries"]


@pytest.mark.parametrize(("gap", "key"), [(1e9, "loss_never_cut"), (1.4, "loss_as_cut")])
def test_every_loss_is_upstreams(cut, expected, tmp_path, gap, key):
    cut(gap=gap, events=False, out=tmp_path)

    _, trace = load_timeline(tmp_path, "wood.mp4")
    np.testing.assert_allclose(trace[expected["frames"][1:], 0], expected[key], rtol=0, atol=5e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("compile", [False, True])
def test_half_precision_keeps_the_authors_boundaries(cut, expected, tmp_path, compile):
    found = cut(gap=1.4, precision="float16", compile=compile, cache=tmp_path)

    assert found == expected["boundaries_loss_and_events"]


def test_bad_recordings_are_named_and_the_good_ones_done(samples, weights, tmp_path, capsys):
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    corpus.mkdir()
    for name in ("recordings/homemade.mp4", "recordings/homemade.jsonl", "broken/truncated.mp4"):
        shutil.copy(samples / name, corpus)
    for name in ("videos/river.mp4", "videos/combat.mp4"):
        shutil.copy(samples / name, corpus)
    shutil.copy(samples / "logs/basalt.jsonl", corpus / "combat.jsonl")

    status = main(["segment", str(corpus), "--checkpoint", str(weights), "--out", str(out)])

    rows = map(json.loads, (out / "failures.jsonl").read_text().splitlines())
    failures = {row["file"]: row["error"] for row in rows}
    assert status == 1
    assert json.loads((out / "boundaries.jsonl").read_text())["file"] == "homemade.mp4"
    assert "600 frames and its log 1307 lines" in failures["combat.mp4"]
    assert "its log is missing" in failures["river.mp4"]
    assert "truncated or damaged" in failures["truncated.mp4"]
    printed = capsys.readouterr().err
    assert all(error.partition("`")[0] in printed for error in failures.values())
    assert "with --idm" in printed
