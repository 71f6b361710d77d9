import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.agents.policy import PolicyAgent
from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.checkpoints.transfer import start_from
from craftzoo.worlds.tasks import load_task
from craftzoo.zoo.mineclip import Prior
from craftzoo.zoo.steve1 import STEVE1
from tests import conformance
from tests.training import tiny

FILM = {"encoder": tiny.ENCODER, "film": {"features": 6, "channels": [2], "focus": [1, 2]}}
FRAMES = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (3, 7, 6, 8, 3), np.uint8))


def steve(**changes):
    return STEVE1(**tiny.SETTINGS["VPT"] | {"goal_width": 4} | changes).eval()


def scrambled(model):
    torch.manual_seed(1)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return model


@pytest.mark.parametrize("changes", [{}, FILM], ids=["published", "film"])
def test_started_from_vpt_it_acts_as_that_vpt_whatever_the_goal(changes):
    source, policy = scrambled(tiny.vpt()), steve(**changes)

    start_from(policy, source)

    found = policy(FRAMES, goal=torch.randn(3, 4)).log_probs
    torch.testing.assert_close(found, source(FRAMES).log_probs)


def test_it_starts_from_openais_files_and_refuses_other_sizes(tmp_path):
    source = craftzoo.load(conformance.publish(conformance.manifest("vpt_tiny"), tmp_path))
    policy = STEVE1(**source.architecture)

    start_from(policy, source)

    ours = policy.state_dict()
    assert all(torch.equal(ours[key], value) for key, value in source.state_dict().items())
    with pytest.raises(craftzoo.InputError, match="Give the model the same sizes"):
        start_from(STEVE1(**source.architecture | {"window": 3}), source)


@torch.no_grad()
def test_guidance_at_zero_is_the_plain_policy_and_above_it_is_not():
    policy, goal = scrambled(steve(**FILM)), torch.randn(3, 4)
    plain = policy(FRAMES, goal=goal).log_probs["action"]

    at_0, at_2 = (policy.guided(FRAMES, goal=goal, scale=s).log_probs["action"] for s in (0, 2))

    torch.testing.assert_close(at_0, plain)
    free = policy(FRAMES).log_probs["action"]
    torch.testing.assert_close(at_2, (3 * plain - 2 * free).log_softmax(-1))
    assert not torch.allclose(at_2, plain, atol=1e-3)


def test_an_episode_keeps_both_its_memories_when_others_end(monkeypatch):
    policy, task = scrambled(steve()), load_task("crafter/collect_wood")
    monkeypatch.setattr(policy, "encode_goal", lambda text: torch.full((1, 4), len(text[0]) / 2))

    def memory_after(steps):
        agent = PolicyAgent(policy, prompts=["a", "bb", "ccc"], guidance=2.0)
        agent.begin(task, [EpisodeSlot(number, number, None) for number in range(3)])
        for step, rows in enumerate(steps):
            agent.act(rows, FRAMES[rows, step].numpy())
        return agent._memory.past[0]

    thinned, whole = memory_after([[0, 1, 2], [0, 2], [2]]), memory_after([[0, 1, 2]] * 3)

    torch.testing.assert_close(thinned, whole[[2, 5]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: steve().encode_goal(), "either a video or text"),
        (lambda: steve()(FRAMES, goal=torch.zeros(2, 4)), r"goal of shape \(3, 4\)"),
        (lambda: steve().guided(FRAMES, goal=torch.zeros(3, 4), scale=-1), "0 or more"),
        (lambda: steve().attach(prior=Prior(width=5, hidden=2, latent_width=2)), "goals of 5"),
        (lambda: steve(film={}), "gives a grid"),
        (lambda: steve(**FILM | {"film": {"depth": 2}}), "no setting 'depth'"),
        (lambda: PolicyAgent(tiny.vpt(), guidance=2.0), "VPT has no guidance"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(craftzoo.InputError, match=message):
        call()
