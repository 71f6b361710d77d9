import json
import tarfile
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.errors import InputError
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.record import record
from craftzoo.recordings.checks import check_episode
from craftzoo.recordings.resize import resize
from craftzoo.worlds.crafting.instructions import parse
from craftzoo.worlds.crafting.items import MATERIALS, item_id
from craftzoo.worlds.crafting.slots import slot_at, to_screen
from craftzoo.worlds.crafting.world import CraftingWorld
from craftzoo.worlds.demonstration import demonstrate
from craftzoo.worlds.world import Style, world_seeds
from tests.paths import STORED

TINY = (8, 8)


def episodes(folder):
    shards = Shards(folder)
    return [shards.read(name) for name in shards.names]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("recipes")
    assert main(["record", "crafting", "--episodes", "4", "--workers", "1", "--out", str(out)]) == 0
    return out


def test_replaying_a_recording_gives_its_frames_as_a_policy_sees_them(folder):
    episode, world = episodes(folder)[0], CraftingWorld(start={"keep_going": True})
    frame, info = world.reset(seed=world_seeds("record", 0, 1)[0])
    keys = world.actions.decode(episode.actions)

    for step, stored in enumerate(episode.frames):
        assert np.array_equal(stored, resize(frame, (128, 128)))
        action = {key: keys[key][step] for key in keys} | {"camera": episode.camera[step]}
        frame = world.step(action)[0]

    assert world.succeeded
    assert episode.instructions == ((0, len(episode) - 1, info["instruction"]),)
    assert episode.frames.original_size == (360, 640)


def test_annotations_describe_the_frame_and_the_click_that_it_calls_for(folder):
    def slot(shares):
        return slot_at(*to_screen(*(shares * (640, 360)), 1 / 2))

    for episode in episodes(folder):
        notes, instruction = episode.annotations, parse(episode.instructions[0][2])
        keys = episode.action_space.decode(episode.actions)
        for step in np.flatnonzero(keys["attack"] | keys["use"]):
            assert (
                slot(notes["cursor"][step]) == slot(notes["aim"][step]) == notes["aim_slot"][step]
            )
            if keys["use"][step] and notes["held"][step]:
                item, cell = instruction[notes["drag"][step]]
                assert notes["held"][step] == notes["slots"][step + 2, cell] == item_id(item)
        assert (notes["drag"][-1], notes["held"][-1]) == (len(instruction), 0)
        assert all(name.startswith("craft_item:") for e in episode.events.values() for name in e)


def test_a_long_trajectory_has_an_instruction_and_a_true_segment_for_each_drag(tmp_path):
    done = record("crafting", tmp_path, episodes=1, split="paper_drags", size=TINY, workers=1)

    (episode,), (truth,) = episodes(tmp_path), done.truth.values()
    spans = [(first, text) for first, _, text in episode.instructions]
    assert len(spans) == episode.rewards.sum() > 4
    assert [segment.label for segment in truth] == [text for _, text in spans]
    assert not episode.annotations["slots"][-1, 36:].any()
    with tarfile.open(next(tmp_path.rglob("*.tar"))) as tar:
        second = json.load(tar.extractfile(tar.getnames()[2]))
    assert second["annotations"]["slots"]["shape"] == [128, 46]
    assert second["instructions"][0][0] <= 128 <= second["instructions"][0][1]


def test_a_random_drag_takes_about_forty_steps_even_with_noise():
    def drags(noise):
        style = Style(split="drags", noise=noise)
        return [demonstrate("a", "crafting", style, seed, TINY) for seed in range(12)]

    clean, noisy = drags(0), drags(0.3)

    assert 35 < np.mean(list(map(len, clean))) < 45 < np.mean(list(map(len, noisy)))
    assert all(episode.rewards.sum() == 1 for episode in clean + noisy)


def test_the_first_shards_with_instructions_still_open():
    (episode,) = episodes(STORED / "instructed_v1")

    assert episode.instructions == ((0, 5, "clay to 38"),)
    assert episode.annotations["slots"].shape == (6, 46)
    assert episode.annotations["slots"][0, episode.annotations["aim_slot"][0]] == item_id("clay")


def test_packing_again_keeps_instructions_and_annotations(folder, tmp_path):
    pack(folder, tmp_path, size=TINY, workers=1)

    for old, new in zip(episodes(folder), episodes(tmp_path), strict=True):
        assert new.instructions == old.instructions
        np.testing.assert_equal(dict(new.annotations), dict(old.annotations))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"annotations": {"aim": np.zeros(3)}}, "3 steps of aim"),
        ({"instructions": ((0, 9999, "coal to 36"),)}, "steps 0 to 9999"),
    ],
)
def test_additions_that_do_not_line_up_are_refused(folder, change, message):
    with pytest.raises(InputError, match=message):
        check_episode(replace(episodes(folder)[0], **change))


def test_other_settings_or_textures_are_never_reused(tmp_path):
    def reused(**settings):
        given = {"episodes": 1, "steps": 3, "workers": 1} | settings
        return record("crafting", tmp_path / "out", **given).reused

    texture = tmp_path / "art" / "coal.png"
    texture.parent.mkdir()
    for item in MATERIALS:
        PIL.Image.new("RGB", (16, 16)).save(texture.with_stem(item))

    assert [reused(textures=texture.parent), reused(textures=texture.parent)] == [0, 1]
    for change in ({"textures": None}, {"split": "drags"}, {"scale": 1}):
        with pytest.raises(InputError, match="recorded with other settings"):
            reused(**{"textures": texture.parent} | change)
    for item in MATERIALS:
        PIL.Image.new("RGB", (64, 64), "red").save(texture.with_stem(item))
    with pytest.raises(InputError, match="recorded with other settings"):
        reused(textures=texture.parent)


@pytest.mark.parametrize(
    ("world", "settings", "message"),
    [
        ("crafting", {"split": "all"}, "Unknown split 'all'.*paper_drags"),
        ("crafting", {"daylight": True}, "`daylight` means nothing in crafting"),
        ("crafting", {"size": 128}, "not a size"),
        ("crafter", {"split": "drags"}, "`split` means nothing in crafter"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(tmp_path, world, settings, message):
    with pytest.raises(InputError, match=message):
        record(world, tmp_path / "out", episodes=1, **settings)
    assert not (tmp_path / "out").exists()
