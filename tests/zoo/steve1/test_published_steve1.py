"""STEVE-1 in the published layouts, against the outputs of the upstream code."""

from itertools import pairwise

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.checkpoints.published.files import Published
from craftzoo.checkpoints.published.layouts import build_published
from tests import conformance


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    cases = map(conformance.manifest, ("steve1_tiny", "steve1_tiny_minestudio"))
    return {
        case["layout"]: (
            case,
            craftzoo.load(conformance.publish(case, tmp_path_factory.mktemp("c"))),
        )
        for case in cases
    }


def assert_matches(found, case, span, atol):
    expected = conformance.vectors(case)
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name][:, span], rtol=0, atol=atol, err_msg=name)


@pytest.mark.parametrize("layout", ["original", "minestudio"])
@pytest.mark.parametrize("edges", [range(25), [0, 3, 4, 13, 24], [0, 24]], ids=str)
@torch.no_grad()
def test_matches_upstream_with_and_without_guidance(loaded, layout, edges):
    case, policy = loaded[layout]
    inputs, expected = conformance.inputs(case), conformance.vectors(case)
    frames = inputs["frames"]
    first = inputs.get("first", torch.zeros(frames.shape[:2], dtype=torch.bool))
    plain_goal, guided_goal = (
        inputs["goal"] if layout == "original" else torch.tensor(expected[f"goal_from_{kind}"])
        for kind in ("text", "video")
    )

    memory = both = None
    for span in (slice(*pair) for pair in pairwise(edges) if pair[0] < frames.shape[1]):
        seen = frames[:, span], first[:, span]
        goal, steered = (g[:, span] if g.ndim == 3 else g for g in (plain_goal, guided_goal))
        plain, latent, memory = policy(*seen, memory, goal)
        guided, _, both = policy.guided(*seen, both, goal=steered, scale=case["cond_scale"])

        found = {
            "buttons": plain["buttons"][..., ::64],
            "buttons_entropy": -(plain["buttons"].exp() * plain["buttons"]).sum(-1),
            "camera": plain["camera"],
            "value_raw": policy.value.linear(latent)[..., 0],
        }
        assert_matches(found, case, span, case["atol"])
        totals = {  # Upstream does not normalise its guided scores.
            "buttons": torch.tensor(expected["guided_buttons_logsumexp"][:, span, None]),
            "camera": torch.tensor(expected["guided_camera"][:, span]).logsumexp(-1, keepdim=True),
        }
        found = {
            "guided_buttons": guided["buttons"][..., ::64] + totals["buttons"],
            "guided_camera": guided["camera"] + totals["camera"],
        }
        assert_matches(found, case, span, case["atol_guided"])


@torch.no_grad()
def test_no_goal_is_the_zero_goal(loaded):
    case, policy = loaded["original"]
    inputs = conformance.inputs(case)

    camera = policy(inputs["frames"], inputs["first"]).log_probs["camera"]

    assert_matches({"uncond_camera": camera}, case, slice(None), case["atol"])


@torch.no_grad()
def test_minestudios_companions_give_upstreams_goals(loaded):
    case, policy = loaded["minestudio"]
    inputs = conformance.inputs(case)

    found = {
        "goal_from_text": policy.encode_goal(text=inputs["tokens"]),
        "goal_from_video": policy.encode_goal(video=inputs["video"]),
    }

    assert_matches(found, case, slice(None), case["atol"])


def test_a_missing_companion_is_named(loaded):
    _, policy = loaded["original"]

    with pytest.raises(craftzoo.InputError, match=r"no mineclip and no prior.*`prior`"):
        policy.encode_goal(text=["chop a tree"])
    with pytest.raises(craftzoo.InputError, match=r"cannot read a video: it holds no mineclip\."):
        policy.encode_goal(video=np.zeros((1, 2, 8, 8, 3), np.uint8))


@pytest.mark.parametrize("name", ["steve1", "steve1_minestudio"])
def test_takes_exactly_the_published_keys_and_shapes(name, monkeypatch):
    monkeypatch.setattr("lightning.LightningModule.cpu", lambda module: module)  # no storage
    monkeypatch.setattr("lightning.LightningModule.to", lambda module, device: module)
    case = conformance.manifest(name)
    config, original = case["config"], case["layout"] == "original"
    net = config["model"]["args"]["net"]["args"] if original else config["policy_kwargs"]
    state = {
        key: torch.empty(shape, device="meta") for key, (shape, _) in case["state_dict"].items()
    }

    policy = build_published(Published(state, name, case["layout"], config, net, 2.0))

    assert sum(tensor.numel() for tensor in policy.state_dict().values()) == case["parameters"]
    assert (policy.mineclip is None, policy.prior is None) == (original, original)
