"""MineCLIP and the prior, loaded from their published formats, against upstream's outputs."""

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.errors import InputError
from craftzoo.zoo.mineclip import MineCLIP, Prior
from craftzoo.zoo.mineclip.tokenizers import ClipTokenizer
from tests import conformance

TINY = conformance.manifest("mineclip_tiny")


@pytest.fixture(scope="module")
def state():
    return conformance.tensors(TINY)


def load(state, folder):
    torch.save({"state_dict": state}, folder / "attn.pth")
    return craftzoo.load(folder / "attn.pth")


def assert_matches(case, **outputs):
    expected = conformance.vectors(case)
    for name, value in outputs.items():
        np.testing.assert_allclose(value, expected[name], rtol=0, atol=case["atol"], err_msg=name)


@torch.no_grad()
def check_mineclip(case, model):
    frames, tokens = (conformance.inputs(case)[name] for name in ("frames", "tokens"))

    assert isinstance(model, MineCLIP)
    assert list(model.encoder.size) == case["config"]["resolution"]
    assert sum(weight.numel() for weight in model.parameters()) == case["parameters"]
    assert_matches(
        case,
        image=model.encoder(frames),
        video=model.encode_video(frames),
        text=model.encode_text(tokens),
        logits=model(frames, tokens),
    )


def test_a_small_mineclip_matches_upstream(state, tmp_path):
    check_mineclip(TINY, load(state, tmp_path))


@pytest.mark.slow
def test_mineclip_at_its_real_size_matches_upstream(tmp_path):
    case = conformance.manifest("mineclip")
    check_mineclip(case, load(conformance.tensors(case), tmp_path))


@torch.no_grad()
def test_the_avg_variant_is_the_mean_of_upstreams_image_features(state, tmp_path):
    model = load({k: v for k, v in state.items() if "temporal_encoder" not in k}, tmp_path)

    video = model.encode_video(conformance.inputs(TINY)["frames"])

    expected = conformance.vectors(TINY)["image"].mean(axis=1)
    np.testing.assert_allclose(video, expected, rtol=0, atol=TINY["atol"])


@torch.no_grad()
def test_the_prior_matches_upstream(tmp_path):
    case = conformance.manifest("steve1_prior")
    torch.save(conformance.tensors(case), tmp_path / "steve1_prior.pt")
    given = conformance.inputs(case)

    prior = craftzoo.load(tmp_path / "steve1_prior.pt")

    assert isinstance(prior, Prior)
    mean, log_variance = prior.encode(given["visual"], given["text"])
    assert_matches(
        case,
        mu=mean,
        log_var=log_variance,
        decoded=prior.decode(given["latent"], given["text"]),
        deterministic=prior.sample(given["text"], deterministic=True),
    )


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("model.image_encoder.cls_token", torch.zeros(192), "cls_token differs"),
        ("model.reward_head.video_adapter.0.bias", None, r"1 missing \(reward_head.video_adapter"),
        (
            "model.temporal_encoder.attn.model.pos_emb.emb.weight",
            None,
            "not the weights of MineCLIP",
        ),
    ],
)
def test_a_file_that_is_not_whole_is_refused(state, tmp_path, key, value, message):
    changed = {k: v for k, v in (state | {key: value}).items() if v is not None}

    with pytest.raises(InputError, match=message):
        load(changed, tmp_path)


def test_clips_tokenizer_gives_upstreams_ids():
    try:
        ids = ClipTokenizer()(TINY["texts"])
    except InputError as error:
        pytest.skip(str(error))

    assert ids.tolist() == conformance.inputs(TINY)["tokens"].tolist()
