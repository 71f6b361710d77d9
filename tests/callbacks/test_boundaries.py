import json
import subprocess
import sys

import pytest
import torch
from lightning import Trainer

import craftzoo
from craftzoo.callbacks.boundaries import SkillBoundaries
from craftzoo.datamodules import SegmentDataModule, WindowDataModule
from craftzoo.pipelines.pack import pack
from craftzoo.segmentation.table import read_table
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.vpt import VPT
from tests import conformance
from tests.synthetic import write_recording

SIZES = {
    "encoder": {"kind": "patch", "size": [16, 16], "patch": 8},
    "width": 16,
    "heads": 2,
    "blocks": 1,
    "window": 4,
}


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for seed, length in enumerate([150, 40, 90]):
        write_recording(folder / f"files/{seed}.mp4", length, seed, {30: "mine_block:dirt"})
    pack(folder / "files", folder / "shards", size="native", workers=1)
    return str(folder / "shards")


def trainer(folder, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    return Trainer(default_root_dir=folder, **{"accelerator": "cpu"} | quiet | options)


def windows(shards):
    return WindowDataModule(shards, window=16, batch_size=4, val_fraction=0)


@pytest.mark.parametrize("method", ["sbd", "sbd-plus"])
def test_the_next_stage_trains_on_what_segment_finds_with_the_final_weights(
    shards, method, tmp_path
):
    torch.manual_seed(0)
    predictor, skills = VPT(**SIZES), SegmentDataModule(shards, val_fraction=0)
    callback = SkillBoundaries(method=method, mean_length=10, next_data=skills, report=False)

    trainer(tmp_path, max_steps=3, callbacks=[callback]).fit(predictor, windows(shards))

    expected = craftzoo.segment(shards, checkpoint=predictor, method=method, mean_length=10)
    assert read_table(tmp_path / "segments") == expected.segments == callback.result.segments
    assert expected.summary["mean_length"] == pytest.approx(10, rel=0.1)
    trainer(tmp_path, max_steps=1).fit(GROOT(**SIZES), skills)
    starts = [int(step) for batch in skills.train_dataloader() for step in batch["step"][:, 0]]
    firsts = [segment.first for segments in expected.segments.values() for segment in segments]
    assert sorted(step for step in starts if step >= 0) == sorted(firsts)


def test_a_trained_predictor_gets_its_gap_from_its_losses(monkeypatch, shards, tmp_path):
    predictor = craftzoo.load(conformance.publish(conformance.manifest("vpt_tiny"), tmp_path))
    callback = SkillBoundaries(report=False)
    size = tuple(predictor.hparams[name] for name in ("width", "blocks", "window"))
    monkeypatch.setattr("craftzoo.inference.predictor._OPENAI_SIZES", [size])
    assert craftzoo.segment(shards, checkpoint=predictor).summary["method"]["gap"] == 18

    fit = trainer(tmp_path, max_steps=1, callbacks=[callback])
    fit.fit(predictor, windows(shards))
    fit.save_checkpoint(tmp_path / "last.ckpt")

    summary = callback.result.summary
    saved = craftzoo.segment(shards, checkpoint=tmp_path / "last.ckpt").summary
    assert summary["method"]["gap"] == saved["method"]["gap"] < 18
    assert summary["checkpoint"]["weights"] == saved["checkpoint"]["weights"]
    assert summary["reasons"]["surprise"] > 0


def test_every_n_epochs_segments_during_training_and_keeps_one_set_of_features(shards, tmp_path):
    class Watched(SkillBoundaries):
        def on_train_epoch_start(self, trainer, pl_module):
            seen.append((self.result is not None, pl_module.training))

    seen = []
    callback = Watched(gap=0.5, every_n_epochs=2, report=False)
    notes = tmp_path / "segments/features/notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")

    trainer(tmp_path, max_epochs=4, callbacks=[callback]).fit(VPT(**SIZES), windows(shards))

    assert seen == [(False, True), (False, True), (True, True), (True, True)]
    assert len(list(tmp_path.glob("segments/features/*.f32"))) == 3
    assert notes.read_text() == "mine"


def test_mistakes_are_refused_before_training(shards, tmp_path):
    with pytest.raises(craftzoo.InputError, match="not both"):
        SkillBoundaries(gap=1, mean_length=9)
    for options in ({"inputs": ["nowhere.mp4"]}, {"precision": "bf16-mixed"}):
        unfit = trainer(tmp_path, max_steps=1, callbacks=[SkillBoundaries(**options)])
        with pytest.raises(craftzoo.InputError, match=r"No such file|not available"):
            unfit.fit(VPT(**SIZES), windows(shards))
        assert unfit.global_step == 0
    fit = trainer(tmp_path, max_steps=1, callbacks=[SkillBoundaries()]).fit
    with pytest.raises(craftzoo.InputError, match="takes no goal"):
        fit(GROOT(**SIZES), SegmentDataModule(shards, val_fraction=0))


@pytest.mark.slow
def test_two_ranks_find_the_boundaries_of_one_process(shards, tmp_path):
    boundaries = {
        "class_path": "craftzoo.callbacks.boundaries.SkillBoundaries",
        "init_args": {"mean_length": 10, "report": False},
    }
    config = {
        "model": {"class_path": "craftzoo.zoo.vpt.VPT", "init_args": SIZES},
        "data": {
            "class_path": "craftzoo.datamodules.WindowDataModule",
            "init_args": {"root": shards, "window": 16, "batch_size": 2, "val_fraction": 0},
        },
        "trainer": {"accelerator": "cpu", "devices": 2, "max_steps": 3, "callbacks": [boundaries]},
    }
    (tmp_path / "fit.yaml").write_text(json.dumps(config))
    command = f"-m craftzoo fit --config {tmp_path}/fit.yaml --trainer.default_root_dir {tmp_path}"

    done = subprocess.run([sys.executable, *command.split()], capture_output=True, timeout=300)

    assert done.returncode == 0, done.stderr.decode()
    alone = craftzoo.segment(shards, checkpoint=tmp_path / "last.ckpt", mean_length=10)
    found = read_table(tmp_path / "segments/boundaries.jsonl")
    assert {file: [[s.first, s.last] for s in found[file]] for file in found} == alone.boundaries


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
def test_both_stages_train_on_a_gpu_in_mixed_precision(shards, tmp_path, precision):
    sizes = SIZES | {"encoder": {"kind": "impala", "size": [16, 16], "channels": [8, 8]}}
    predictor, skills = VPT(**sizes), SegmentDataModule(shards, val_fraction=0.4)
    callback = SkillBoundaries(mean_length=10, next_data=skills, every_n_epochs=1, report=False)
    options = {"accelerator": "cuda", "devices": 1, "precision": precision, "max_epochs": 2}

    trainer(tmp_path, callbacks=[callback], **options).fit(predictor, windows(shards))
    second = trainer(tmp_path, **options)
    second.fit(GROOT(**SIZES), skills)

    on_cpu = craftzoo.segment(shards, checkpoint=predictor, device="cpu", mean_length=10)
    assert callback.result.boundaries == on_cpu.boundaries
    assert second.callback_metrics["val/loss"].isfinite()
