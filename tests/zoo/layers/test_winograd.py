from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import craftzoo
from craftzoo.zoo.layers.impala import Conv
from craftzoo.zoo.layers.winograd import use_winograd
from craftzoo.zoo.vpt import VPT
from tests import conformance
from tests.synthetic import write_recording

SIDES, WIDTHS = st.integers(2, 40), st.integers(1, 40)


@settings(max_examples=40)
@given(st.integers(1, 5), SIDES, SIDES, WIDTHS, WIDTHS)
@torch.no_grad()
def test_it_is_the_convolution_for_any_shape(count, height, width, inputs, outputs):
    torch.manual_seed(0)
    direct = nn.Sequential(Conv(inputs, outputs, 1.0))
    for weight in direct[0].norm.parameters():
        weight.normal_()
    fast, x = deepcopy(direct), torch.randn(count, inputs, height, width) + 1

    assert use_winograd(fast) == 1
    torch.testing.assert_close(fast(x).double(), direct.double()(x.double()), atol=1e-4, rtol=0)


@pytest.fixture
def segment(tmp_path):
    for seed, length in enumerate([150, 90]):
        write_recording(tmp_path / f"corpus/{seed}.mp4", length, seed)
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    options = {"checkpoint": weights, "gap": 1.5, "report": False, "device": "cpu"}
    return partial(craftzoo.segment, tmp_path / "corpus", **options)


def test_it_finds_the_same_cuts_and_keeps_its_own_features(segment, tmp_path):
    exact, fast = (segment(out=tmp_path / "out", winograd=on) for on in (False, True))

    assert exact.summary["segments"] > 10
    assert fast.boundaries == exact.boundaries
    losses = [result.summary["heads"]["buttons"]["loss"] for result in (exact, fast)]
    assert 0 < abs(losses[0] - losses[1]) < 1e-4
    assert len(list((tmp_path / "out/features").iterdir())) == 4


def test_threads_do_not_change_the_features_and_are_given_back(segment, tmp_path):
    before = torch.get_num_threads()
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            segment(cache=tmp_path / str(threads), winograd=True, gap=50)
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2
    finally:
        torch.set_num_threads(before)

    one, two = ({path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "12")
    assert one == two
    assert len(one) == 2


def test_an_encoder_without_such_convolutions_is_refused(segment):
    policy = VPT(encoder={"kind": "patch", "features": 4}, width=8, heads=2, blocks=1)

    with pytest.raises(craftzoo.InputError, match="PatchEncoder has none"):
        segment(checkpoint=policy, winograd=True)
    with pytest.raises(craftzoo.InputError, match="none is in use"):
        segment(method="events", gap=None, winograd=True)
