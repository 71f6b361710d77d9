import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.actions import MINECRAFT
from craftzoo.actions.minecraft import carry_rounding
from craftzoo.agents.instructed import InstructedAgent
from craftzoo.agents.rollout import rollout
from craftzoo.cli.main import main
from craftzoo.datamodules import InstructionDataModule, Shards
from craftzoo.pipelines.record import record
from craftzoo.worlds.crafting.instructions import encode, parse
from craftzoo.worlds.tasks import Task
from craftzoo.zoo.crafting import Pointer
from craftzoo.zoo.crafting.history import earlier, summarise
from craftzoo.zoo.crafting.perception import Glimpse
from tests.paths import STORED
from tests.training.tiny import command

TORCH = "coal to 36, stick to 39"


@pytest.fixture(scope="module")
def demonstrations(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crafting")
    record("crafting", folder, episodes=3, split="recipes", workers=1)
    return folder


def pointer():
    torch.manual_seed(0)
    return Pointer(channels=(4, 6), width=8).eval()


def torch_task(steps):
    start = {"instruction": TORCH}
    return Task(name="torch", world="crafting", event="success", steps=steps, start=start)


@pytest.mark.parametrize(("window", "stride"), [(8, 1), (4, 3)])
def test_an_epoch_serves_each_step_once_with_its_own_past(demonstrations, window, stride):
    data = InstructionDataModule(demonstrations, window=window, stride=stride, annotations=True)
    shards = Shards(demonstrations)
    episodes = [shards.read(name) for name in shards.names]
    done = [
        MINECRAFT.encode(MINECRAFT.decode(e.actions) | {"camera": carry_rounding(e.camera)})
        for e in episodes
    ]
    pasts = [earlier({h: torch.tensor(a)[None] for h, a in heads.items()}) for heads in done]
    frames = [episode.frames[:] for episode in episodes]
    served = []

    for batch in data.predict_dataloader():
        for row, column in batch["mask"].nonzero().tolist():
            number, step = (int(batch[name][row, column]) for name in ("recording", "step"))
            episode = episodes[number]
            served.append((number, step))
            assert (batch["frames"][row, column].numpy() == frames[number][step]).all()
            assert batch["actions"]["camera"][row, column] == done[number]["camera"][step]
            assert batch["annotations"]["held"][row, column] == episode.annotations["held"][step]
            ids = encode(parse(episode.instructions[0][2]))
            assert batch["instruction"][row].tolist() == ids.tolist()
            for head, past in pasts[number].items():
                assert batch["previous"][head][row, column].equal(past[0, step])

    assert sorted(served) == [(n, s) for n, e in enumerate(episodes) for s in range(len(e))]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.01, 0.5), min_size=1, max_size=60))
def test_rounded_turns_add_up_to_a_slow_glide_and_leave_a_rest_still(turns):
    degrees = np.array([[turn, -turn] for turn in turns] + [[0, 0]])

    rounded = carry_rounding(degrees)

    assert np.abs((rounded - degrees).cumsum(axis=0)).max() < 0.35  # about half the smallest bin
    assert rounded[-1].tolist() == [0, 0]
    codes = MINECRAFT.encode({"camera": rounded})
    np.testing.assert_allclose(MINECRAFT.decode(codes)["camera"], rounded, atol=1e-9)


def test_recordings_without_instructions_are_refused():
    with pytest.raises(craftzoo.InputError, match="no recording has an instruction"):
        InstructionDataModule(STORED / "shards_v1").train_dataloader()


def test_the_history_counts_from_the_last_click():
    steps = [
        {"camera": (0.0, 10.0)},
        {"camera": (0.0, 0.0), "use": 1},
        {"camera": (-10.0, 0.0)},
        {"camera": (-10.0, 10.0)},
        {"camera": (0.0, 0.0)},
    ]
    codes = [MINECRAFT.encode(step) for step in steps]
    actions = {head: torch.tensor([[int(code[head]) for code in codes]]) for head in codes[0]}

    clicks, motion, travelled = (part[0] for part in summarise(earlier(actions)))

    assert clicks[:, :9].argmax(dim=1).tolist() == [8, 8, 0, 1, 2]
    assert clicks[:, 9:].tolist() == [[0, 0], [0, 0], [0, 1], [0, 1], [0, 1]]
    assert motion[4].tolist() == [1, -1]
    assert travelled.tolist() == [[0, 0], [1, 0], [0, 0], [0, -1], [1, -2]]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 9), st.integers(0, 15))
def test_a_glimpse_sees_just_the_pixels_around_its_point(top, left):
    glimpse, images = Glimpse((6, 4), width=1, outputs=1), torch.randn(2, 3, 16, 20)
    glimpse.network = torch.nn.Identity()
    point = torch.tensor([(left + 2) / 10 - 1, (top + 3) / 8 - 1])

    seen = glimpse(images, point.expand(2, 1, 2))

    expected = images[:, :, top : top + 6, left : left + 4].flatten(1)
    torch.testing.assert_close(seen[:, 0], expected, atol=1e-4, rtol=0)


def test_an_item_that_the_pointer_does_not_know_is_named():
    policy, idle = pointer(), {"buttons": [[0]], "camera": [[60]]}
    frames = np.zeros((1, 1, 128, 128, 3), np.uint8)

    with pytest.raises(craftzoo.InputError, match="emerald is not among them"):
        policy.nll(frames, idle, goal=policy.encode_goal(text=["emerald to 36"]))


def test_a_longer_instruction_beside_it_changes_nothing_for_a_row():
    policy = pointer()
    frames = torch.randint(0, 256, (2, 3, 128, 128, 3), dtype=torch.uint8)
    actions = {"buttons": torch.ones(2, 3).long(), "camera": torch.full((2, 3), 5)}
    goal = policy.encode_goal(text=[TORCH, "apple 36, egg 37, glass 38, clay 44, result 9"])

    together = policy.nll(frames, actions, goal=goal)
    alone = policy.nll(frames[:1], {h: a[:1] for h, a in actions.items()}, goal=goal[:1])
    swapped = policy.nll(frames, actions, goal=goal.flip(0))

    torch.testing.assert_close(together[:1], alone)
    assert not torch.allclose(together, swapped)


def test_the_agent_gives_the_policy_the_actions_that_were_done():
    policy, given_to_it, done = pointer(), [], []
    policy.register_forward_pre_hook(lambda _, inputs: given_to_it.append(inputs[4]))

    class Watched(InstructedAgent):
        def act(self, rows, frames):
            actions = super().act(rows, frames)
            done.append(MINECRAFT.encode(actions[0]))
            return actions

    rollout(torch_task(12), Watched(policy), episodes=1)

    actions = {head: torch.tensor([[int(step[head]) for step in done]]) for head in done[0]}
    assert len(actions["buttons"].unique()) > 1
    for head, past in earlier(actions).items():
        assert torch.cat([previous[head] for previous in given_to_it], dim=1).equal(past)


@pytest.mark.parametrize("config", ["crafting/pointer", "crafting/pointer_actions"])
def test_a_fit_trains_every_weight_and_its_checkpoint_plays(config, demonstrations, tmp_path):
    small = ["--data.batch_size=4", "--trainer.max_steps=3", "--trainer.accelerator=cpu"]
    assert command("fit", config, tmp_path / "fit", "--data.root", demonstrations, *small) == 0
    task = tmp_path / "torch.yaml"
    task.write_text(
        f"{{world: crafting, event: success, steps: 4, start: {{instruction: '{TORCH}'}}}}"
    )
    play = ["play", str(task), "--checkpoint", str(tmp_path / "fit/last.ckpt"), "--episodes=2"]

    assert main([*play, "--videos=0", "--out", str(tmp_path / "play")]) == 0

    assert json.loads((tmp_path / "play/metrics.json").read_text())["success_rate"] == 0
    saved = torch.load(tmp_path / "fit/last.ckpt", weights_only=True)
    moments = saved["optimizer_states"][0]["state"].values()
    assert len(moments) == len(list(Pointer().parameters()))  # One without would stop DDP.


def test_labels_need_annotations(demonstrations, tmp_path, capsys):
    line = ["--data.root", demonstrations, "--data.annotations=false", "--trainer.max_steps=1"]

    assert command("fit", "crafting/pointer", tmp_path, *line) == 2

    assert "the batches have no annotations" in capsys.readouterr().err


def test_the_pointer_needs_its_past_actions():
    policy = pointer()

    with pytest.raises(craftzoo.InputError, match="InstructedAgent"):
        policy(np.zeros((1, 1, 128, 128, 3), np.uint8), goal=policy.encode_goal(text=[TORCH]))
