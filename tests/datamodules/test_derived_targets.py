"""Targets derived from frames, actions and instructions, against what the simulator knew."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import craftzoo
from craftzoo.batches import UNKNOWN
from craftzoo.cli.main import main
from craftzoo.datamodules import InstructionDataModule, Shards
from craftzoo.datamodules.derived.clicks import read_clicks
from craftzoo.datamodules.derived.layout import find_layout
from craftzoo.datamodules.derived.targets import derive_targets
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.worlds.crafting.instructions import parse
from craftzoo.worlds.crafting.items import RESULT, item_id
from craftzoo.worlds.crafting.slots import GRID, HEIGHT, SLOTS, WIDTH, centre, to_screen
from craftzoo.worlds.demonstration import demonstrate
from craftzoo.worlds.world import Style

GUI_PIXELS = np.array([WIDTH, HEIGHT]) / 2
CENTRES = np.array([to_screen(*centre(slot), 2) for slot in range(SLOTS)]) / 2
TORCH = "coal to 36, stick to 39"


@pytest.fixture(scope="module", params=[("drags", 40), ("recipes", 20)], ids=lambda p: p[0])
def played(request):
    split, count = request.param
    style = Style(split=split)
    return [demonstrate("play", "crafting", style, seed, (128, 128)) for seed in range(count)]


@pytest.fixture(scope="module")
def layout(played):
    return find_layout(episode.without_annotations() for episode in played)


def true_slots(layout):
    """The simulator's number of each slot that was found."""
    return cdist(np.nan_to_num(layout.slots) * GUI_PIXELS, CENTRES).argmin(axis=1)


def test_the_slots_and_the_scale_are_found(layout):
    found, true = np.flatnonzero(~np.isnan(layout.slots[:, 0])), true_slots(layout)

    assert layout.scale * GUI_PIXELS == pytest.approx([1 / 0.15] * 2, rel=0.05)
    assert len(set(true[found])) == len(found) > 25
    assert true[GRID].tolist() == list(GRID)
    assert np.abs(layout.slots[found] * GUI_PIXELS - CENTRES[true[found]]).max() < 7  # of 18


def test_the_targets_agree_with_the_simulator(played, layout):
    derived = [derive_targets(episode.without_annotations(), layout) for episode in played]
    ours, true = (
        {name: np.concatenate([each[name] for each in source]) for name in derived[0]}
        for source in (derived, [episode.annotations for episode in played])
    )
    numbers = true_slots(layout)

    def same_item(found, shown):
        return (found == shown) | ((found == item_id(RESULT)) & (shown > 0))

    assert (np.abs((ours["cursor"] - true["cursor"]) * GUI_PIXELS).max(axis=1) < 7).mean() > 0.97
    assert (np.where(ours["aim_slot"] < 0, -1, numbers[ours["aim_slot"]]) == true["aim_slot"]).all()
    assert (ours["drag"] == true["drag"]).all()
    assert same_item(ours["held"], true["held"]).all()
    known = ours["slots"] != UNKNOWN
    assert same_item(ours["slots"], true["slots"][:, numbers])[known].all()
    assert known.sum(axis=1).min() >= 2


def test_an_unfinished_episode_gets_no_targets(played, layout):
    (first, last, text), *_ = played[0].instructions
    cut = replace(played[0], instructions=((first, last // 3, text),))

    targets = derive_targets(cut, layout)

    assert (targets["held"] == UNKNOWN).all()
    assert (targets["slots"] == UNKNOWN).all()


def test_frames_in_which_nothing_moves_are_refused(played):
    still = [replace(e, frames=ArrayFrames(np.zeros((len(e), 8, 8, 3), np.uint8))) for e in played]

    with pytest.raises(craftzoo.InputError, match="Nothing in the frames moves"):
        find_layout(still)


def clicks_of(buttons, text):
    keys = np.array([key for button in buttons for key in (button, "-", "-")], str)
    return read_clicks(keys == "L", keys == "R", parse(text))


@pytest.mark.parametrize(
    ("buttons", "text", "roles"),
    [
        ("RR", "coal to 36", "take drop"),
        ("LRLLRL", TORCH, "take drop put_back take drop put_back"),
        ("LRR", "stick to 36, stick to 39", "take drop drop"),
        ("LRLR", "stick to 36, stick to 39", "take drop take drop"),
        ("LRLLL", "oak_log to 36, result to 9", "take drop put_back take drop"),
        ("LRR", TORCH, ""),
        ("LRLLLR", TORCH, ""),
        ("LL", "coal to 36", ""),
    ],
)
def test_clicks_are_read_from_their_order(buttons, text, roles):
    assert [click.role for click in clicks_of(buttons, text)] == roles.split()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("LR", max_size=8), st.sampled_from(["egg 36", TORCH, f"{TORCH}, result to 9"]))
def test_any_clicks_are_refused_or_drop_each_item_once_after_taking_it(buttons, text):
    clicks = clicks_of(buttons, text)

    assert len(clicks) in (0, len(buttons))
    steps = [(click.role, click.drag) for click in clicks if click.role != "put_back"]
    drags = range(len(parse(text)) if clicks else 0)
    assert steps == [(role, drag) for drag in drags for role in ("take", "drop")]


def test_shards_without_annotations_give_the_same_targets(tmp_path):
    for kept in ("true", "false"):
        words = ["record", "crafting", "--split=drags", "--episodes=4", "--workers=1"]
        assert main([*words, f"--annotations={kept}", f"--out={tmp_path / kept}"]) == 0
    shards = Shards(tmp_path / "false")

    full, bare = (
        next(
            iter(InstructionDataModule(tmp_path / kept, derived_targets=True).predict_dataloader())
        )
        for kept in ("true", "false")
    )

    episode = shards.read(shards.names[0])
    assert (episode.annotations, episode.events, episode.rewards) == ({}, {}, None)
    assert not (tmp_path / "false/truth.jsonl").exists()
    scored = InstructionDataModule(tmp_path / "false", derived_targets=True, val_fraction=1)
    assert (next(iter(scored.val_dataloader()))["annotations"]["held"] > 0).any()
    assert full["frames"].equal(bare["frames"])
    assert len(bare["annotations"]) == 6
    for name, values in bare["annotations"].items():
        assert full["annotations"][name].equal(values)


def test_too_few_drags_are_refused(tmp_path):
    words = ["record", "crafting", "--split=drags", "--episodes=1", f"--out={tmp_path}"]
    assert main(words) == 0

    with pytest.raises(craftzoo.InputError, match=f"{tmp_path}: .* fewer than two slots"):
        InstructionDataModule(tmp_path, derived_targets=True).train_dataloader()
