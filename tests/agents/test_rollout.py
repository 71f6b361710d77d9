from dataclasses import replace

import numpy as np
import pytest
import torch

from craftzoo.actions.crafter import NAMES
from craftzoo.agents.policy import PolicyAgent, _sample
from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.errors import InputError
from craftzoo.evaluation.rates import mean_count, success_interval
from craftzoo.pipelines.play import play_matrix
from craftzoo.worlds.tasks import Task, load_task
from tests.agents.policies import Parrot, tiny_groot, tiny_vpt

WOOD = replace(load_task("crafter/collect_wood"), steps=8)


def clip(action):
    return np.full((2, 64, 64, 3), NAMES.index(action), np.uint8)


def test_episodes_that_end_early_leave_the_others_as_they_are_alone():
    start = {"inventory": {"health": 1}, "add": ["zombie"]}
    task = Task(name="peril", world="crafter", event="defeat_zombie", steps=10, start=start)
    policy = tiny_vpt(temperature=0.002).eval()  # Cold, so that its memory decides its actions.

    together = rollout(task, PolicyAgent(policy), episodes=6, keep=6)
    alone = rollout(task, PolicyAgent(policy), episodes=6, keep=6, batch_size=1)

    assert len({outcome.steps for outcome in together}) > 2
    for one, other in zip(together, alone, strict=True):
        assert len(one.frames) == one.steps + 1
        np.testing.assert_array_equal(one.frames, other.frames)


def test_stepping_with_memory_equals_one_pass_over_the_episode():
    policy, stepped = tiny_vpt().eval(), []
    hook = policy.register_forward_hook(lambda _, __, output: stepped.append(output.latent))

    (outcome,) = rollout(WOOD, PolicyAgent(policy), episodes=1, keep=1)

    hook.remove()
    torch.testing.assert_close(torch.cat(stepped, dim=1), policy(outcome.frames[None, :-1]).latent)


def test_every_agent_meets_the_same_starts_and_another_seed_others():
    def starts(agent, **settings):
        return [o.frames[0].tobytes() for o in rollout(WOOD, agent, keep=3, **settings)]

    reference = starts(DemonstratorAgent(), episodes=3)

    assert starts(PolicyAgent(tiny_vpt().eval()), episodes=3) == reference
    assert starts(DemonstratorAgent(), episodes=[2]) == reference[2:]
    assert len({*reference, *starts(DemonstratorAgent(), episodes=3, seed=1)}) == 6


def test_the_matrix_counts_every_event_and_episodes_take_the_clips_in_turn():
    tasks = [replace(load_task(f"crafter/{n}"), steps=3) for n in ("place_table", "eat_cow")]
    prompts = {"mixed": [clip("place_table"), clip("noop")], "idle": [clip("noop")]}
    policy = Parrot().train()

    matrix = play_matrix(policy, tasks, prompts, episodes=8, keep=1, batch_size=3)

    assert policy.training
    for row in matrix.values():
        tables = [outcome.events["place_table"] for outcome in row["mixed"]]
        assert any(tables[::2])
        assert not any(tables[1::2])
        assert not any(outcome.events for outcome in row["idle"])
        assert [outcome.frames is not None for outcome in row["idle"]] == [True] + [False] * 7
    assert {o.success_step for o in matrix["crafter/place_table"]["mixed"]} == {1, None}


def test_a_policy_and_its_prompt_must_go_together():
    with pytest.raises(InputError, match="VPT takes no prompt"):
        PolicyAgent(tiny_vpt(), prompts=[clip("do")])
    with pytest.raises(InputError, match="GROOT needs a prompt"):
        PolicyAgent(tiny_groot())


def test_actions_are_drawn_in_proportion_to_their_probability():
    log_probs = torch.tensor([0, 0.25, 0, 0.75, 0]).log().expand(100, -1)

    chosen = _sample(log_probs, (np.arange(100) + 0.5) / 100)

    assert np.bincount(chosen).tolist() == [0, 25, 0, 75]


def test_intervals_match_worked_examples():
    assert success_interval(8, 10) == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert success_interval(0, 10) == pytest.approx([0, 0.2775], abs=1e-4)
    assert mean_count([3, 4, 5])["interval"] == pytest.approx([1.516, 6.484], abs=1e-3)
    assert mean_count([3]) == {"mean": 3, "interval": None}
