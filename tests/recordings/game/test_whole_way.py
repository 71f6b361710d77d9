"""A user's own game through every command."""

import json
import shutil
from math import log, prod

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo import InputError
from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.segmentation.table import read_table
from tests.paths import STORED
from tests.recordings.game import toy

pytestmark = pytest.mark.slow

RUNS, STEPS = 8, 200
OTHER = toy.GAME.replace("left, right", "right, left")  # The same sizes, and another meaning.
FORMAT_2 = STORED / "format_2"


def run(*words):
    return main([str(word) for word in words])


def fit(config, root, out, steps, *flags):
    encoder = {"kind": "patch", "size": [toy.CELLS * toy.CELL] * 2, "patch": toy.CELL}
    encoder |= {"features": 32} if config == "vpt/game" else {}
    return run(
        *("fit", "--config", config, "--data.root", root, "--trainer.default_root_dir", out),
        *("--model.encoder", json.dumps(encoder), "--model.width=32", "--model.learning_rate=5e-3"),
        *(f"--trainer.max_steps={steps}", "--trainer.accelerator=cpu", *flags),
    )


def write_game(folder, game=toy.GAME, runs=1, steps=40):
    folder.mkdir()
    (folder / "game.yaml").write_text(game)
    return {
        f"{folder.name}{seed}.mp4": toy.write_run(
            folder / f"day{seed % 2}/{folder.name}{seed}.mp4", steps, seed, suffix
        )
        for seed, suffix in zip(range(runs), [".csv", ".jsonl"] * runs, strict=False)
    }


def pack(source, out):
    return run("pack", source, "--out", out, "--workers", 1)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Shards and a predictor. The recordings and game.yaml are gone, as on another machine."""
    folder = tmp_path_factory.mktemp("work")
    write_game(folder / "run", runs=RUNS, steps=STEPS)
    assert pack(folder / "run", folder / "data") == 0
    shutil.rmtree(folder / "run")
    assert fit("vpt/game", folder / "data", folder / "vpt", 100) == 0
    return folder


def unseen():
    frames, rows = toy.play(STEPS, seed=100)
    actions = {head: np.array([indices]) for head, indices in toy.indices(rows).items()}
    return np.array([frames]), actions, rows


def loss_of_counting(actions):
    """That of the best guess which does not look at the frames."""
    shares = [np.unique(indices, return_counts=True)[1] / STEPS for indices in actions.values()]
    return sum(-(share * np.log(share)).sum() for share in shares)


def test_the_shards_hold_what_the_tables_said(work):
    shards = Shards(work / "data")

    assert len(shards.names) == RUNS
    for seed, name in enumerate(shards.names):
        episode, (_, rows) = shards.read(name), toy.play(STEPS, seed)
        assert {head: found.tolist() for head, found in episode.actions.items()} == toy.indices(
            rows
        )
        assert shards.action_space.decode(episode.actions)["move"][0] == rows[0]["move"]
        assert episode.events == {r["frame"] + 1: (r["event"],) for r in rows[:-1] if r["event"]}


def test_the_predictor_learns_and_its_export_knows_the_game(work, tmp_path):
    frames, actions, _ = unseen()
    assert run("export", work / "vpt/last.ckpt", "--out", tmp_path) == 0

    policy = craftzoo.load(tmp_path)

    assert policy.action_space == Shards(work / "data").action_space
    chance = log(prod(policy.action_space.heads.values()))
    assert policy.nll(frames, actions).mean() < 0.8 * loss_of_counting(actions) < chance
    assert json.loads((tmp_path / "config.json").read_text())["craftzoo"]["format"] == 2


def test_a_fit_resumes_and_is_scored_by_head(work, tmp_path):
    out = shutil.copytree(work / "vpt", tmp_path / "vpt")

    assert fit("vpt/game", work / "data", out, 101) == 0
    assert run("test", "--config", out / "config.yaml") == 0

    assert torch.load(out / "last.ckpt", weights_only=True)["global_step"] == 101
    assert json.loads((out / "metrics.json").read_text())["val/accuracy_mouse.dx"] > 0.5


def test_groot_learns_the_goals_of_the_predictors_segments(work, tmp_path):
    predictor, skills = work / "vpt/last.ckpt", tmp_path / "skills"
    assert run("segment", work / "data", "--checkpoint", predictor, "--gap=3", "--out", skills) == 0
    segments = [segment for found in read_table(skills).values() for segment in found]
    assert {segment.reason for segment in segments} == {"event", "surprise", "end"}
    flags = ("--data.table", skills, "--init_from", predictor)
    assert fit("groot/game", work / "data", tmp_path / "groot", 100, *flags) == 0

    groot = craftzoo.load(tmp_path / "groot/last.ckpt")

    frames, actions, rows = unseen()
    ends = [row["frame"] + 1 for row in rows[:-1] if row["event"]]
    losses = []
    for first, stop in zip([0, *ends], ends, strict=False):
        goal = groot.encode_goal(video=frames[:, first : stop + 1])
        done = {head: indices[:, first:stop] for head, indices in actions.items()}
        losses += groot.nll(frames[:, first:stop], done, goal=goal)[0].tolist()
    assert np.mean(losses) < 0.8 * loss_of_counting(actions)


def test_an_idm_labels_videos_that_have_no_table(work, tmp_path):
    assert fit("idm/game", work / "data", tmp_path / "idm", 100) == 0
    rows = toy.write_run(tmp_path / "videos/new.mp4", STEPS, seed=100)
    idm, out = tmp_path / "idm/last.ckpt", tmp_path / "labelled"

    assert run("label", tmp_path / "videos", "--checkpoint", idm, "--out", out) == 0

    episode = craftzoo.read(out / "new.mp4")
    assert episode.action_space == Shards(work / "data").action_space
    assert np.mean(episode.actions["move"] == toy.indices(rows)["move"]) > 0.7


def test_another_game_of_the_same_name_is_refused_everywhere(work, tmp_path, capsys):
    write_game(tmp_path / "other", OTHER)
    predictor, other = work / "vpt/last.ckpt", tmp_path / "data"
    mixed = shutil.copytree(work / "data", tmp_path / "mixed")
    assert pack(tmp_path / "other", other) == 0

    for status, command in [
        (2, ("segment", other, "--checkpoint", predictor, "--out", tmp_path / "skills")),
        (2, ("test", "--config", work / "vpt/config.yaml", "--data.root", other)),
        (0, ("pack", tmp_path / "other", "--out", mixed, "--workers", 1)),
        (2, ("fit", "--config", "vpt/game", "--data.root", mixed)),
    ]:
        capsys.readouterr()
        assert run(*command) == status
        assert "fetch (with move: ['stay', 'right', 'left'" in capsys.readouterr().err, command


def test_sbd_plus_learns_games_of_one_name_apart(tmp_path):
    write_game(tmp_path / "a")
    write_game(tmp_path / "b", toy.GAME.replace("  forward: key\n", ""))

    found = craftzoo.segment(tmp_path, backbone="none")

    assert (list(found.boundaries), found.failures) == (["a0.mp4", "b0.mp4"], [])


def test_an_edited_game_file_or_table_is_packed_again(tmp_path):
    (rows,) = write_game(tmp_path / "run").values()

    def moves():
        assert pack(tmp_path / "run", tmp_path / "data") == 0
        return Shards(tmp_path / "data").read("run0.mp4").actions["move"].tolist()

    before = moves()
    (tmp_path / "run/game.yaml").write_text(OTHER + "\n")
    assert moves() == [(0, 2, 1, 3, 4)[move] for move in before] != before
    toy.write_table(tmp_path / "run/day0/run0.csv", [row | {"move": "up"} for row in rows])
    assert set(moves()) == {3}


def test_auto_needs_shards():
    from craftzoo.zoo.vpt import VPT

    with pytest.raises(InputError, match=r"action_space\.definition"):
        VPT(action_space="auto")


def test_files_of_format_2_open():
    shards = Shards(FORMAT_2 / "shards")
    episode, labelled = shards.read("play.mp4"), craftzoo.read(FORMAT_2 / "play.mp4")
    actions = {head: indices[None] for head, indices in episode.actions.items()}

    saved, exported = (craftzoo.load(FORMAT_2 / name) for name in ("vpt.ckpt", "export"))

    assert shards.action_space.definition["heads"]["mouse.dx"] == {"edges": [-0.5, 0.5]}
    assert saved.action_space == exported.action_space == labelled.action_space
    assert saved.action_space == shards.action_space
    assert episode.actions["move"].tolist() == toy.indices(toy.play(10, 0)[1])["move"]
    losses = [policy.nll(episode.frames[:][None], actions) for policy in (saved, exported)]
    torch.testing.assert_close(*losses)
