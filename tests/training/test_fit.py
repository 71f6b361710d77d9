import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from lightning import Callback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import craftzoo
from craftzoo.cli.main import main
from tests import conformance, synthetic
from tests.datamodules.corpus import LENGTHS, write_corpus, write_segments
from tests.training import tiny
from tests.training.tiny import command, json_lines


def weights(out):
    return craftzoo.load(out / "last.ckpt").state_dict()


def witnessed(path, crash_at=-1):
    witness = {"path": str(path), "crash_at": crash_at}
    callback = {"class_path": "tests.training.tiny.Witness", "init_args": witness}
    return [f"--trainer.callbacks+={json.dumps(callback)}", "--checkpoint_seconds=0"]


def test_a_fit_leaves_its_curves_for_tensorboard_and_as_text(fitted):
    events = EventAccumulator(str(fitted / "tensorboard")).Reload()
    rows = [row for row in json_lines(fitted / "curves.jsonl") if "train/loss" in row]

    for name in ("train/loss_action", "train/accuracy_action", "train/frames_per_second"):
        assert [event.step for event in events.Scalars(name)] == [2, 4]
        values = [event.value for event in events.Scalars(name)]
        assert values == pytest.approx([row[name] for row in rows])


@pytest.mark.parametrize(("family", "crashes"), [("VPT", [2, 9, 10]), ("GROOT", [5])])
def test_a_crashed_fit_neither_repeats_nor_skips_a_batch(family, crashes, corpus, tmp_path):
    config = tiny.write_config(tmp_path / "config.yaml", corpus, family)
    whole, broken = tmp_path / "whole.jsonl", tmp_path / "broken.jsonl"
    assert command("fit", config, tmp_path / "a", "--trainer.max_steps=22", *witnessed(whole)) == 0

    again = ["fit", config, tmp_path / "b", "--trainer.max_steps=22"]
    for crash_at in crashes:
        with pytest.raises(tiny.Crash):
            command(*again, *witnessed(broken, crash_at))
    assert command(*again, *witnessed(broken)) == 0

    assert len(json_lines(whole)) == 22
    assert json_lines(broken) == json_lines(whole)
    steps = [[row["step"] for row in json_lines(tmp_path / run / "curves.jsonl")] for run in "ab"]
    assert steps[0] == steps[1]


def test_a_finished_fit_stays_as_it_is_unless_it_is_given_more_steps(config, tmp_path):
    seen, out = tmp_path / "seen.jsonl", tmp_path / "out"
    assert command("fit", config, out, *witnessed(seen)) == 0
    before = {name: (out / name).read_bytes() for name in ("last.ckpt", "curves.jsonl")}

    assert command("fit", config, out, *witnessed(seen)) == 0
    assert {name: (out / name).read_bytes() for name in before} == before

    whole = tmp_path / "whole.jsonl"
    assert command("fit", config, out, "--trainer.max_steps=12", *witnessed(seen)) == 0
    assert command("fit", config, tmp_path, "--trainer.max_steps=12", *witnessed(whole)) == 0
    assert json_lines(seen) == json_lines(whole)


class Terminate(Callback):
    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        signal.raise_signal(signal.SIGTERM)


def test_a_terminated_fit_saves_its_step_and_does_not_claim_success(config, tmp_path):
    status = command("fit", config, tmp_path, f"--trainer.callbacks+={__name__}.Terminate")

    assert status == 143
    assert torch.load(tmp_path / "last.ckpt")["global_step"] == 1


def test_a_signal_just_after_a_batch_saves_that_batch(config, tmp_path, monkeypatch):
    whole, broken = tmp_path / "whole.jsonl", tmp_path / "broken.jsonl"
    assert command("fit", config, tmp_path / "a", *witnessed(whole)) == 0
    again = ["fit", config, tmp_path / "b", *witnessed(broken), "--checkpoint_seconds=99"]

    with monkeypatch.context() as patch:
        logging = "craftzoo.callbacks.curves.CurvesLogger.log_metrics"
        patch.setattr(logging, lambda *_, **__: signal.raise_signal(signal.SIGTERM))
        assert command(*again) == 143
    assert command(*again) == 0

    assert json_lines(broken) == json_lines(whole)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--model.width=12", "width is 8 there and 12 here"),
        ("--optimizer=SGD", "optimizer is the model's own there and torch.optim.SGD here"),
        ("--data.window=5", "another --data.window"),
        ("--data.root={other}", "another --data.root"),
    ],
)
def test_resuming_with_other_settings_is_refused(flag, message, config, fitted, tmp_path, capsys):
    out = shutil.copytree(fitted, tmp_path / "out")
    other = write_corpus(tmp_path / "other", (9, 8))

    assert command("fit", config, out, flag.format(other=other)) == 2

    assert message in capsys.readouterr().err
    assert (out / "config.yaml").read_text() == (fitted / "config.yaml").read_text()


def test_loading_gives_the_averaged_weights(config, fitted, tmp_path):
    average = ["--trainer.callbacks+=EMAWeightAveraging", "--trainer.callbacks.decay=1.0"]

    assert command("fit", config, tmp_path / "averaged", *average) == 0
    assert command("fit", config, tmp_path / "one", "--trainer.max_steps=1") == 0

    # With a decay of 1 the average never leaves the weights of the first step.
    torch.testing.assert_close(weights(tmp_path / "averaged"), weights(tmp_path / "one"))
    assert not torch.equal(*(weights(p)["heads.action.bias"] for p in (fitted, tmp_path / "one")))


def test_a_fit_from_published_weights_resumes_after_they_are_gone(tmp_path):
    published = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path / "published")
    original = craftzoo.load(published).state_dict()
    video = synthetic.write_recording(tmp_path / "play.mp4", 30)
    assert main(["pack", str(video), "--out", str(tmp_path / "data"), "--workers", "1"]) == 0
    line = [
        *("fit", "--data=craftzoo.datamodules.WindowDataModule", f"--data.root={tmp_path}/data"),
        *("--data.window=4", "--data.batch_size=1", "--model.learning_rate=0"),
        *(f"--init_from={published}", f"--trainer.default_root_dir={tmp_path}"),
    ]

    assert main([*line, "--trainer.max_steps=1"]) == 0
    shutil.rmtree(published.parent)
    assert main([*line, "--trainer.max_steps=2"]) == 0

    assert torch.load(tmp_path / "last.ckpt")["global_step"] == 2
    torch.testing.assert_close(weights(tmp_path), original)


def test_a_continued_fit_is_scored_on_its_own_checkpoint(fitted, config, tmp_path):
    more = ["--trainer.max_steps=6", "--ckpt_path", fitted / "last.ckpt"]
    assert command("fit", config, tmp_path, *more) == 0

    assert main(["test", "--config", str(tmp_path / "config.yaml")]) == 0

    scored = json.loads((tmp_path / "metrics.json").read_text())["checkpoint"]
    assert scored == str(tmp_path / "last.ckpt")


def test_a_fit_that_diverges_stops_and_keeps_its_last_finite_weights(config, tmp_path, capsys):
    wild = ["--model.learning_rate=1e30", "--trainer.max_steps=9", "--checkpoint_seconds=0"]

    assert command("fit", config, tmp_path, *wild) == 2

    assert "diverged" in capsys.readouterr().err
    assert all(weight.isfinite().all() for weight in weights(tmp_path).values())


def test_predictions_cover_every_step_and_agree_with_the_metrics(fitted, tmp_path, capsys):
    line = [fitted / "config.yaml", tmp_path, "--ckpt_path", fitted / "last.ckpt"]

    assert command("predict", *line) == 0
    assert command("validate", *line) == 0

    with (tmp_path / "predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert sorted((row["recording"], int(row["step"])) for row in rows) == [
        (f"play-{number:03d}.npz", step) for number, n in enumerate(LENGTHS) for step in range(n)
    ]
    assert {row["checkpoint"] for row in rows} == {str(fitted / "last.ckpt")}
    assert {row["split"] for row in rows} == {"train", "val"}
    rows = [row for row in rows if row["split"] == "val"]
    loss = sum(float(row["loss_action"]) for row in rows) / len(rows)
    assert json.loads((tmp_path / "metrics.json").read_text())["val/loss"] == pytest.approx(loss)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "program"),
    [
        ("VPT", [sys.executable, "-m", "craftzoo"]),
        ("GROOT", [Path(sys.executable).with_name("craftzoo")]),
    ],
)
def test_two_processes_score_as_one_does(family, program, corpus, tmp_path):
    config = tiny.write_config(tmp_path / "config.yaml", corpus, family)
    write_segments(tmp_path / "segments.jsonl")
    flags = [f"--data.table={tmp_path}"] if family == "GROOT" else []
    assert command("fit", config, tmp_path, *flags) == 0
    assert command("test", config, tmp_path, *flags) == 0
    alone = json.loads((tmp_path / "metrics.json").read_text())
    (tmp_path / "metrics.json").unlink()

    line = tiny.arguments("test", config, tmp_path, *flags, "--trainer.devices=2")
    subprocess.run([*program, *line], check=True, timeout=300)

    together = json.loads((tmp_path / "metrics.json").read_text())
    assert together.pop("checkpoint") == alone.pop("checkpoint")
    assert together == pytest.approx(alone, rel=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit", "Give a --config"),
        ("fit --config vpt/tiny", "one of: crafting/"),
        ("fit --config vpt/crafter", "error: Give --data.root."),
        ("fit --config {config} --model.width abc", "VPT: width: Expected"),
        ("fit --config {config} --trainer.callbacks+ Timer", "--trainer.max_time"),
        ("fit --config vpt/small --data.root {corpus}", "action space crafter"),
        ("fit --config {config} --data.root nowhere", "nowhere"),
        ("fit --config {config} --data.root nowhere --trainer.devices 2", "nowhere"),
        ("fit --config {config} --model.depth 3", "depth"),
        ("fit --config {config} --model.heads 3", "heads (3) that divide"),
        ("fit --config {config} --trainer.accelerator abacus", "abacus"),
        ("fit --config {config} --trainer.val_check_interval 900", "val_check_interval"),
        ("fit --config {config} --model.width 4 --init_from {last}", "the same sizes"),
        ("fit --config {config} --model_class mine.Reflex", "give it as --model"),
        ("fit --config groot/crafter --data WindowDataModule --data.root {corpus}", "SegmentData"),
        ("fit --config {config} --prior {last}", "VPT takes no prior"),
        ("fit --config {config} --optimizer SGD --optimizer.lr -1", "Invalid learning rate"),
        ("test --config {config} --ckpt_path best", "no best.ckpt"),
        ("fit --config {config} --ckpt_path gone.ckpt", "no such .ckpt"),
        ("fit --config groot/crafter --data.root {corpus} --data.clip_length 9", "clip_length"),
        ("test --config {config} --ckpt_path {last} --model.window 2", "window is 5 there"),
        ("test --config groot/crafter --data.root {corpus} --ckpt_path {last}", "is a VPT"),
    ],
)
def test_bad_input_gives_one_message(
    words, message, corpus, config, fitted, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    paths = {"corpus": corpus, "config": config, "last": fitted / "last.ckpt"}

    assert main([word.format(**paths) for word in words.split()]) == 2

    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith("error: ")
    assert message in last_line
    assert not list(tmp_path.rglob("*.ckpt"))


def test_a_config_that_replaces_callbacks_says_so(config, tmp_path, capsys):
    extra = tmp_path / "extra.yaml"
    extra.write_text("trainer: {callbacks: [{class_path: EMAWeightAveraging}]}")

    assert command("fit", config, tmp_path, "--config", extra, "--config", extra) == 0

    assert "callbacks+" in capsys.readouterr().err
    assert (tmp_path / "last.ckpt").exists()


def test_a_fit_does_not_resume_after_its_initial_folder_has_changed(
    config, fitted, tmp_path, capsys
):
    for name in ("one", "other"):
        assert main(["export", str(fitted / "last.ckpt"), "--out", str(tmp_path / name)]) == 0
    assert command("fit", config, tmp_path / "fit", "--init_from", tmp_path / "one") == 0

    assert command("fit", config, tmp_path / "fit", "--init_from", tmp_path / "other") == 2

    assert "another --init_from" in capsys.readouterr().err
