from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.inference.backend import has_bfloat16
from craftzoo.zoo.kernels import winograd
from craftzoo.zoo.layers.impala import ImpalaEncoder
from craftzoo.zoo.layers.linear import Linear
from craftzoo.zoo.vpt import VPT
from tests.synthetic import write_recording

SIDES, WIDTHS = st.integers(2, 40), st.lists(st.sampled_from([32, 48]), min_size=1, max_size=3)


def impala(size=(16, 16), channels=(32, 32), inputs=None):
    torch.manual_seed(0)
    encoder = ImpalaEncoder(size=size, channels=channels, features=16, inputs=inputs)
    for name, weight in encoder.named_parameters():
        if "norm" in name or "bias" in name:
            weight.data += 0.3 * torch.randn_like(weight)
    return encoder


def direct(encoder, images):
    """In float64, which never takes the kernels."""
    return deepcopy(encoder).double().encode(images.double()).float().detach()


@pytest.fixture
def calls(monkeypatch):
    seen, run = [], winograd.run_stacks
    monkeypatch.setattr(winograd, "run_stacks", lambda *given: seen.append(1) or run(*given))
    return seen


@settings(max_examples=25)
@given(st.integers(1, 5), SIDES, SIDES, WIDTHS, st.sampled_from([None, 5, 16]))
@torch.no_grad()
def test_the_kernels_equal_the_modules_for_any_shape(count, height, width, channels, inputs):
    encoder = impala((height, width), channels, inputs)
    images = torch.rand(count, inputs or 3, height, width)

    fast = winograd.run_stacks(list(encoder.stacks), images)

    exact = encoder.stacks.double()(images.double()).float()
    torch.testing.assert_close(fast, exact, atol=2e-4, rtol=1e-4)


@torch.no_grad()
def test_without_onednn_the_result_is_the_same(monkeypatch):
    monkeypatch.setattr(winograd, "HAS_ONEDNN", False)
    encoder, images = impala((72, 72)), torch.rand(5, 3, 72, 72)  # more tiles than one pass takes

    torch.testing.assert_close(encoder.encode(images), direct(encoder, images), atol=1e-4, rtol=0)


def test_they_run_wherever_no_gradient_is_needed_and_nowhere_else(calls):
    encoder, images = impala(), torch.rand(2, 3, 16, 16)

    encoder.encode(images).sum().backward()
    with torch.no_grad():
        impala(channels=(32, 40)).encode(images)
        with torch.autocast("cpu"):
            encoder.encode(images)
        with encoder.stacks[0].register_forward_hook(lambda *_: None):
            encoder.encode(images)
        assert not calls
        encoder.encode(images)
    encoder.requires_grad_(False).encode(images)

    assert len(calls) == 2
    assert encoder.stacks[1].widen.layer.weight.grad.any()


@torch.no_grad()
def test_changed_weights_are_noticed_and_nan_is_passed_on():
    encoder, images = impala(), torch.rand(2, 3, 16, 16)
    weight = encoder.stacks[1].blocks[0].conv0.layer.weight
    encoder.encode(images)

    weight.data.copy_(weight.data.flip(0))
    torch.testing.assert_close(encoder.encode(images), direct(encoder, images), atol=1e-4, rtol=0)
    weight.data[0, 0, 0, 0] = torch.nan
    assert encoder.encode(images).isnan().all()


@pytest.mark.skipif(not has_bfloat16(), reason="this CPU has no bfloat16")
@torch.no_grad()
def test_bfloat16_is_close(calls):
    encoder, images = impala(), torch.rand(3, 3, 16, 16)
    exact = direct(encoder, images)

    fast = encoder.bfloat16().encode(images.bfloat16())

    assert calls
    assert 1e-4 < (fast - exact).norm() / exact.norm() < 0.06


@pytest.mark.parametrize("bias", [True, False])
def test_a_large_linear_layer_gives_the_same_without_gradients(bias):
    layer, rows = Linear(1024, 512, bias=bias), torch.randn(3, 1024, 2).mT

    with torch.no_grad():
        fast = layer(rows)

    torch.testing.assert_close(fast, layer(rows))


@pytest.fixture
def segment(tmp_path):
    for seed, length in enumerate([150, 90]):
        write_recording(tmp_path / f"corpus/{seed}.mp4", length, seed)
    torch.manual_seed(0)
    encoder = {"kind": "impala", "size": [64, 64], "channels": [32, 32], "features": 16}
    policy = VPT(encoder=encoder, width=16, heads=2, blocks=1).eval()
    options = {"checkpoint": policy, "gap": 0.05, "report": False, "device": "cpu"}
    return partial(craftzoo.segment, tmp_path / "corpus", **options)


def test_segment_finds_the_cuts_of_the_direct_convolution(segment, calls, monkeypatch):
    fast = segment(winograd=True)
    assert calls
    monkeypatch.setattr(ImpalaEncoder, "suits_winograd", False)

    assert fast.summary["segments"] > 10
    assert fast.boundaries == segment().boundaries


def test_threads_do_not_change_the_maps_and_are_given_back():
    before, maps = torch.get_num_threads(), []
    encoder, images = impala((128, 128)), torch.rand(8, 3, 128, 128)
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            maps.append(winograd.run_stacks(list(encoder.stacks), images))
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2
    finally:
        torch.set_num_threads(before)

    assert torch.equal(*maps)
