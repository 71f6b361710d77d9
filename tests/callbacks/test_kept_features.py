import pytest
import torch
from lightning import Callback
from torch import nn

import craftzoo
from craftzoo.callbacks.kept_features import KeptFeatures
from craftzoo.datamodules import GoalDataModule, SegmentDataModule, WindowDataModule
from craftzoo.pipelines.embed import embed
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.idm import IDM
from craftzoo.zoo.layers.gradient_checkpointing import set_recomputing
from craftzoo.zoo.steve1 import STEVE1
from craftzoo.zoo.vpt import VPT
from tests.datamodules.corpus import write_corpus
from tests.training import tiny
from tests.zoo.mineclip.tiny import mineclip

IMPALA = {"kind": "impala", "size": [6, 8], "channels": [4, 4], "features": 8}
SHARED = tiny.SHARED | {"encoder": IMPALA, "window": 4, "learning_rate": 0.01}
ATTENTION = {"kind": "attention", "heads": 2}
FAMILIES = {
    VPT: {},
    IDM: {"temporal_channels": 4, "fps": None},
    STEVE1: {"goal_width": mineclip().width},
    GROOT: {"token_width": 8, "goal_width": 8, "clip_length": 4}
    | dict.fromkeys(("posterior", "prior", "fuser"), ATTENTION),
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def goals(corpus, tmp_path_factory):
    out, model = tmp_path_factory.mktemp("goals"), mineclip()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("craftzoo.pipelines.embed.load", lambda *_, **__: model)
        embed(corpus, out, checkpoint="", device="cpu")
    return out


class Watch(Callback):
    """Notes each step's loss, and counts the frames that the encoder takes."""

    def on_train_start(self, trainer, model):
        self.losses, self.encoded = [], 0
        model.encoder.stacks.register_forward_pre_hook(self._count)

    def _count(self, module, inputs):
        self.encoded += len(inputs[0])

    def on_train_batch_end(self, trainer, model, outputs, *_):
        self.losses.append(float(outputs["loss"]))


@pytest.fixture
def fit(corpus, goals):
    def run(family, *callbacks, seed=0, steps=3, **changes):
        torch.manual_seed(seed)
        model, watch = family(**SHARED | FAMILIES[family] | changes), Watch()
        options = {"batch_size": 5, "val_fraction": 0}
        if family is GROOT:
            data = SegmentDataModule(corpus, max_length=12, **options)
        elif family is STEVE1:
            data = GoalDataModule(corpus, goals, window=8, **options)
        else:
            data = WindowDataModule(corpus, window=8, **options)
        tiny.trainer(max_steps=steps, callbacks=[*callbacks, watch]).fit(model, data)
        return watch

    return run


@pytest.mark.parametrize("family", FAMILIES)
def test_gradient_checkpointing_does_the_work_twice_and_learns_the_same(fit, family):
    plain, lean = (fit(family, gradient_checkpointing=on) for on in (False, True))

    assert lean.losses == pytest.approx(plain.losses, abs=1e-3)
    assert lean.encoded == 2 * plain.encoded


def test_gradient_checkpointing_keeps_far_less_for_the_backward_pass():
    model, kept = VPT(**SHARED | {"blocks": 4}), []
    for on in (False, True):
        set_recomputing(model, on)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x, s=sizes: s.append(x.numel()), id):
            model(torch.zeros(2, 40, 6, 8, 3, dtype=torch.uint8))
        kept.append(sum(sizes))

    assert kept[1] < kept[0] / 4


def test_a_part_with_batch_statistics_is_not_recomputed():
    model = VPT(**SHARED)
    model.encoder.stacks.append(nn.BatchNorm2d(4))

    set_recomputing(model, True)

    assert (model.encoder.recomputes, model.transformer.recomputes) == (False, True)


def test_a_fit_resumes_with_gradient_checkpointing_switched_on(corpus, tmp_path):
    config = tiny.write_config(tmp_path / "vpt.yaml", corpus)
    assert tiny.command("fit", config, tmp_path) == 0

    flags = "--trainer.max_steps=5", "--model.gradient_checkpointing=true"
    assert tiny.command("fit", config, tmp_path, *flags) == 0
    assert torch.load(tmp_path / "last.ckpt")["global_step"] == 5


class ForgetsClipSteps(Callback):
    def on_train_batch_start(self, trainer, model, batch, index):
        del batch["clip_step"]


def test_groot_encodes_a_frame_of_both_its_clip_and_its_steps_once(fit):
    once = fit(GROOT, freeze_encoder=True)
    twice = fit(GROOT, ForgetsClipSteps(), freeze_encoder=True)

    assert once.losses == pytest.approx(twice.losses, abs=1e-4)
    assert once.encoded < 0.9 * twice.encoded


@pytest.mark.parametrize("family", [GROOT, STEVE1])
def test_kept_features_give_the_same_losses_and_are_computed_once(fit, family, tmp_path):
    plain = fit(family, freeze_encoder=True)

    first, second = (fit(family, KeptFeatures(tmp_path), freeze_encoder=True) for _ in range(2))

    assert first.losses == second.losses == pytest.approx(plain.losses, abs=1e-3)
    assert (first.encoded > 0, second.encoded) == (True, 0)


def test_damaged_features_and_those_of_other_weights_are_not_used(fit, tmp_path):
    def run(seed):
        return fit(STEVE1, KeptFeatures(tmp_path), seed=seed, freeze_encoder=True)

    first = run(0)
    for path in tmp_path.iterdir():
        data = path.read_bytes()
        path.write_bytes(data[:-60] + b"\x7f" * 10 + data[-50:-3])

    mended = run(0)
    assert 0 < mended.encoded < first.encoded
    assert mended.losses == pytest.approx(first.losses, abs=1e-4)
    assert run(1).encoded == first.encoded


def test_keeping_features_needs_a_frozen_encoder_and_a_folder(fit, tmp_path):
    with pytest.raises(craftzoo.InputError, match="freeze_encoder=True"):
        fit(GROOT, KeptFeatures(tmp_path))
    with pytest.raises(craftzoo.InputError, match="cannot keep features here"):
        fit(GROOT, KeptFeatures(__file__), freeze_encoder=True)
