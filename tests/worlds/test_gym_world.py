import json

import numpy as np
import pytest
import torch
import yaml

from craftzoo import InputError, read
from craftzoo.agents.policy import PolicyAgent
from craftzoo.agents.rollout import rollout
from craftzoo.checkpoints.exported import export
from craftzoo.datamodules import Shards
from craftzoo.testing import check_world
from craftzoo.worlds.tasks import load_task
from craftzoo.zoo.vpt import VPT

PENDULUM = {"id": "Pendulum-v1", "success": {"reward": -0.1}}
CART = {"id": "CartPole-v1", "success": "truncated"}


def task_file(folder, gymnasium, steps=6):
    path = folder / "task.yaml"
    path.write_text(yaml.safe_dump({"steps": steps, "gymnasium": gymnasium}, sort_keys=False))
    return path


def policy(heads, columns, **settings):
    torch.manual_seed(0)
    encoder = {"kind": "none", "state": {"columns": list(columns), "width": 4}}
    space = {"name": "any", "heads": heads}
    return VPT(action_space=space, encoder=encoder, width=8, heads=2, blocks=1, **settings).eval()


@pytest.mark.parametrize("gymnasium", [PENDULUM, CART])
def test_box_and_discrete_environments_keep_the_contract(tmp_path, gymnasium):
    check_world(load_task(task_file(tmp_path, gymnasium)).world_class)


@pytest.mark.parametrize(("steps", "rate"), [(3, 1), (400, 0)])
def test_success_can_be_lasting_to_the_end(tmp_path, craftzoo, steps, rate):
    model = export(policy({"push": ["left", "right"]}, "abcd"), tmp_path / "model")
    task = task_file(tmp_path, CART, steps)

    craftzoo("play", task, "--checkpoint", model, "--episodes", 3, "--out", tmp_path / "out")

    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (metrics["success_rate"], metrics["best_reward"]) == (rate, 1)
    assert metrics["return"] == np.mean([row["steps"] for row in metrics["outcomes"]])


def test_a_recorded_policy_has_the_environments_own_states_and_rewards(tmp_path, craftzoo):
    model = export(policy({"torque": "number"}, "abc"), tmp_path / "model")
    task = task_file(tmp_path, PENDULUM)

    craftzoo("record", task, "--checkpoint", model, "--episodes", 1, "--out", tmp_path / "out")

    (episode,) = (source.open() for source in Shards(tmp_path / "out").sources())
    env = load_task(task).make_world().env
    np.testing.assert_allclose(env.reset(seed=0)[0], episode.state[0])
    for step, action in enumerate(episode.actions["action.0"][:-1]):
        state, reward, *_ = env.step([action])
        np.testing.assert_allclose(
            [*state, reward], [*episode.state[step + 1], episode.rewards[step]], 1e-5
        )


def test_a_chunk_is_played_up_to_replan_whatever_else_is_in_the_batch(tmp_path):
    model = policy({"torque": "number"}, "abc", mixture={"components": 1, "chunk": 4, "replan": 3})
    head, task, played = model.mixture_head, load_task(task_file(tmp_path, PENDULUM, 7)), []
    with torch.no_grad():
        head.weight.zero_()
        head.bias[1:5] = torch.tensor([0.0, 0.25, 0.5, 0.75])

    def watch(slot):
        while (transition := (yield)).action is not None:
            played.append((slot.number, float(transition.action["action.0"])))

    rollout(task, PolicyAgent(model), episodes=2, watchers=lambda slot: [watch(slot)])

    assert [4 * action for number, action in played if number] == [0, 1, 2, 0, 1, 2, 0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": "Nothing-v0"}, "Nothing-v0 cannot be made"),
        ({"success": None}, "what counts as `success`"),
        ({"success": "reward"}, "what counts as `success`"),
        ({"picture": "observation"}, "not a uint8 picture"),
        ({"state": {"observation": ["a"]}}, "has 3 numbers"),
        ({"state": {"obsevation": ["a"]}}, "gives no `obsevation`.*observation"),
        ({"actions": ["a", "b"]}, "needs 1 different name"),
    ],
)
def test_a_bad_task_names_the_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=f"task.yaml: .*{cause}"):
        load_task(task_file(tmp_path, PENDULUM | change))


@pytest.mark.parametrize(
    ("heads", "columns", "cause"),
    [
        ({"a": 2}, "abc", r"\[a: 2 choices\].*\[action.0: number\]"),
        ({"a": "number"}, "ab", "lacks the model's state 'a'"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(tmp_path, heads, columns, cause):
    with pytest.raises(InputError, match=cause):
        rollout(
            load_task(task_file(tmp_path, PENDULUM)),
            PolicyAgent(policy(heads, columns)),
            episodes=1,
        )


def test_pusht_takes_heads_and_state_by_name_and_saves_both(tmp_path, craftzoo):
    pytest.importorskip("gym_pusht")
    model = policy({"target_y": "number", "target_x": "number"}, ["block_angle", "agent_y"])
    model.mixture_head.statistics.mean.copy_(torch.tensor([400.0, 100.0]))
    model.mixture_head.statistics.scale.fill_(1e-6)
    task = task_file(tmp_path, dict(load_task("pusht").gymnasium), steps=12)
    options = ["--episodes", 1, "--record", tmp_path / "kept", "--out", tmp_path / "out"]

    craftzoo("play", task, "--checkpoint", export(model, tmp_path / "model"), *options)

    episode = read(next((tmp_path / "kept").glob("*.mp4")))
    assert episode.frames.size == (96, 96)
    assert episode.state[-1, :2] == pytest.approx([100, 400], abs=2)
    assert 0 <= episode.state[0, 4] <= 2 * np.pi
