import itertools
import pickle
import shutil

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.actions import MINECRAFT
from craftzoo.checkpoints.published.vpt import idm_arguments, published_key
from craftzoo.zoo.idm import IDM
from craftzoo.zoo.idm.windows import slide
from tests import conformance

CASE = conformance.manifest("idm_tiny")
ENCODERS = {
    "impala": {"kind": "impala", "size": [6, 8], "channels": [3], "features": 7},
    "patch": {"kind": "patch", "size": [6, 8], "patch": 2, "hidden": 4, "channels": 3},
}


def tiny(kind="impala", **changes):
    torch.manual_seed(0)
    sizes = {"temporal_kernel": 3, "temporal_channels": 4, "width": 8, "heads": 2, "window": 12}
    return IDM(encoder=ENCODERS[kind], **sizes | changes).eval()


def frames(*shape):
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, (*shape, 6, 8, 3), np.uint8))


@pytest.mark.parametrize("given_model", [False, True])
def test_the_outputs_are_upstreams(tmp_path, given_model):
    weights = conformance.publish(CASE, tmp_path)
    if given_model:
        shutil.copy(conformance.DATA / "idm_tiny.model", weights.with_suffix(".model"))
    idm, video = craftzoo.load(weights), conformance.inputs(CASE)["frames"]
    expected = conformance.vectors(CASE)

    for prefix, window in [("", video), ("short_", video[:, :5])]:
        with torch.set_grad_enabled(given_model):  # Without gradients, it encodes in parts.
            log_probs = idm(window)
        for head in ("buttons", "camera"):
            found = log_probs[head].detach()
            np.testing.assert_allclose(found, expected[prefix + head], rtol=0, atol=CASE["atol"])


def test_the_4x_layout_is_upstreams():
    case = conformance.manifest("idm_4x")
    state = {
        key: torch.empty(shape, device="meta") for key, (shape, _) in case["state_dict"].items()
    }
    net = case["config"]["model"]["args"]["net"]["args"]
    with torch.device("meta"):
        built, default = IDM(**idm_arguments(net, 4.0)), IDM()

    for idm in (built, default):
        shapes = {published_key(key): t.shape for key, t in idm.state_dict().items()}
        assert shapes == {key: tensor.shape for key, tensor in state.items()}
        assert sum(weight.numel() for weight in idm.parameters()) == case["parameters"]


def test_without_a_model_file_the_temperature_is_not_guessed(tmp_path):
    weights = conformance.publish(CASE, tmp_path)
    weights.with_suffix(".model").unlink()

    with pytest.raises(craftzoo.InputError, match="do not show the temperature"):
        craftzoo.load(weights)


def test_a_policys_model_file_is_refused(tmp_path):
    weights = conformance.publish(CASE, tmp_path)
    policy = conformance.manifest("vpt_tiny")["config"]
    weights.with_suffix(".model").write_bytes(pickle.dumps(policy))

    with pytest.raises(craftzoo.InputError, match="not the settings of an inverse dynamics"):
        craftzoo.load(weights)


@pytest.mark.parametrize("kind", ENCODERS)
def test_nothing_is_seen_across_recordings(kind):
    idm, video = tiny(kind), frames(1, 9)
    first = torch.arange(9)[None] == 4

    apart = [idm(part)["camera"] for part in (video[:, :4], video[:, 4:])]

    torch.testing.assert_close(idm(video, first)["camera"], torch.cat(apart, dim=1))


@pytest.mark.parametrize("kind", ENCODERS)
def test_only_steps_with_a_next_frame_are_learnt_and_no_trained_weight_is_unused(kind):
    idm, steps = tiny(kind), torch.arange(9)[None]
    actions = {"buttons": steps * 901, "camera": steps * 13}
    batch = {"frames": frames(1, 9), "first": steps == 4, "mask": steps > 0, "actions": actions}
    unknowable = (steps == 3) | (steps == 8)
    changed = batch | {"actions": {head: a.where(~unknowable, 5) for head, a in actions.items()}}

    objective = idm.objective("train", batch)
    objective.loss.backward()

    assert objective.frames == 6
    assert idm.objective("train", changed).loss == objective.loss
    assert all(weight.grad is not None for weight in idm.parameters() if weight.requires_grad)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(length=st.integers(1, 36), window=st.sampled_from([4, 12, 16]))
@example(length=32, window=16)
def test_labels_are_the_middles_of_whole_windows(length, window):
    idm, video = tiny(window=window), frames(length)
    expected, start = [], 0
    while True:
        log_probs = idm(video[None, start : start + window])
        last = start + window > length
        kept = slice(window // 4 if start else 0, None if last else 3 * window // 4)
        expected.append(idm._likeliest({h: s[0, kept].detach() for h, s in log_probs.items()}))
        if last:
            break
        start += window // 2

    for head, found in idm.label(iter(video.numpy())).items():
        assert len(found) == length
        assert np.array_equal(found, np.concatenate([part[head] for part in expected]))


def test_windows_read_no_further_ahead_than_they_must():
    endless = itertools.count()

    windows = slide(endless, torch.tensor, window=16, reach=1)
    features, kept = list(itertools.islice(windows, 3))[-1]

    assert (features[kept].tolist(), next(endless)) == (list(range(20, 28)), 32)


def test_every_minecraft_action_survives_splitting_into_keys_and_axes():
    buttons = np.arange(MINECRAFT.heads["buttons"])
    actions = {"buttons": buttons, "camera": np.where(buttons % 2, buttons % 60, 60)}

    parts = MINECRAFT.split(actions)

    assert {*parts} == {part for names, _ in MINECRAFT.factors.values() for part in names}
    for head, indices in MINECRAFT.join(parts).items():
        assert np.array_equal(indices, actions[head])
