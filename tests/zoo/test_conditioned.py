import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.checkpoints.transfer import start_from
from craftzoo.zoo.crafting import (
    Equivariant,
    EquivariantMap,
    MetaLearning,
    ObjectHeads,
    SelfAttention,
)
from craftzoo.zoo.crafting.history import earlier
from craftzoo.zoo.layers.background import SPREAD
from craftzoo.zoo.layers.foreground import Foreground
from craftzoo.zoo.vpt import VPT


def episodic(**settings):
    """Narrower words would be confused with each other until they are trained."""
    return MetaLearning(episodic=True, **settings | {"condition_width": 64})


BASELINES = (MetaLearning, episodic, SelfAttention, EquivariantMap, Equivariant, ObjectHeads)
TRUNK = {"width": 8, "heads": 2, "blocks": 1, "window": 3, "mlp_ratio": 1}
IMPALA = {"kind": "impala", "size": [8, 12], "channels": [2, 3], "features": 5}
KEYPOINTS = {"kind": "keypoints", "size": [8, 12], "patch": [2, 3], "kept": 6, "channels": 5}
TEXTS = ["stick to 36, coal to 40", "coal to 37", "egg to 44, egg to 36, glass to 38"]
STEPS = 4


def build(family=ObjectHeads, *, trained=True, **changes):
    torch.manual_seed(0)
    model = family(**{"encoder": KEYPOINTS, "condition_width": 6, "items": 24, **TRUNK} | changes)
    for weight in model.parameters() if trained else ():
        weight.data += 0.3 * torch.randn_like(weight)
    return model.eval()


def play():
    random = torch.Generator().manual_seed(1)
    frames = torch.randint(256, (len(TEXTS), STEPS, 8, 12, 3), generator=random).byte()
    drawn = torch.randint(4, (2, len(TEXTS), STEPS), generator=random)
    return frames, {"buttons": torch.tensor([0, 1, 4, 16])[drawn[0]], "camera": 58 + drawn[1]}


def nll(model, texts, rows=slice(None)):
    frames, actions = play()
    chosen = {head: indices[rows] for head, indices in actions.items()}
    return model.nll(frames[rows], chosen, goal=model.encode_goal(text=texts))


@pytest.mark.parametrize("encoder", [IMPALA, KEYPOINTS], ids=["impala", "keypoints"])
@pytest.mark.parametrize("family", BASELINES)
def test_an_instruction_changes_its_own_sample_and_no_other(family, encoder):
    model = build(family, encoder=encoder)
    before = nll(model, TEXTS)

    for changed in ("apple to 36, coal to 40", "stick to 36, coal to 41"):
        after = nll(model, [changed, *TEXTS[1:]])
        assert not torch.allclose(after[0], before[0])
        torch.testing.assert_close(after[1:], before[1:])
    torch.testing.assert_close(nll(model, TEXTS[2:], slice(2, 3)), before[2:])


@pytest.mark.parametrize("encoder", [IMPALA, KEYPOINTS], ids=["impala", "keypoints"])
@pytest.mark.parametrize("family", BASELINES)
def test_every_weight_gets_a_gradient_as_ddp_demands(family, encoder):
    model = build(family, encoder=encoder, mouse_only=encoder is KEYPOINTS)

    nll(model, TEXTS).sum().backward()

    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize("family", BASELINES)
def test_a_model_started_from_vpt_acts_as_vpt_until_it_is_trained(family):
    torch.manual_seed(5)
    source = VPT(encoder=IMPALA, temperature=2.0, **TRUNK).eval()
    model = build(family, trained=False, encoder=IMPALA, temperature=2.0)
    assert not torch.allclose(nll(model, TEXTS), source.nll(*play()))

    assert "all shared weights" in start_from(model, source)

    torch.testing.assert_close(nll(model, TEXTS), source.nll(*play()))


def test_stepping_equals_the_whole_sequence():
    model, (frames, actions) = build(), play()
    goal, previous, memory = model.encode_goal(text=TEXTS), earlier(actions), None
    whole = model(frames, None, None, goal, previous).latent

    for step in range(STEPS):
        past = {head: indices[:, step, None] for head, indices in previous.items()}
        _, latent, memory = model(frames[:, step, None], None, memory, goal, past)
        torch.testing.assert_close(latent[:, 0], whole[:, step], atol=1e-3, rtol=0)


def test_the_small_heads_are_distributions_over_vpts_choices():
    model, (frames, actions) = build(mouse_only=True), play()

    log_probs = model.replay(frames, actions, None, model.encode_goal(text=TEXTS)).log_probs

    for head, choices in model.action_space.heads.items():
        assert log_probs[head].shape[-1] == choices
        torch.testing.assert_close(log_probs[head].exp().sum(-1), torch.ones(len(TEXTS), STEPS))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=3, max_size=3))
def test_the_patches_that_differ_from_the_mean_frame_are_the_ones_read(cells):
    foreground = Foreground((8, 18), (2, 3), 3).eval()
    usual = torch.randint(60, 190, (8, 18, 3), generator=torch.Generator().manual_seed(0))
    foreground.background.mean += usual
    frames, expected = usual.repeat(2, 1, 1, 1), {}
    for number, (row, column) in enumerate(cells):
        change = (-1) ** number * torch.arange(number, 18 + number)
        frames[1, 2 * row : 2 * row + 2, 3 * column : 3 * column + 3] += change.view(2, 3, 3)
        expected[row, column] = change.tolist()

    pixels, _, places, _ = (part[1] for part in foreground(frames.byte()))

    found = ((places + 1) / 2 * torch.tensor([4, 6])).long().tolist()
    assert dict(zip(map(tuple, found), (pixels * SPREAD).round().tolist(), strict=True)) == expected


def test_what_every_goal_wants_alike_gives_the_steered_keypoints_no_gradient():
    encoder, (frames, _) = build().encoder.train(), play()
    shared = torch.zeros(5, requires_grad=True)
    scale = torch.randn(len(TEXTS) * STEPS, 5, requires_grad=True)

    encoder.modulated(frames, [(scale + shared, 0 * scale)]).sum().backward()

    assert shared.grad.abs().max() < 1e-4 * scale.grad.abs().max()


def test_an_icon_has_the_same_colours_wherever_the_patches_cut_it():
    foreground = Foreground((8, 12), (4, 4), 4).eval()
    foreground.background.mean += 139
    icon = torch.tensor([[[250, 0, 0], [250, 0, 0]], [[0, 60, 250], [139, 139, 139]]])
    frames = torch.full((2, 8, 12, 3), 139)
    frames[0, :2, :2] = frames[1, 3:5, 7:9] = icon

    whole, cut = foreground(frames.byte()).colours.sum(dim=1)

    assert whole.equal(cut)
    assert whole[whole > 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder": {"kind": "patch"}}, "residual blocks"),
        ({"encoder": KEYPOINTS | {"patch": [3, 3]}}, "do not tile"),
        ({"encoder": KEYPOINTS | {"kept": 17}}, "frame's 16 patches"),
        ({"items": 0}, "1 or more"),
    ],
)
def test_settings_that_make_no_model_are_refused(changes, message):
    with pytest.raises(craftzoo.InputError, match=message):
        build(**changes)


def test_an_item_beyond_the_models_list_is_named():
    texts = ["beacon to 36"] * len(TEXTS)

    with pytest.raises(craftzoo.InputError, match="beacon is not among them"):
        nll(build(), texts)
    assert nll(build(items=None), texts).isfinite().all()
