import json
import shutil

import numpy as np
import pytest

import craftzoo
from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.errors import InputError
from craftzoo.evaluation.playing import play_to_folder
from craftzoo.segmentation.table import read_table
from craftzoo.worlds.minerl_actions import act
from craftzoo.worlds.tasks import Task
from tests.agents.policies import save, tiny_vpt
from tests.paths import STORED

VERSION_1 = STORED / "play_v1"
ACTIONS = [act(yaw=0.62), *[act("attack")] * 4, act("inventory"), act(), act("inventory")]
CHOP = Task(name="my/chop", world="minecraft", event="mine_block:oak_log", steps=len(ACTIONS))


class Scripted:
    def begin(self, task, slots):
        self.actions = iter(ACTIONS)

    def act(self, rows, frames):
        return [next(self.actions)]


@pytest.mark.filterwarnings("ignore:Minecraft failed")
@pytest.mark.parametrize("install", ["minerl"], indirect=True)
def test_rollouts_become_recordings_that_pack_and_segment_read(install, tmp_path):
    install.fail_with(["disconnect", 8])
    saved = tmp_path / "saved"

    metrics = play_to_folder(
        CHOP, Scripted(), tmp_path / "out", {}, episodes=1, seed=0, videos=0, record=saved
    )

    video, log = sorted(saved.glob("[!.]*"))  # The lost episode left nothing.
    episode = craftzoo.read(video)
    assert metrics["events"].keys() == {"mine_block:oak_log", "hold:oak_log", "hold:log"}
    assert log.name == f"{video.name}.play.json"
    assert episode.events == {5: ("mine_block:oak_log",)}
    assert episode.gui.nonzero()[0].tolist() == [6, 7]
    assert episode.idle.nonzero()[0].tolist() == [6, 8]
    assert episode.actions["camera"][0] == 61  # A contractor's log would cut it to 0 degrees.
    assert episode.actions["buttons"].tolist() == [1, 4, 4, 4, 4, 8640, 0, 8640, 0]
    assert np.abs(episode.frames[6][180:].astype(int) - (200, 100, 50))[8:].max() < 8

    assert main(f"pack {saved} --out {tmp_path}/shards --workers 1".split()) == 0
    assert main(f"segment {saved} --method events --out {tmp_path}/cuts".split()) == 0
    (packed,) = Shards(tmp_path / "shards").sources()
    assert packed.open().events == episode.events
    assert len(read_table(tmp_path / "cuts")[video.name]) == 2


@pytest.mark.parametrize("install", ["minestudio"], indirect=True)
def test_a_policy_plays_a_task_from_the_command_line(install, tmp_path):
    checkpoint = save(tiny_vpt("minecraft"), tmp_path / "vpt.ckpt")
    task = tmp_path / "look.yaml"
    task.write_text("world: minecraft\nevent: use_item:torch\nsteps: 3")
    options = f"--checkpoint {checkpoint} --episodes 2 --videos 1 --record {tmp_path}/saved"

    assert main(f"play {task} {options} --out {tmp_path}/out".split()) == 0

    outcomes = json.loads((tmp_path / "out/metrics.json").read_text())["outcomes"]
    assert [outcome["notes"]["game"]["backend"] for outcome in outcomes] == ["minestudio"] * 2
    assert len(list(tmp_path.glob("saved/look-*.mp4"))) == 2
    assert len(list(tmp_path.glob("out/videos/*.mp4"))) == 1


def test_a_recording_of_format_1_opens():
    episode = craftzoo.read(VERSION_1 / "chop.mp4")

    assert (len(episode), episode.events) == (3, {2: ("mine_block:oak_log",)})
    assert episode.actions["buttons"].tolist() == [1, 4, 0]
    assert episode.camera[0].tolist() == [0, 0.625]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade craftzoo"),
        ({"idle": [True]}, "does not fit the video's 3 frames"),
        ({"actions": {"buttons": [0, 0, 9000], "camera": [0, 0, 0]}}, "from 0 to 8640"),
        ({"events": {"3": ["mine_block:dirt"]}}, "steps of the video"),
        ({"kind": None}, "its kind is None"),
    ],
)
def test_a_log_that_does_not_fit_is_refused(tmp_path, change, message):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    log = tmp_path / "chop.mp4.play.json"
    log.write_text(json.dumps(json.loads(log.read_text()) | change))

    with pytest.raises(InputError, match=message):
        craftzoo.read(tmp_path / "chop.mp4")
