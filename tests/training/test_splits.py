"""Recordings that a model was trained on are never scored as held out."""

import json
import os
from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning import Callback

import craftzoo
from craftzoo import datamodules
from craftzoo.checkpoints.exported import export
from craftzoo.checkpoints.transfer import start_from
from craftzoo.datamodules import Shards, WindowDataModule, splits
from craftzoo.datamodules.manifest import write_manifest
from craftzoo.datamodules.splits import group_names, split_groups, split_names
from craftzoo.datamodules.writer import write_shard
from craftzoo.io.files import digest
from craftzoo.zoo.vpt import VPT
from tests.datamodules.corpus import episode
from tests.training import tiny
from tests.training.tiny import command

PLAYS = {f"play-{number:03d}.npz": number for number in range(12)}
SITTINGS = {
    f"cheeky-setter-{number // 3:012x}-20220421-09{number:02d}00.mp4": number
    for number in range(18)
}


def pack(folder, recordings, size=(6, 8)):
    """Shards of each name's numbered episode. Unlike `pack`, this keeps duplicates."""
    (folder / "shards").mkdir(parents=True, exist_ok=True)
    entries = []
    for name, number in recordings.items():
        renamed = replace(episode(number, 5 + number), name=name)
        entries.append(write_shard(folder / "new", renamed, "exact", size))
        (folder / "new").replace(folder / entries[-1].shard)
    write_manifest(folder, entries)
    return folder


class Seen(Callback):
    """Notes the numbers of the episodes in the batches, as their frames tell them."""

    def __init__(self):
        self.trained, self.scored = set(), set()

    def on_train_batch_start(self, trainer, pl_module, batch, *_):
        self.trained.update(batch["frames"][batch["mask"]][:, 0, 0, 0].tolist())

    def on_validation_batch_start(self, trainer, pl_module, batch, *_):
        self.scored.update(batch["frames"][batch["mask"]][:, 0, 0, 0].tolist())

    on_test_batch_start = on_validation_batch_start


def fit(model, root, path=None, ckpt_path=None, epochs=1, **settings):
    trainer = tiny.trainer(max_epochs=epochs, callbacks=[seen := Seen()], num_sanity_val_steps=0)
    trainer.fit(model, WindowDataModule(root, window=16, **settings), ckpt_path=ckpt_path)
    if path:
        trainer.save_checkpoint(path)
    return seen


def scored(model, stage, root, ckpt_path=None, **settings):
    run = getattr(tiny.trainer(callbacks=[seen := Seen()]), stage)
    (metrics,) = run(model, WindowDataModule(root, **settings), ckpt_path, verbose=False)
    return seen.scored, {name.partition("/")[0] for name in metrics}


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    return pack(tmp_path_factory.mktemp("plays"), PLAYS)


@pytest.fixture(scope="module")
def trained(plays, tmp_path_factory):
    """A checkpoint with no test split, and what its fit saw."""
    path = tmp_path_factory.mktemp("trained") / "last.ckpt"
    seen = fit(tiny.vpt(), plays, path, val_fraction=0.3)
    assert seen.scored
    assert seen.trained == set(range(12)) - seen.scored
    return path, seen


@pytest.mark.parametrize("val_fraction", [0.05, 0.8, 1])
def test_other_fractions_score_the_fits_own_validation_split(val_fraction, plays, trained):
    path, seen = trained
    validate = partial(scored, stage="validate", root=plays, val_fraction=val_fraction)

    assert validate(craftzoo.load(path))[0] == seen.scored
    assert validate(VPT.load_from_checkpoint(path))[0] == seen.scored
    assert validate(tiny.vpt(), ckpt_path=path)[0] == seen.scored


def test_a_test_split_cannot_be_made_after_the_fit(config, fitted, tmp_path, capsys):
    flags = "--ckpt_path", fitted / "last.ckpt", "--data.test_fraction=0.3"

    assert command("test", config, tmp_path, *flags) == 2

    assert "Set test_fraction before a new fit" in capsys.readouterr().err
    assert not (tmp_path / "metrics.json").exists()


def test_without_a_test_split_the_validation_recordings_are_called_so(plays, trained):
    path, seen = trained

    with pytest.warns(UserWarning, match="no test split"):
        assert scored(craftzoo.load(path), "test", plays) == (seen.scored, {"val"})


def test_the_test_split_of_a_fit_is_used_without_naming_its_fraction(plays):
    seen = fit(model := tiny.vpt(), plays, val_fraction=0.3, test_fraction=0.3)

    assert scored(model, "test", plays) == (set(range(12)) - seen.trained - seen.scored, {"test"})


def test_trained_recordings_are_known_under_other_names_in_other_shards(trained, tmp_path):
    path, seen = trained
    copies = {f"copy-{number}.npz": number for number in seen.trained}
    root = pack(tmp_path, copies | {"play-000.npz": 40, "new.npz": 41})

    assert scored(craftzoo.load(path), "test", root, val_fraction=1) == ({40, 41}, {"test"})


def test_trained_recordings_are_known_when_packed_at_another_size(trained, tmp_path):
    path, seen = trained
    root = pack(tmp_path, PLAYS, size=(12, 16))

    assert scored(craftzoo.load(path), "validate", root, val_fraction=1)[0] == seen.scored


def test_a_grown_corpus_does_not_hand_back_what_a_small_one_trained_on(tmp_path):
    held_out = split_names(PLAYS, 0.3, 0)["val"]
    first = {held_out[0]: PLAYS[held_out[0]]}  # alone, it is lent to training
    seen = fit(model := tiny.vpt(), pack(tmp_path, first), val_fraction=0.3)

    found, _ = scored(model, "validate", pack(tmp_path, PLAYS), val_fraction=0.3)

    assert seen.trained == {*first.values()}
    assert found == {PLAYS[name] for name in held_out[1:]}


def test_a_video_under_two_names_is_on_one_side(tmp_path):
    root = pack(tmp_path, PLAYS | {f"again-{number}.npz": number for number in range(12)})

    seen = fit(tiny.vpt(), root, val_fraction=0.4)

    assert seen.scored
    assert seen.trained == set(range(12)) - seen.scored
    assert Shards(root).split("val", 0.4) == WindowDataModule(root, val_fraction=0.4).names("val")


def test_what_the_initial_weights_learnt_from_is_not_held_out(plays, trained):
    path, before = trained
    start_from(model := tiny.vpt(), craftzoo.load(path))

    with pytest.warns(UserWarning, match="already been trained on"):
        seen = fit(model, plays, val_fraction=0.8)

    assert seen.scored == before.scored
    assert scored(model, "validate", plays, val_fraction=1)[0] == before.scored


def test_no_sitting_of_openais_index_is_on_both_sides(samples):
    index = json.loads((samples / "index/all_10xx_Jun_29.json").read_text())

    found = split_names(index["relpaths"], 0.05, 0.05)

    train, val, test = ({name.rsplit("-", 2)[0] for name in names} for names in found.values())
    assert len(train) + len(val) + len(test) == len(train | val | test)
    assert len(val) == pytest.approx(0.05 * 1536, rel=0.3)


def test_a_new_piece_of_a_trained_sitting_is_not_scored(tmp_path):
    firsts = {name: number for name, number in SITTINGS.items() if number % 3 == 0}
    others = {name: number for name, number in SITTINGS.items() if number % 3 == 1}
    seen = fit(model := tiny.vpt(), pack(tmp_path / "a", firsts), val_fraction=0.4)

    found, _ = scored(model, "validate", pack(tmp_path / "b", others), val_fraction=1)

    assert found == {number + 1 for number in seen.scored}


@pytest.mark.parametrize("name", ["capture-20240101-120000.mp4", "crafter-0-000012.npz"])
def test_other_names_are_groups_of_their_own(name):
    assert group_names([name]) == {name: name}


@pytest.mark.parametrize("group_by", ["^[^/]+", r"(player\d)/level"])
def test_users_name_their_own_groups(group_by, tmp_path):
    root = pack(tmp_path, {f"player{n % 4}/level{n // 4}.npz": n for n in range(16)})

    seen = fit(tiny.vpt(), root, val_fraction=0.4, group_by=group_by)

    assert seen.scored
    assert not {number % 4 for number in seen.scored} & {number % 4 for number in seen.trained}


@pytest.mark.parametrize("kind", [name for name in datamodules.__all__ if name.endswith("Module")])
def test_every_datamodule_takes_groups(kind, plays):
    needed = {"embeddings": plays} if kind.startswith(("Goal", "Embedding")) else {}

    data = getattr(datamodules, kind)(plays, val_fraction=0.5, group_by=r"play-0\d", **needed)

    assert len(data.names("val")) in (2, 10)


@pytest.mark.parametrize(
    ("group_by", "message"), [("(", "not a regular expression"), ("level", "matches no recording")]
)
def test_a_useless_group_by_is_refused(group_by, message, config, tmp_path, capsys):
    assert command("fit", config, tmp_path, f"--data.group_by={group_by}") == 2

    assert message in capsys.readouterr().err


@given(st.dictionaries(*[st.text("ab/", min_size=1, max_size=4)] * 2), st.floats(0, 1))
def test_groups_and_videos_stay_together(videos, val_fraction):
    found = split_groups(group_names(videos, "^[^/]+", videos), val_fraction, 0)

    for key in (videos.get, lambda name: name.partition("/")[0] or name):
        assert len({(key(name), found[name]) for name in videos}) == len(set(map(key, videos)))


def test_a_fit_that_split_sittings_by_name_keeps_that_split(tmp_path, monkeypatch):
    config = tiny.write_config(tmp_path / "vpt.yaml", root := pack(tmp_path / "data", SITTINGS))
    out, last = tmp_path / "out", tmp_path / "out/last.ckpt"
    with monkeypatch.context() as patch:
        patch.setattr(splits, "named_group", lambda *_: None)
        by_name = split_names(SITTINGS, 0.4, 0)
        assert command("fit", config, out) == 0
    saved = torch.load(last)
    del saved["craftzoo_split"], saved["craftzoo_fit"]["data.group_by"]
    torch.save(saved, last)
    val = {SITTINGS[name] for name in by_name["val"]}
    assert by_name != split_names(SITTINGS, 0.4, 0)

    assert scored(craftzoo.load(last), "validate", root, val_fraction=1)[0] == val
    assert command("fit", config, out, "--data.group_by=setter") == 2
    assert command("fit", config, out, "--trainer.max_steps=6") == 0

    kept = craftzoo.load(last).fit_split["recordings"]
    assert [name for name, *_, split in kept if split == "train"] == by_name["train"]
    assert scored(craftzoo.load(last), "validate", root)[0] == val


@pytest.mark.parametrize("damage", [3, {"recordings": [[1]]}, {"val_fraction": "x"}])
def test_a_damaged_split_is_refused(damage, fitted, plays, tmp_path):
    torch.save(torch.load(fitted / "last.ckpt") | {"craftzoo_split": damage}, tmp_path / "a.ckpt")

    with pytest.raises(craftzoo.InputError, match="a whole split"):
        scored(craftzoo.load(tmp_path / "a.ckpt"), "validate", plays)


def test_an_export_keeps_the_split_and_names_no_recording(tmp_path):
    firsts = {name: number for name, number in SITTINGS.items() if number % 3 == 0}
    seen = fit(model := tiny.vpt(), root := pack(tmp_path / "data", firsts), val_fraction=0.4)

    exported = craftzoo.load(export(model, tmp_path / "export"))

    assert "cheeky" not in (tmp_path / "export/config.json").read_text()
    assert scored(exported, "validate", root, val_fraction=1)[0] == seen.scored
    sittings = {number + piece for number in seen.scored for piece in range(3)}
    assert scored(exported, "validate", pack(root, SITTINGS), val_fraction=1)[0] == sittings


@pytest.mark.parametrize("val_fraction", [0.3, 1])
@pytest.mark.parametrize("only_held_out", [False, True])
def test_a_fit_that_lists_no_recordings_is_not_scored_on_them_in_grown_shards(
    only_held_out, val_fraction, tmp_path
):
    names = split_names(PLAYS, 0.3, 0)["val"][-1:] if only_held_out else list(PLAYS)[::2]
    root = pack(tmp_path, {name: PLAYS[name] for name in names})
    old_shards = list(root.glob("shards/*"))
    seen = fit(model := tiny.vpt(), root, val_fraction=0.3)
    key = digest((root / "manifest.json").read_bytes())
    model.fit_split = {"val_fraction": 0.3, "test_fraction": 0.0, "manifest": key}
    pack(root, PLAYS)
    for path in old_shards:  # `craftzoo pack` would not have written them again.
        os.utime(path, (1, 1))

    found, _ = scored(model, "validate", root, val_fraction=val_fraction)

    assert found
    assert not found & seen.trained
    assert val_fraction < 1 or found == set(range(12)) - seen.trained
