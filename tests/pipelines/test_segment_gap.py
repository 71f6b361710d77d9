"""The default gap, and what the summary says of the models behind the cuts."""

import json
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml

import craftzoo
from craftzoo.checkpoints.exported import export
from craftzoo.corpus.inputs import find_sources
from craftzoo.inference import predictor
from craftzoo.inference.devices import weights_key
from craftzoo.pipelines.segment import segment
from craftzoo.zoo.vpt import VPT
from tests import conformance
from tests.synthetic import write_recording


@pytest.fixture(scope="module")
def policy():
    return craftzoo.load("crafter-vpt")


@pytest.fixture(scope="module")
def derived(recordings, tmp_path_factory):
    out = tmp_path_factory.mktemp("derived")
    return segment(recordings, checkpoint="crafter-vpt", out=out), out


@torch.no_grad()
def losses_of(policy, episode):
    actions = {head: taken[None] for head, taken in episode.actions.items()}
    return policy.nll(episode.frames[:][None], actions)[0].numpy()


def test_the_gap_is_twice_the_standard_deviation_of_the_losses(recordings, policy):
    episodes = [source.open() for source in find_sources(recordings)]
    losses = np.concatenate([losses_of(policy, episode) for episode in episodes])

    result = segment(recordings, checkpoint=policy, skip_idle=False, events=False)

    gap = result.summary["method"]["gap"]
    assert gap == pytest.approx(2 * losses.std(), rel=0.005)
    assert result.summary["reasons"]["surprise"] >= len(episodes)
    given = segment(recordings, checkpoint=policy, skip_idle=False, events=False, gap=gap)
    assert given.segments == result.segments


def test_the_summary_and_the_report_state_the_checkpoint_and_the_rule(derived, policy):
    result, out = derived
    summary, page = result.summary, (out / "report.html").read_text()

    assert summary["checkpoint"] == {"name": "crafter-vpt", "weights": weights_key(policy)}
    assert f"crafter-vpt (weights {weights_key(policy)})" in page
    assert summary["evidence"]["gap"] == "2 standard deviations of the checkpoint's losses"
    assert f"{summary['method']['gap']:g} nats, which is 2 standard deviations" in page


def test_a_second_run_finds_the_gap_and_its_cuts_kept(derived, recordings):
    result, out = derived
    phases = []

    again = segment(
        recordings, checkpoint="crafter-vpt", out=out, progress=lambda *told: phases.append(told)
    )

    assert (again, phases) == (result, [])


@pytest.mark.slow
def test_two_ranks_derive_the_gap_of_one(derived, recordings, tmp_path):
    options = f"--checkpoint crafter-vpt --out {tmp_path} --device cpu --devices 2 --report false"
    command = [sys.executable, "-m", "craftzoo", "segment", recordings, *options.split()]

    done = subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["method"] == derived[0].summary["method"]


def test_upstream_keeps_18_and_says_that_surprise_made_no_cut(recordings, policy, derived):
    summary = segment(recordings, checkpoint=policy, method="sbd-upstream").summary

    assert (summary["method"]["gap"], summary["reasons"].get("surprise")) == (18, None)
    assert any("Surprise made no cut at a gap of 18" in text for text in summary["warnings"])
    assert not any("no cut" in text for text in derived[0].summary["warnings"])


def test_a_small_model_in_openais_format_derives_its_gap_as_its_export_does(tmp_path):
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    video = write_recording(tmp_path / "a.mp4", 20)
    export(craftzoo.load(weights), tmp_path / "export")

    one, other = (segment(video, checkpoint=c).summary for c in (weights, tmp_path / "export"))

    assert one["method"]["gap"] == other["method"]["gap"] < 18
    assert "gap" in one["evidence"]


@pytest.mark.parametrize("by_the_release", [False, True])
def test_openais_predictor_keeps_18_once_exported(by_the_release, tmp_path, monkeypatch):
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    video, policy = write_recording(tmp_path / "a.mp4", 20), craftzoo.load(weights)
    size = tuple(policy.hparams[name] for name in ("width", "blocks", "window"))
    monkeypatch.setattr(predictor, "_OPENAI_SIZES", [size])  # The real ones take 280 MB or more.
    export(policy, tmp_path / "export")
    if by_the_release:
        config = json.loads((path := tmp_path / "export/config.json").read_text())
        del config["published"]
        path.write_text(json.dumps(config))

    for checkpoint in (weights, policy, tmp_path / "export"):
        assert segment(video, checkpoint=checkpoint).summary["method"]["gap"] == 18


@pytest.mark.parametrize("config", ["1x", "2x", "3x"])
def test_openais_sizes_are_recognised_unless_craftzoo_trained_the_weights(config):
    text = files("craftzoo.configs").joinpath(f"vpt/{config}.yaml").read_text()
    with torch.device("meta"):
        policy = VPT(**yaml.safe_load(text)["model"]["init_args"])

    assert not predictor.is_openais(policy)
    policy.published = True
    assert predictor.is_openais(policy)
