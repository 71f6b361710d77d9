from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.checkpoints.published.vpt import published_key, vpt_arguments
from craftzoo.recordings.resize import resize
from craftzoo.zoo.layers.impala import MapNorm
from craftzoo.zoo.layers.transformer_xl import TransformerXL
from craftzoo.zoo.vpt import VPT
from tests import conformance

CASES = ["vpt_tiny", "vpt_1x", "vpt_tiny_minestudio", "vpt_tiny_minestudio_no_temperature"]
DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
    ),
]


@pytest.fixture(scope="module", params=CASES)
def loaded(request, tmp_path_factory):
    case = conformance.manifest(request.param)
    return case, craftzoo.load(conformance.publish(case, tmp_path_factory.mktemp("case")))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("edges", [range(49), [0, 3, 4, 19, 26, 48], [0, 48]], ids=str)
@torch.no_grad()
def test_matches_upstream_however_the_steps_are_chunked(loaded, edges, device):
    case, policy = loaded
    inputs, expected = conformance.inputs(case), conformance.vectors(case)
    frames = inputs["frames"]
    first = inputs.get("first", torch.zeros(frames.shape[:2], dtype=torch.bool)).to(device)
    policy.to(device)

    memory = None
    for start, stop in pairwise(edges):
        if start >= frames.shape[1]:
            break
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            log_probs, latent, memory = policy(frames[:, start:stop], first[:, start:stop], memory)
        buttons = log_probs["buttons"]
        found = {
            "buttons": buttons[..., ::64],
            "buttons_entropy": -(buttons.exp() * buttons).sum(-1),
            "camera": log_probs["camera"],
            "value_raw": policy.value.linear(latent)[..., 0],
        }
        if "value" in expected:
            found["value"] = policy.value(latent)
        for name, values in found.items():
            wanted = expected[name][:, start:stop]
            np.testing.assert_allclose(values.cpu(), wanted, rtol=0, atol=case["atol"])


@pytest.mark.parametrize("layout", ["", "_minestudio"])
@pytest.mark.parametrize("size", ["1x", "2x", "3x"])
def test_has_the_published_keys_and_shapes(size, layout):
    case = conformance.manifest(f"vpt_{size}{layout}")
    config = case["config"]
    net = config["policy_kwargs"] if layout else config["model"]["args"]["net"]["args"]

    with torch.device("meta"):
        state = VPT(**vpt_arguments(net, 2.0)).state_dict()

    shapes = {published_key(key): list(value.shape) for key, value in state.items()}
    assert shapes == {key: shape for key, (shape, _) in case["state_dict"].items()}


@settings(max_examples=25)
@given(data=st.data(), window=st.integers(1, 9), length=st.sampled_from([1, 7, 30, 300]))
@torch.no_grad()
def test_a_reset_at_any_step_equals_starting_afresh(data, window, length):
    torch.manual_seed(0)
    model = TransformerXL(width=12, heads=3, blocks=2, window=window)
    x = torch.randn(2, length, 12)
    step = data.draw(st.integers(0, length - 1))
    first = torch.zeros(2, length, dtype=torch.bool)
    first[1, step] = True

    output, _ = model(x, first)

    torch.testing.assert_close(output[1:, step:], model(x[1:, step:])[0], atol=1e-4, rtol=0)
    torch.testing.assert_close(output[:1], model(x[:1])[0], atol=1e-4, rtol=0)


def test_the_gpus_way_to_normalise_equals_group_norm():
    torch.manual_seed(0)
    norm = MapNorm(6)
    torch.nn.init.normal_(norm.weight)
    torch.nn.init.normal_(norm.bias)
    x = (3 * torch.rand(2, 5, 7, 6)).permute(0, 3, 1, 2)

    torch.testing.assert_close(norm.channels_last(x), norm(x))


@pytest.fixture
def small():
    torch.manual_seed(0)
    encoder = {"kind": "impala", "size": [12, 20], "channels": [4, 6], "features": 10}
    return VPT(encoder=encoder, width=16, heads=2, blocks=1, window=4).eval()


def test_nll_sums_the_heads_and_takes_arrays_of_any_size(small):
    frames = np.random.default_rng(0).integers(0, 256, (1, 5, 36, 64, 3), dtype=np.uint8)
    actions = {"buttons": np.full((1, 5), 288), "camera": np.full((1, 5), 60)}

    loss = small.nll(frames, actions)

    log_probs = small(np.stack([resize(frame, (12, 20)) for frame in frames[0]])[None]).log_probs
    torch.testing.assert_close(loss, -log_probs["buttons"][..., 288] - log_probs["camera"][..., 60])


def test_every_trainable_weight_gets_a_finite_gradient(small):
    frames = torch.randint(256, (2, 6, 12, 20, 3), dtype=torch.uint8)
    actions = {head: torch.randint(121, (2, 6)) for head in ("buttons", "camera")}

    small.nll(frames, actions, first=torch.rand(2, 6) < 0.3).mean().backward()

    gradients = [weight.grad for weight in small.parameters() if weight.requires_grad]
    assert all(gradient.isfinite().all() and gradient.any() for gradient in gradients)


def test_frames_that_are_not_uint8_are_refused(small):
    with pytest.raises(craftzoo.InputError, match="must be uint8"):
        small(torch.rand(1, 2, 12, 20, 3))
