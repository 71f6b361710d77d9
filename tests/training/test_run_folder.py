"""What the training commands read from, and leave in, the folder of a fit."""

import csv
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from craftzoo.cli.main import main
from craftzoo.corpus.packing import write_shards
from tests.datamodules.corpus import episode, source
from tests.training import tiny
from tests.training.test_splits import PLAYS, pack
from tests.training.tiny import command, json_lines


def with_config(name, config, *flags):
    return main([name, "--config", str(config), *map(str, flags)])


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def predictions(folder):
    with (folder / "predictions.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("edited", [False, True])
def test_the_users_own_config_stays_in_place(edited, config, fitted, tmp_path):
    out, original = tmp_path / "out", fitted / "config.yaml" if edited else config
    shutil.copytree(fitted, out) if edited else out.mkdir()
    (out / "config.yaml").write_text(text := "# Mine.\n" + original.read_text())

    for _ in range(2):
        assert command("fit", out / "config.yaml", out, "--trainer.max_steps=5") == 0

    assert (out / "config.yaml").read_text() == text
    assert "max_steps: 5" in (out / "config.resolved.yaml").read_text()
    assert not list(out.glob("kept-*"))
    assert with_config("validate", out / "config.resolved.yaml") == 0


def test_foreign_files_with_the_names_of_outputs_are_kept(config, fitted, tmp_path):
    names = ["config.yaml", "curves.jsonl", "metrics.json", "predictions.csv", "last-replaced.ckpt"]
    for name in names:
        (tmp_path / name).write_text("mine")

    assert command("fit", config, tmp_path, "--trainer.max_steps=2") == 0
    assert command("fit", config, tmp_path, "--ckpt_path", fitted / "last.ckpt") == 0
    for name in ("validate", "predict"):
        assert command(name, config, tmp_path) == 0

    assert {path.name: path.read_text() for path in tmp_path.glob("kept-*/*")} == dict.fromkeys(
        names, "mine"
    )


def test_a_checkpoint_with_no_receipt_resumes_and_is_kept(config, fitted, tmp_path):
    shutil.copy(fitted / "last.ckpt", tmp_path)

    assert command("fit", config, tmp_path, "--trainer.max_steps=6") == 0

    assert json_lines(tmp_path / "curves.jsonl")[0]["step"] > 4
    assert (tmp_path / "kept-1/last.ckpt").read_bytes() == (fitted / "last.ckpt").read_bytes()


def test_a_renamed_run_means_the_checkpoint_beside_its_config(config, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    assert command("fit", config, old) == command("validate", config, old) == 0
    loss = metrics(old)["val/loss"]
    old.rename(new)
    assert command("fit", config, old, "--seed_everything=1") == 0
    other = (old / "last.ckpt").read_bytes()

    for name in ("validate", "predict"):
        assert with_config(name, new / "config.yaml") == 0
    assert command("validate", new / "config.yaml", tmp_path / "scores") == 0
    assert with_config("fit", new / "config.yaml", "--trainer.max_steps=5") == 0

    assert metrics(new)["val/loss"] == metrics(tmp_path / "scores")["val/loss"] == loss
    assert predictions(new)[0]["checkpoint"] == str(new / "last.ckpt")
    assert torch.load(new / "last.ckpt")["global_step"] == 5
    assert (old / "last.ckpt").read_bytes() == other


@pytest.mark.parametrize("name", ["validate", "test", "predict"])
def test_untrained_weights_are_scored_only_when_asked(name, config, tmp_path, capsys):
    assert command(name, config, tmp_path / "out") == 2
    assert "--random_weights true" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()

    assert command(name, config, tmp_path / "out", "--random_weights=true") == 0
    assert "for random weights" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [[], ["--trainer.callbacks+=EMAWeightAveraging"]])
def test_a_fit_ends_with_the_validation_loss_of_its_final_weights(flags, config, tmp_path, capsys):
    flags = [*flags, "--trainer.max_steps=7", "--trainer.limit_train_batches=5"]
    assert command("fit", config, tmp_path, *flags) == 0
    printed = capsys.readouterr()
    assert command("validate", config, tmp_path) == 0

    loss = metrics(tmp_path)["val/loss"]
    for text in printed:
        assert re.search(r"val/loss ([\d.]+)", text.splitlines()[-1])[1] == f"{loss:.5g}"
    rows = [row for row in json_lines(tmp_path / "curves.jsonl") if "val/loss" in row]
    assert [row["step"] for row in rows] == [5, 7]
    assert rows[0]["val/loss"] != rows[1]["val/loss"] == pytest.approx(loss)


def test_a_fit_states_its_effective_batch_size(config, tmp_path, capsys):
    assert command("fit", config, tmp_path, "--trainer.accumulate_grad_batches=2") == 0

    assert "Effective batch size: 6 " in capsys.readouterr().err


def test_shards_without_actions_are_refused_before_anything_is_written(config, tmp_path, capsys):
    def plain(number, length):
        return replace(episode(number, length), actions={}, action_space=None)

    write_shards([source(0, 5, plain)], tmp_path / "data")

    assert command("fit", config, tmp_path / "out", "--data.root", tmp_path / "data") == 2

    assert "action" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_names_stay_text_in_the_predictions(config, fitted, tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "a=1", os.fsdecode(b"caf\xe9.mp4")]
    root = pack(tmp_path / "data", {name: 20 + place for place, name in enumerate(names)})
    flags = "--data.root", root, "--ckpt_path", fitted / "last.ckpt"

    assert command("predict", config, tmp_path, *flags) == 0

    expected = {*(f"'{name}" for name in names[:6]), "a=1", "caf\\udce9.mp4"}
    assert {row["recording"] for row in predictions(tmp_path)} == expected


def test_no_secret_is_stored_or_shown_and_a_fit_resumes_with_another(
    corpus, tmp_path, monkeypatch, capsys
):
    def read(store, name, start=None, end=None):
        return Path(corpus, name).read_bytes()[start:end]

    monkeypatch.setattr("craftzoo.datamodules.store.Store.read", read)
    monkeypatch.setattr("craftzoo.datamodules.store.Store.sizes", lambda _, n: [None] * len(n))
    root, out = "--data.root=http://me:SECRET{0}@127.0.0.1/d?sig=SECRET{0}", tmp_path / "out"
    config = tiny.write_config(tmp_path / "vpt.yaml", corpus)

    assert command("fit", config, out, root.format(1)) == 0
    assert command("fit", config, out, root.format(2), "--trainer.max_steps=6") == 0
    for name in ("test", "predict"):
        assert command(name, config, out, root.format(3)) == 0
    assert command("test", config, out, root.format(4), "--data.test_fraction=0.3") == 2
    assert command("fit", config, out, root.format(5).partition("=")[2]) == 2

    assert torch.load(out / "last.ckpt")["global_step"] == 6
    assert "root: http://127.0.0.1/d\n" in (out / "config.yaml").read_text()
    assert not [
        path for path in out.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()
    ]
    assert "SECRET" not in "".join(capsys.readouterr())


def test_print_config_shows_no_secret(config, capsys):
    with pytest.raises(SystemExit, match="0"):
        with_config("fit", config, "--data.root=http://me:SECRET@h/d?sig=SECRET", "--print_config")

    assert "root: http://h/d\n" in capsys.readouterr().out


def test_a_ckpt_path_in_a_renamed_runs_config_moves_with_it(config, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    assert command("fit", config, old) == 0
    replace_in(old / "config.yaml", "ckpt_path: null", f"ckpt_path: {old}/last.ckpt")
    old.rename(new)
    assert command("fit", config, old, "--seed_everything=1") == 0

    assert with_config("validate", new / "config.yaml") == 0

    assert metrics(new)["checkpoint"] == str(new / "last.ckpt")


def test_a_runs_config_with_an_edited_folder_starts_a_fit_there(fitted, tmp_path, capsys):
    copy, other = shutil.copytree(fitted, tmp_path / "copy"), tmp_path / "other"
    replace_in(copy / "config.yaml", f"default_root_dir: {fitted}", f"default_root_dir: {other}")

    assert with_config("fit", copy / "config.yaml", "--trainer.max_steps=6") == 0

    assert json_lines(other / "curves.jsonl")[0]["step"] == 2
    assert (copy / "last.ckpt").read_bytes() == (fitted / "last.ckpt").read_bytes()

    (copy / ".folder_names").unlink()  # Without it, an edit and a renaming look the same.
    assert with_config("fit", copy / "config.yaml", "--trainer.max_steps=7") == 2
    assert "which of the two" in capsys.readouterr().err


def test_a_runs_config_scores_no_other_corpus_at_its_path(tmp_path, capsys):
    root, out = pack(tmp_path / "data", PLAYS), tmp_path / "out"
    assert command("fit", tiny.write_config(tmp_path / "vpt.yaml", root), out) == 0

    pack(root, PLAYS | {"new.npz": 30})
    assert with_config("test", out / "config.yaml") == 0
    assert "has changed since the fit" in capsys.readouterr().err

    pack(root, {name: number + 12 for name, number in PLAYS.items()})
    for name in ("test", "predict"):
        assert with_config(name, out / "config.yaml") == 2
        assert "does not hold the data" in capsys.readouterr().err
    assert with_config("test", out / "config.yaml", "--data.root", root) == 0


def test_a_runs_config_scores_no_other_corpus_for_want_of_its_query(
    corpus, tmp_path, monkeypatch, capsys
):
    second = pack(tmp_path / "second", {name: number + 12 for name, number in PLAYS.items()})

    def read(store, name, start=None, end=None):
        return Path(second if "version=2" in store._address else corpus, name).read_bytes()[
            start:end
        ]

    monkeypatch.setattr("craftzoo.datamodules.store.Store.read", read)
    monkeypatch.setattr("craftzoo.datamodules.store.Store.sizes", lambda _, n: [None] * len(n))
    root, out = "--data.root=http://127.0.0.1/d?version=2", tmp_path / "out"
    assert command("fit", tiny.write_config(tmp_path / "vpt.yaml", corpus), out, root) == 0

    assert with_config("test", out / "config.yaml") == 2
    assert "whose query the config does not keep" in capsys.readouterr().err
    assert with_config("test", out / "config.yaml", root) == 0
