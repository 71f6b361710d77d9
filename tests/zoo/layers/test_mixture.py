import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import distributions

from craftzoo.zoo.layers.mixture import Mixture, MixtureHead
from craftzoo.zoo.layers.statistics import Statistics


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_the_losses_add_up_to_those_of_pytorchs_mixture(seed, steps):
    torch.manual_seed(seed)
    weights, centres, scales = (
        torch.randn(2, 5),
        torch.randn(2, 5, 4, 3),
        torch.rand(2, 5, 4, 3) + 0.1,
    )
    actions, units = torch.randn(2, steps, 3), torch.tensor([1.0, 2.0, 0.5])
    parts = distributions.Laplace(centres[:, :, :steps] / units, scales[:, :, :steps] / units)
    expected = distributions.MixtureSameFamily(
        distributions.Categorical(logits=weights), distributions.Independent(parts, 2)
    )

    losses = Mixture(("a", "b", "c"), weights.log_softmax(-1), centres, scales, units).nll(actions)

    torch.testing.assert_close(losses.sum((1, 2)), -expected.log_prob(actions / units))


def test_two_ways_round_an_obstacle_are_not_averaged():
    torch.manual_seed(0)
    head, x = MixtureHead(1, ["x", "y"], 0, components=3), torch.ones(64, 1, 1)
    actions = torch.tensor([[-1.0, 1.0], [1.0, -1.0]]).repeat(32, 1).view(64, 1, 1, 2)
    optimizer = torch.optim.Adam(head.parameters(), 0.02)
    for _ in range(200):
        optimizer.zero_grad()
        head.predict(x, None, 1.0).nll(actions).mean().backward()
        optimizer.step()

    mixture = head.predict(x, None, 1.0)[0, 0]

    likely = mixture.centres[mixture.log_weights.exp() > 0.1, 0]
    assert {tuple(row) for row in likely.round().tolist()} == {(-1, 1), (1, -1)}


def test_guidance_favours_the_component_that_the_goal_made_likelier():
    centres, ones = torch.tensor([-3.0, 3.0]).view(2, 1, 1), torch.ones(2, 1, 1)
    with_goal, without = (
        Mixture(("a",), torch.tensor([p, 1 - p]).log(), centres, ones, torch.ones(1))
        for p in (0.6, 0.9)
    )

    assert with_goal.guided(without, 0).likeliest()["a"] == -3
    assert with_goal.guided(without, 2).likeliest()["a"] == 3


def test_statistics_find_a_linear_rule_far_from_zero_one_part_at_a_time():
    random = np.random.default_rng(0)
    x = random.normal(size=(4000, 2))
    y = np.column_stack([1e5 + 3 * x[:, 0] + random.normal(0, 0.5, 4000), np.full(4000, 7.0)])

    (found := Statistics(2, 2)).fit(zip(np.split(x, 8), np.split(y, 8), strict=True))

    assert found.mean.tolist() == pytest.approx([1e5, 7], abs=0.05)
    assert found.slope.flatten().tolist() == pytest.approx([3, 0, 0, 0], abs=0.05)
    assert found.scale.tolist() == pytest.approx([0.5, 0.01], rel=0.05)
