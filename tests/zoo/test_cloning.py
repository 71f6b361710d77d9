from pathlib import Path

import pytest
import torch
from lightning import Callback

import craftzoo
from craftzoo.checkpoints.transfer import start_from
from craftzoo.datamodules import WindowDataModule
from craftzoo.zoo.groot import GROOT
from tests.training import tiny


def batch(mask, heads=("action",)):
    mask = torch.tensor(mask, dtype=torch.bool)
    return {
        "frames": torch.randint(256, (*mask.shape, 6, 8, 3), dtype=torch.uint8),
        "actions": {head: torch.randint(17, mask.shape) for head in heads},
        "first": torch.zeros_like(mask),
        "mask": mask,
    }


class Recorder(Callback):
    def __init__(self):
        self.losses, self.rates = [], []

    def on_before_optimizer_step(self, trainer, pl_module, optimizer):
        self.rates.append(optimizer.param_groups[0]["lr"])

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        self.losses.append(float(outputs["loss"]))


def fit(policy, batches, **options):
    recorder = Recorder()
    loader = torch.utils.data.DataLoader(batches, batch_size=None)
    tiny.trainer(callbacks=[recorder], **{"max_epochs": 1} | options).fit(policy, loader)
    return recorder


@torch.no_grad()
def test_windows_with_memory_score_as_whole_recordings_do(corpus):
    policy = tiny.vpt()
    data = WindowDataModule(corpus, window=3, batch_size=2, val_fraction=0.4)
    losses, right = [], []
    for episode in map(data.shards.read, data.names("val")):
        frames = torch.stack([torch.tensor(f) for f in episode.frames.read(range(len(episode)))])
        actions = torch.tensor(episode.actions["action"])
        losses.append(policy.nll(frames[None], {"action": actions[None]})[0])
        right.append(policy(frames[None]).log_probs["action"][0].argmax(-1) == actions)

    (found,) = tiny.trainer().validate(policy, datamodule=data, verbose=False)

    assert found["val/frames"] == len(torch.cat(losses))
    assert found["val/loss"] == pytest.approx(torch.cat(losses).mean().item(), rel=1e-6)
    assert found["val/accuracy_action"] == pytest.approx(torch.cat(right).float().mean().item())


def test_validation_in_mid_epoch_leaves_the_training_memory_alone(corpus):
    def losses(**options):
        recorder, data = Recorder(), WindowDataModule(corpus, window=4, val_fraction=0.4)
        tiny.trainer(callbacks=[recorder], max_steps=4, **options).fit(tiny.vpt(), datamodule=data)
        return recorder.losses

    assert losses(val_check_interval=1) == losses(limit_val_batches=0)


def test_masked_steps_and_wholly_masked_batches_do_not_count():
    policy, batches = tiny.vpt(), [batch([[1, 0, 1], [1, 0, 0]]), batch([[0, 0, 0], [0, 0, 0]])]
    expected = policy.nll(batches[0]["frames"], batches[0]["actions"])[batches[0]["mask"]].mean()

    assert fit(policy, batches).losses == pytest.approx([expected.item(), 0])
    assert all(weight.isfinite().all() for weight in policy.parameters())


def test_still_frames_can_be_left_out_of_the_camera_term():
    policy = tiny.vpt(action_space="minecraft", skip_still_camera=True)
    steps = batch([[1, 1]], ("buttons", "camera"))
    steps["actions"]["camera"][0, 0] = 60
    whole = policy.nll(steps["frames"], steps["actions"]).sum()
    still = -policy(steps["frames"]).log_probs["camera"][0, 0, 60]

    assert fit(policy, [steps]).losses == pytest.approx([(whole - still).item() / 2])


def test_the_rate_warms_up_and_decays_by_optimiser_steps():
    policy = tiny.vpt(learning_rate=0.4, warmup_steps=2, decay_to=0.5)

    rates = fit(policy, [batch([[1]])] * 8, accumulate_grad_batches=2).rates

    assert rates == pytest.approx([0.2, 0.4, 0.4, 0.3])


def test_a_decay_with_no_end_is_refused():
    with pytest.raises(craftzoo.InputError, match="max_steps"):
        fit(tiny.vpt(decay_to=0.1), [batch([[1]])], max_epochs=-1)


def test_a_loaded_policy_learns_in_mixed_precision(fitted):
    policy = craftzoo.load(fitted / "last.ckpt")

    losses = fit(policy, [batch([[1, 1, 1]])] * 20, precision="bf16-mixed").losses

    assert policy.training
    assert losses[-1] < 0.7 * losses[0]


def test_settings_that_a_checkpoint_could_not_hold_are_refused():
    with pytest.raises(craftzoo.InputError, match="numbers, text, lists"):
        tiny.vpt(encoder={"kind": "patch", "size": Path()})


def test_pretrained_weights_are_fetched_only_by_a_fit_that_has_no_others(monkeypatch):
    import timm

    create, fetched = timm.create_model, []

    def offline(name, pretrained, **options):
        model = create(name, pretrained=False, **options)
        if pretrained:
            fetched.append(torch.nn.init.constant_(next(model.parameters()), 0.5))
        return model

    monkeypatch.setattr(timm, "create_model", offline)
    encoder = {"kind": "timm", "name": "test_resnet", "size": [32, 32], "pretrained": True}
    new, started = (tiny.vpt(encoder=encoder, learning_rate=0.0) for _ in range(2))
    start_from(started, new)

    fit(started, [batch([[1, 1]])])
    assert not fetched
    fit(new, [batch([[1, 1]])])
    assert (next(new.encoder.parameters()) == 0.5).all()


def test_another_family_gives_its_encoder_and_another_game_all_but_its_heads():
    source = tiny.vpt(action_space="minecraft")
    for weight in source.parameters():
        torch.nn.init.normal_(weight)
    groot, crafter = GROOT(**tiny.SETTINGS["GROOT"]), tiny.vpt()

    start_from(groot, source)
    start_from(crafter, source)

    assert torch.equal(groot.encoder.pixels.weight, source.encoder.pixels.weight)
    assert not torch.equal(groot.transformer.norm.weight, source.transformer.norm.weight)
    assert torch.equal(crafter.transformer.norm.weight, source.transformer.norm.weight)
    with pytest.raises(craftzoo.InputError, match=r"blocks\.1.* is absent there"):
        start_from(tiny.vpt(blocks=2), crafter)
