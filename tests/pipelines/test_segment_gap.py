"""The default gap, and what the summary says of the models behind the cuts."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.corpus.inputs import find_sources
from craftzoo.inference.devices import weights_key
from craftzoo.pipelines.segment import segment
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


def test_openais_predictors_keep_18_as_files_and_once_loaded(tmp_path):
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    video = write_recording(tmp_path / "a.mp4", 20)

    for checkpoint, name in ((weights, str(weights)), (craftzoo.load(weights), "in memory")):
        summary = segment(video, checkpoint=checkpoint).summary

        assert (summary["method"]["gap"], summary["checkpoint"]["name"]) == (18, name)
