"""A log that stops taking input while the game goes on is reported, whatever its kind."""

from pathlib import Path

import numpy as np
import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.recordings.idle_runs import check_idle_runs
from craftzoo.recordings.video.writing import write_video
from tests.synthetic import line, write_log

STEPS = 1_020
RANDOM = np.random.default_rng(0)
MOVING = RANDOM.integers(0, 256, (STEPS, 4, 4, 3), np.uint8).repeat(8, 1).repeat(8, 2)
STILL = MOVING[:1].repeat(STEPS, 0)
BUSY = (np.arange(STEPS) < 10) | (np.arange(STEPS) >= 1_010)
GAME = "name: g\nheads: {jump: key}\n"


def contractor(folder, frames):
    write_video(folder / "a.mp4", frames, 20)
    write_log(folder / "a.jsonl", [line(["w"] * busy) for busy in BUSY.tolist()])
    return folder / "a.mp4"


def table(folder, frames):
    write_video(folder / "a.mp4", frames, 20)
    (folder / "a.csv").write_text("jump\n" + "\n".join(map(str, BUSY)))
    (folder / "game.yaml").write_text(GAME)
    return folder / "a.mp4"


def crafter(folder, frames):
    np.savez(folder / "a.npz", image=frames, action=np.roll(BUSY, 1) * 1, achievement_a=BUSY)
    return folder / "a.npz"


@pytest.mark.parametrize("write", [contractor, table, crafter])
def test_a_thousand_idle_steps_are_refused_unless_the_picture_is_still(tmp_path, write):
    with pytest.raises(InputError, match=r"the 1,000 steps from 10 to 1009 are all idle.*broken"):
        craftzoo.read(write(tmp_path, MOVING))

    assert craftzoo.read(write(tmp_path, STILL)).warnings == ()


def test_a_game_that_goes_on_by_itself_may_say_so(tmp_path):
    video = table(tmp_path, MOVING)
    (tmp_path / "game.yaml").write_text(GAME + "longest_idle: 1000")

    assert craftzoo.read(video).warnings == ()


def checked(frames, idle=~BUSY, remedy="Mend it."):
    episode = Episode("a", ArrayFrames(frames, ""), 20, idle=idle)
    return check_idle_runs(episode, Path("log"), remedy).warnings


def test_motion_in_a_part_of_the_picture_is_a_warning():
    frames = STILL.copy()
    frames[:, :8, :8] = MOVING[:, :8, :8]

    assert "1,000 steps from 10 to 1009" in checked(frames)[0]


@pytest.mark.parametrize(("moves", "warnings"), [(True, 1), (False, 0)], ids=["sprite", "caret"])
def test_a_small_sprite_is_reported_and_a_blinking_caret_is_not(tmp_path, moves, warnings):
    def frames():
        scenery = (STILL[0] // 2).repeat(6, 0).repeat(10, 1)
        for step in range(STEPS):
            frame, x = scenery.copy(), step % 300 if moves else 50
            frame[90:94, x : x + 4] = 255 * (moves or step // 10 % 2)
            yield frame

    assert len(craftzoo.read(table(tmp_path, frames())).warnings) == warnings


def test_actions_that_craftzoo_stored_open_with_a_warning():
    assert "1,000 steps from 10 to 1009" in checked(MOVING, remedy=None)[0]


def test_noise_and_a_single_change_of_scene_are_no_motion():
    frames = MOVING[[0, 1]].repeat(STEPS // 2, 0) // 2 + RANDOM.integers(
        0, 9, MOVING.shape, np.uint8
    )

    assert checked(frames) == ()


def test_no_frame_is_decoded_without_such_a_run():
    assert checked(None, ~BUSY & (np.arange(STEPS) != 10)) == ()
