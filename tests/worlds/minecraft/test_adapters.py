"""Both back ends, through the real worker process, against the stand-ins."""

import ast
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from craftzoo.agents.rollout import rollout
from craftzoo.cli.main import main
from craftzoo.errors import InputError
from craftzoo.evaluation.playing import play_to_folder
from craftzoo.worlds.minecraft import game, world
from craftzoo.worlds.minecraft.world import MinecraftWorld
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import WorldLost, world_seeds

only_minerl = pytest.mark.parametrize("install", ["minerl"], indirect=True)
only_minestudio = pytest.mark.parametrize("install", ["minestudio"], indirect=True)
LOGS = ["mine_block:oak_log", "mine_block:birch_log"]
CHOP = Task(name="chop", world="minecraft", event="chop", any_of=LOGS, steps=8)
SET_UP = 5  # ticks


class Chopper:
    def begin(self, task, slots):
        assert len(slots) == 1

    def act(self, rows, frames):
        return [{"attack": True, "drop": 1.0, "camera": np.array([[0.0, 1.0]])}]


def test_a_world_is_set_up_and_reports_what_its_actions_bring(install):
    start = {"inventory": {"oak_log": 70, "iron_axe": 1}, "biome": "forest", "locked": ["hotbar"]}
    with MinecraftWorld(start=start) as minecraft:
        frame, info = minecraft.reset(seed=np.int64(5))
        action = {"attack": 1, "hotbar.3": 1, "camera": [2, 0]}
        later = [minecraft.step(action)[-1] for _ in range(5)]

    assert minecraft.observation_space.contains(frame)
    assert frame.flags.writeable
    assert frame[[0, -1], 0].tolist() == [[0, 0, 0], [200, 100, 50]]
    assert (info["events"], info["inventory"]) == ((), start["inventory"])
    assert info["notes"]["game"]["backend"] == install.name
    assert (info["slots"] is None) == (install.name == "minerl")
    assert install.calls("reset") == [{"seed": 5, "biome": "forest"}]
    chopped = ("hold:log", "hold:oak_log", "mine_block:oak_log")
    assert [one["events"] for one in later] == [(), (), (), chopped, ()]
    assert (later[-1]["place"]["pitch"], later[-1]["held"]) == (10, "oak_log")
    assert len(install.calls("close")) == 1
    assert not list(install.folder.glob("craftzoo-*"))


def test_episodes_share_a_game_and_each_is_seeded(install, monkeypatch):
    monkeypatch.setattr(world, "EPISODES_A_GAME", 3)

    outcomes = rollout(CHOP, Chopper(), episodes=4, seed=2)

    assert [call["seed"] for call in install.calls("reset")] == list(world_seeds("play", 2, 4))
    assert [outcome.events["chop"] for outcome in outcomes] == [2] * 4
    assert len(install.calls("launch")) == 2


@pytest.mark.parametrize(
    ("install", "fault", "cause"),
    [
        ("minerl", "disconnect", "connection failed"),
        ("minerl", "busy", "timed out"),
        ("minerl", "crash", "ended with status 3"),
        ("minestudio", "disconnect", "connection failed"),
        ("minestudio", "hang", "did not answer"),
        ("minestudio", "exit", "SystemExit"),
    ],
    indirect=["install"],
)
def test_a_lost_game_is_started_again_and_its_episode_not_counted(
    install, monkeypatch, fault, cause
):
    install.fail_with([fault, SET_UP + 6])

    class Impatient(Chopper):  # With the step that hangs alone, so that a slow machine passes too.
        steps = 0

        def act(self, rows, frames):
            self.steps += 1
            monkeypatch.setattr(
                game, "STEPPING", 0.3 if (fault, self.steps) == ("hang", 6) else 120
            )
            return super().act(rows, frames)

    with pytest.warns(UserWarning, match=f"{cause}.*Episode 0 was not counted"):
        (outcome,) = rollout(CHOP, Impatient(), episodes=1)

    assert (outcome.steps, outcome.events["chop"]) == (8, 2)
    assert len(install.calls("launch")) == 2
    assert len(list(install.folder.glob("*.log"))) == 1


@only_minerl
@pytest.mark.filterwarnings("ignore:Minecraft failed")
def test_restarts_are_bounded_and_finished_episodes_are_kept(install, tmp_path):
    install.fail_with(["disconnect", 2 * SET_UP + 9], *[["busy", 0]] * 20)

    metrics = play_to_folder(CHOP, Chopper(), tmp_path / "out", {}, episodes=30, seed=0, videos=0)

    assert (metrics["success_rate"], len(metrics["outcomes"]), metrics["lost"]) == (1, 1, 29)
    assert len(install.calls("launch")) == 6
    with pytest.raises(WorldLost, match=r"no episode ended in 3 tries.*timed out"):
        rollout(CHOP, Chopper(), episodes=1)


def test_death_ends_an_episode_that_counts(install):
    install.fail_with(["die", SET_UP + 2])
    with MinecraftWorld() as minecraft:
        minecraft.reset(seed=1)
        assert [minecraft.step({})[2] for _ in range(2)] == [False, True]
        with pytest.raises(ResetNeeded):
            minecraft.step({})
        minecraft.reset(seed=1)
        with pytest.raises(InputError, match="a pitch and a yaw"):
            minecraft.step({"camera": [np.nan, 0]})

    assert len(install.calls("launch")) == 1


@only_minerl
def test_a_game_that_outlives_its_close_is_ended(install):
    install.fail_with(["linger", 0])

    rollout(CHOP, Chopper(), episodes=1)

    assert install.calls("launch")
    assert not install.survivors()


@only_minerl
def test_a_hung_game_does_not_outlive_a_killed_craftzoo(install):
    install.fail_with(["hang", 1])
    script = (
        "from craftzoo.worlds.minecraft import game; game.CLOSING = 0.1; "
        "game.Game({'stacks': [], 'biome': None, 'commands': []}).reset(1)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        while not install.calls("hang") and parent.poll() is None:
            time.sleep(0.05)
        parent.kill()

    assert install.calls("hang")
    assert not install.survivors()


@only_minestudio
def test_commands_run_at_every_reset_and_bring_no_events(install):
    start = {"commands": ["/time set night"], "summon": {"cow": 2}, "world_seed": 77}
    task = Task(name="night", world="minecraft", event="use_item:bow", steps=2, start=start)

    outcomes = rollout(task, Chopper(), episodes=2)

    verbs = [command.split()[0] for command in install.calls("command")]
    assert verbs == ["/gamerule", "/time", "/summon", "/summon", "/spreadplayers"] * 2
    assert [call["seed"] for call in install.calls("reset")] == [77, 77]
    assert not any(outcome.events for outcome in outcomes)


@only_minerl
def test_minerl_refuses_a_task_that_needs_commands(install):
    with pytest.raises(InputError, match=r"MineRL has none\. Play it in MineStudio"):
        MinecraftWorld(start={"commands": ["/time set night"]}).reset()


@only_minerl
def test_the_minerl_of_pypi_is_refused_with_the_right_command(
    install, tmp_path, monkeypatch, capsys
):
    (tmp_path / "minerl/data").mkdir(parents=True)
    (tmp_path / "minerl/__init__.py").touch()
    (tmp_path / "minerl-0.4.4.dist-info").mkdir()
    (tmp_path / "minerl-0.4.4.dist-info/METADATA").write_text("Name: minerl\nVersion: 0.4.4\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    assert main(["minecraft"]) == 2

    error = capsys.readouterr().err
    assert "minerl 0.4.4" in error
    assert "pip install git+https://github.com/minerllabs/minerl@v1.0.2" in error


@only_minestudio
@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("MINESTUDIO_DIR", "nowhere", "engine is not at.*check_engine"),
        ("PYTHONPATH", "", "does not have minestudio.*pip install minestudio"),
        ("CRAFTZOO_MINECRAFT_PYTHON", "no-python", "no such program"),
        ("CRAFTZOO_MINECRAFT_PYTHON", "false", "ended with status 1"),
        ("CRAFTZOO_MINECRAFT_BACKEND", "malmo", "Set it to minestudio or minerl"),
    ],
)
def test_a_broken_install_is_named_and_not_retried(install, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)

    with pytest.raises(InputError, match=message) as caught:
        rollout(CHOP, Chopper(), episodes=2)

    assert not isinstance(caught.value, WorldLost)


@only_minerl
def test_a_wrapper_may_print_before_the_worker_starts(install, monkeypatch):
    python = os.environ["CRAFTZOO_MINECRAFT_PYTHON"] or sys.executable
    wrapper = f"""sh -c 'printf "Starting a display"; "$@"' sh {json.dumps(python)}"""
    monkeypatch.setenv("CRAFTZOO_MINECRAFT_PYTHON", wrapper)
    monkeypatch.delenv("CRAFTZOO_MINECRAFT_BACKEND")

    assert rollout(CHOP, Chopper(), episodes=1)[0].success_step == 4


@only_minerl
def test_an_xvfb_run_that_merges_its_streams_spoils_no_reply(install, monkeypatch):
    python = os.environ["CRAFTZOO_MINECRAFT_PYTHON"] or sys.executable
    monkeypatch.setenv("CRAFTZOO_MINECRAFT_PYTHON", f"xvfb-run -a {json.dumps(python)}")

    assert rollout(CHOP, Chopper(), episodes=1)[0].success_step == 4


@only_minerl
def test_what_a_merging_wrapper_says_reaches_the_log(install, monkeypatch):
    monkeypatch.setenv("CRAFTZOO_MINECRAFT_PYTHON", "xvfb-run -a no-python")

    with pytest.raises(InputError, match="ended with status 127"):
        rollout(CHOP, Chopper(), episodes=1)

    (log,) = install.folder.glob("*.log")
    assert "no-python" in log.read_text()


@only_minestudio
@pytest.mark.skipif(sys.platform == "darwin", reason="There, MineStudio starts Java directly.")
def test_minestudio_without_xvfb_run_is_refused_even_with_a_display(install, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setenv("PATH", str(install.folder))

    with pytest.raises(InputError, match="through xvfb-run, even when DISPLAY is set"):
        rollout(CHOP, Chopper(), episodes=1)
    assert not install.calls("launch")


@only_minerl
@pytest.mark.parametrize("chosen", [False, True])
def test_the_games_own_log_is_named_after_a_crash(install, tmp_path, monkeypatch, chosen):
    if chosen:
        monkeypatch.setenv("MALMO_MINECRAFT_OUTPUT_LOGDIR", str(tmp_path / "mine"))
    install.fail_with(["disconnect", SET_UP + 2])

    with pytest.warns(UserWarning, match="the game's own log is") as caught:
        rollout(CHOP, Chopper(), episodes=1)

    log = Path(re.search(r"own log is (\S+\.log)", str(caught[0].message))[1])
    assert "OutOfMemoryError" in log.read_text()
    assert log.is_relative_to(tmp_path / "mine" if chosen else install.folder)


@only_minerl
def test_a_missing_minerl_is_answered_with_its_install_line(install, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "")

    with pytest.raises(InputError, match=r"pip install git\+https://\S+/minerl@v1.0.2"):
        rollout(CHOP, Chopper(), episodes=1)


def test_the_worker_needs_only_python_3_8_and_numpy():
    imported = set()
    for path in Path(game.__file__).with_name("worker").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)

    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy"}
    assert "pickle" not in imported


def test_the_check_tries_everything(install, capsys):
    assert main(["minecraft"]) == 0

    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 9
    assert install.name in lines[0]
