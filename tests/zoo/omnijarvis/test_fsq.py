from itertools import product
from math import prod

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.checkpoints.transfer import start_from
from craftzoo.datamodules import SegmentDataModule, Shards
from craftzoo.segmentation.table import read_table
from craftzoo.zoo.groot.fsq import index_of, quantise, values_of
from tests.training.tiny import trainer, vpt
from tests.zoo.omnijarvis import tiny
from tests.zoo.test_groot import PARTS, segments, small, video

LEVELS = st.lists(st.integers(2, 9), min_size=1, max_size=4)


@given(LEVELS)
@settings(max_examples=25, deadline=None, derandomize=True)
def test_every_digit_can_be_reached_and_stands_for_its_value(levels):
    z = torch.linspace(-9, 9, 500)[:, None].expand(-1, len(levels))

    values, digits, _ = quantise(z, levels)

    assert [column.unique().tolist() for column in digits.T] == [[*range(n)] for n in levels]
    assert torch.equal(values, values_of(digits, levels))
    assert values.abs().max() <= 1


@given(LEVELS)
@settings(max_examples=10, deadline=None, derandomize=True)
def test_each_code_has_a_number_of_its_own(levels):
    digits = torch.tensor([*product(*map(range, levels))])

    assert sorted(index_of(digits, levels).tolist()) == [*range(prod(levels))]


def test_zero_is_the_middle_digit_and_gradients_pass_the_rounding():
    z = torch.zeros(1, 3, requires_grad=True)

    values, digits, _ = quantise(z, [8, 6, 5])
    values.sum().backward()

    assert digits.tolist() == [[4, 3, 2]]
    assert z.grad[0].tolist() == pytest.approx([0.858, 0.801, 1.001], abs=1e-3)


@pytest.mark.parametrize("parts", PARTS)
def test_cloning_alone_trains_every_weight(parts):
    policy = small(parts, levels=[8, 6, 5]).train()

    loss, ratios, _ = policy.objective("train", segments([6, 2], [4, 3]))
    loss.backward()

    assert "kl" not in ratios
    assert all(w.grad is not None for w in policy.parameters() if w.requires_grad)
    assert policy.posterior.head.project.weight.grad.abs().sum() > 0


def test_the_penalty_pulls_back_only_what_the_tanh_has_flattened():
    z = torch.tensor([[1.0, 9.0, -9.0]], requires_grad=True)

    quantise(z, [8, 6, 5]).saturation.sum().backward()

    assert z.grad.sign().tolist() == [[0, 1, -1]]


@pytest.mark.parametrize(("levels", "copied"), [([8, 5], True), (None, False)])
def test_only_fsq_groot_starts_its_fuser_from_a_predictors_readout(levels, copied):
    policy = small("strip", levels=levels)
    source = vpt(encoder=policy.hparams["encoder"] | {"features": 12, "convs": [6]})

    start_from(policy, source)

    assert torch.equal(policy.fuser.dense.weight, source.encoder.readout.dense.weight) == copied


def test_a_code_gives_the_goal_that_training_used():
    policy, batch = small("rings", levels=[8, 6, 5]), segments([6, 6], [4, 4])
    policy.posterior.dense.weight.data *= 30

    goal = policy.decode_code(policy.encode_code(batch["clip"]).tolist())

    assert torch.equal(goal, policy.encode_goal(video=batch["clip"]))
    wanted = policy(batch["frames"], goal=goal).log_probs
    torch.testing.assert_close(policy.predict_batch(batch, None).log_probs, wanted)


def test_scoring_reports_the_share_of_codes_in_use(data):
    policy, shards, table = tiny.groot(), Shards(data), read_table(data / "truth.jsonl")
    module = SegmentDataModule(data, data / "truth.jsonl", val_fraction=1)
    codes = set()
    for name, spans in table.items():
        frames = shards.read(name).frames
        for span in spans:
            clip = frames.stack([span.first, min(span.last + 1, len(frames) - 1)])
            codes.add(tuple(policy.encode_code(clip[None])[0].tolist()))

    (scores,) = trainer().test(policy, module, verbose=False)

    assert scores["test/codes_used"] == pytest.approx(len(codes) / prod(tiny.LEVELS))
    assert 1 < scores["test/code_perplexity"] <= len(codes)


@pytest.mark.parametrize("digits", [[[8, 0, 0]], [[0, -1, 0]], [[0, 0]], [0, 0, 0], [[0.5, 0, 0]]])
def test_what_is_no_code_is_refused(digits):
    with pytest.raises(craftzoo.InputError, match="A code is a row of 3"):
        small("strip", levels=[8, 6, 5]).decode_code(digits)


@pytest.mark.parametrize("levels", [[], [8, 1], [100] * 5])
def test_bad_levels_are_refused(levels):
    with pytest.raises(craftzoo.InputError, match="The levels are"):
        small("strip", levels=levels)


def test_a_gaussian_groot_has_no_codes():
    with pytest.raises(craftzoo.InputError, match=r"`model\.levels`"):
        small("strip").encode_code(video(1, 2))
