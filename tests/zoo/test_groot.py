from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.datamodules.clips import clip_steps
from craftzoo.recordings.resize import resize
from craftzoo.zoo.groot import GROOT
from tests import conformance

PARTS = {
    "attention": {
        "token_width": 8,
        "posterior": {"kind": "attention", "heads": 2, "frame_layers": 1, "clip_layers": 1},
        "prior": {"kind": "attention", "heads": 2, "layers": 1},
        "fuser": {"kind": "attention", "heads": 2, "layers": 1},
    },
    "rings": {
        "token_width": None,
        "posterior": {"kind": "rings", "strip_rows": 1},
        "prior": {"kind": "rings", "strip_rows": 1},
        "fuser": {"kind": "film", "channels": [6]},
    },
}
PARTS["strip"] = PARTS["rings"] | {"posterior": {"kind": "strip"}}


def small(parts, **changes):
    torch.manual_seed(0)
    encoder = {"kind": "patch", "size": [13, 20], "patch": 4, "channels": 5}
    sizes = {"goal_width": 7, "clip_length": 4, "width": 12, "heads": 2, "blocks": 1, "window": 3}
    return GROOT(**{"encoder": encoder, **sizes, **PARTS[parts], **changes}).eval()


def video(*shape):
    return torch.randint(256, (*shape, 13, 20, 3), dtype=torch.uint8)


def segments(lengths, clip_lengths):
    mask = torch.arange(6) < torch.tensor(lengths)[:, None]
    return {
        "frames": video(len(lengths), 6),
        "actions": {head: torch.randint(121, mask.shape) for head in ("buttons", "camera")},
        "first": (torch.arange(6) == 0).expand_as(mask),
        "mask": mask,
        "clip": video(len(lengths), 4),
        "clip_mask": torch.arange(4) < torch.tensor(clip_lengths)[:, None],
    }


@pytest.mark.parametrize("name", ["groot_tiny", "groot"])
@torch.no_grad()
def test_matches_upstream(name, tmp_path):
    case = conformance.manifest(name)
    folder = conformance.publish(case, tmp_path)
    policy = craftzoo.load(folder)
    inputs, expected = conformance.inputs(case), conformance.vectors(case)
    frames = inputs["frames"]

    def check(name, found, span=slice(None)):
        np.testing.assert_allclose(found, expected[name][:, span], rtol=0, atol=case["atol"])

    def play(prefix, frames, goal, edges):
        memory = None
        for span in (slice(*pair) for pair in pairwise(edges)):
            log_probs, latent, memory = policy(frames[:, span], memory=memory, goal=goal)
            buttons = log_probs["buttons"]
            check(f"{prefix}buttons", buttons[..., ::64], span)
            check(f"{prefix}buttons_entropy", -(buttons.exp() * buttons).sum(-1), span)
            check(f"{prefix}camera", log_probs["camera"], span)
            check(f"{prefix}value", policy.value(latent), span)

    posterior, prior = policy.infer(frames, torch.ones(frames.shape[:2], dtype=torch.bool))
    for part, found in {"posterior": posterior, "prior": prior}.items():
        check(f"{part}_mu", found.mean)
        check(f"{part}_log_var", found.log_variance)
    np.testing.assert_allclose(posterior.kl(prior), expected["kl"], rtol=1e-4)
    play("", frames, posterior.mean, [0, frames.shape[1]])
    goal = policy.encode_goal(video=inputs["reference"][None])
    check("reference_mu", goal)
    play("prompted_", frames[:1], goal, range(frames.shape[1] + 1))
    (folder / "model.safetensors").unlink()  # up to 0.9 GB


@pytest.mark.parametrize("parts", PARTS)
@settings(max_examples=10)
@given(rows=st.lists(st.tuples(st.integers(1, 6), st.integers(1, 4)), min_size=1, max_size=3))
@torch.no_grad()
def test_a_padded_segment_is_trained_as_it_would_be_played_alone(parts, rows):
    policy, batch = small(parts), segments(*zip(*rows, strict=True))

    together = policy.predict_batch(batch, None).log_probs["camera"]

    for row, (length, clip_length) in enumerate(rows):
        goal = policy.encode_goal(video=batch["clip"][None, row, :clip_length])
        alone = policy(batch["frames"][None, row, :length], goal=goal).log_probs["camera"]
        torch.testing.assert_close(together[row, :length], alone[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("parts", PARTS)
def test_every_weight_gets_a_finite_gradient_beside_an_empty_row(parts):
    policy, batch = small(parts).train(), segments([5, 0, 1], [4, 0, 2])

    log_probs, _, penalties = policy.predict_batch(batch, None)
    loss = sum(scores[..., 3].sum() for scores in log_probs.values())
    (loss + penalties["kl"].values.sum()).backward()

    gradients = [weight.grad for weight in policy.parameters() if weight.requires_grad]
    assert all(gradient.isfinite().all() and gradient.any() for gradient in gradients)


@settings(max_examples=20)
@given(length=st.integers(1, 30), count=st.integers(1, 7))
def test_a_prompt_of_any_length_and_size_is_sampled_as_in_training(length, count):
    policy = small("rings", clip_length=count)
    clip = np.random.default_rng(0).integers(0, 256, (1, length, 36, 64, 3), dtype=np.uint8)

    steps = clip_steps(0, length - 1, length, count)
    sampled = np.stack([resize(clip[0, step], (13, 20)) for step in steps])[None]

    assert torch.equal(policy.encode_goal(video=clip), policy.encode_goal(video=sampled))


def test_a_frozen_timm_backbone_keeps_its_batch_statistics():
    encoder = {"kind": "timm", "name": "test_resnet", "size": [32, 64]}
    policy = small("attention", encoder=encoder, freeze_encoder=True).train()
    before = {key: value.clone() for key, value in policy.encoder.state_dict().items()}

    policy.predict_batch(segments([3, 2], [4, 2]), None)

    torch.testing.assert_close(policy.encoder.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: small("rings")(video(1, 2)), "needs a goal"),
        (lambda: small("rings")(video(3, 2), goal=torch.zeros(2, 7)), r"shape \(3, 7\)"),
        (lambda: small("rings").encode_goal(video=video(5)), "must be uint8 with shape"),
        (lambda: small("rings").encode_goal(video=video(1, 0)), "no frames"),
        (lambda: small("rings", fuser={"kind": "film", "depth": 2}), "no setting 'depth'"),
        (lambda: small("rings", encoder={"kind": "timm", "name": "nothing"}), "no model"),
    ],
)
def test_bad_input_is_explained(act, message):
    with pytest.raises(craftzoo.InputError, match=message):
        act()
