"""An installed package that adds a model, a detector, a reader and a world, and a broken one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from craftzoo.errors import InputError
from craftzoo.plugins import find_class, registered

PACKAGE = """
from dataclasses import dataclass

import numpy as np

from craftzoo.io.files import fingerprint
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.recordings.readers import FileReader
from craftzoo.segmentation.detector import Detector
from craftzoo.zoo.vpt import VPT


class Reflex(VPT):
    pass


@dataclass
class Every(Detector):
    frames: int = 2

    def detect(self, signals):
        return range(0, signals.length, self.frames)


class Arrays(FileReader):
    suffixes = (".npy",)

    def read(self, path):
        return Episode(path.name, ArrayFrames(np.load(path), fingerprint(path)), 10)
"""
ADDED = {
    "models": ("reflex", "addon:Reflex"),
    "detectors": ("every", "addon:Every"),
    "readers": ("arrays", "addon:Arrays"),
    "worlds": ("corridor", "addon_world:Corridor"),
}


def install(site, name, entry_points):
    (folder := site / f"{name}-1.0.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    groups = (f"[craftzoo.{kind}]\n{key} = {path}\n" for kind, (key, path) in entry_points.items())
    (folder / "entry_points.txt").write_text("".join(groups))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "addon.py").write_text(PACKAGE)
    shutil.copy(Path(__file__).with_name("corridor.py"), site / "addon_world.py")
    install(site, "addon", ADDED)
    (site / "faulty.py").write_text("raise RuntimeError('no licence server')")
    install(site, "faulty", dict.fromkeys(ADDED, ("broken", "faulty:Anything")))
    install(site, "usurper", {"worlds": ("crafter", "faulty:Crafter")})
    return site


def test_list_shows_installed_classes_without_importing_them_or_pytorch(site, monkeypatch):
    script = "import sys; from craftzoo.cli.main import main; main(['list']); print(*sys.modules)"
    monkeypatch.setenv("PYTHONPATH", str(site))

    printed = subprocess.check_output([sys.executable, "-c", script], text=True)

    *listed, modules = printed.splitlines()
    sections = {text.split()[0].lower(): text for text in "\n".join(listed).split("\n\n")}
    built_in = {"models": "vpt", "detectors": "sbd", "readers": "video", "worlds": "crafter"}
    for kind, (name, path) in ADDED.items():
        rows = {line.split()[0]: line for line in sections[kind].splitlines()[1:]}
        assert path.replace(":", ".") in rows[name]
        assert {built_in[kind], "broken"} <= rows.keys()
    assert not {"torch", "addon", "faulty"} & set(modules.split())


def test_a_package_cannot_replace_a_built_in_name(site, monkeypatch):
    monkeypatch.syspath_prepend(site)

    assert registered("world", {"crafter": "ours:World"})["crafter"] == "ours:World"


def test_asking_for_a_broken_class_names_the_cause(site, monkeypatch):
    monkeypatch.syspath_prepend(site)

    with pytest.raises(InputError, match=r"faulty:Anything .*RuntimeError: no licence server"):
        find_class("broken", "world", {}, object)
    with pytest.raises(InputError, match="Did you mean 'corridor'"):
        find_class("coridor", "world", {}, object)


@pytest.mark.slow
def test_an_installed_reader_and_detector_work_beside_broken_ones(site, installed, tmp_path):
    np.save(tmp_path / "play.npy", np.zeros((10, 8, 8, 3), np.uint8))
    options = ["--method", "every", "--frames", 4, "--report", "false", "--out", "cuts"]

    done = installed("segment", "play.npy", *options, env={"PYTHONPATH": str(site)})

    row = json.loads((tmp_path / "cuts/boundaries.jsonl").read_text())
    assert row["boundaries"] == [[0, 3], [4, 7], [8, 9]]
    assert "warning: The installed reader broken was skipped" in done.stderr


@pytest.mark.slow
def test_an_installed_model_trains_and_plays_in_an_installed_world(site, installed, tmp_path):
    env = {"PYTHONPATH": str(site)}
    encoder = {"kind": "patch", "size": [32, 32], "patch": 8, "hidden": 4, "features": 4}
    model = {"encoder": encoder, "width": 8, "heads": 2, "blocks": 1}
    (tmp_path / "walk.yaml").write_text("world: corridor\nevent: exit\nsteps: 8\n")
    settings = [f"--model.{name}={json.dumps(value)}" for name, value in model.items()]

    installed("record", "walk.yaml", "--episodes", 4, "--workers", 1, "--out", "data", env=env)
    installed(
        *("fit", "--model", "reflex", "--model.action_space", "auto", *settings),
        *("--data.root", "data", "--data.batch_size", 2),
        *("--trainer.max_steps", 1, "--trainer.default_root_dir", "fit"),
        env=env,
    )
    play = ["play", "walk.yaml", "--checkpoint", "fit/last.ckpt", "--episodes", 1, "--out", "out"]
    installed(*play, env=env)  # It needs no --model_class, because the class is installed.

    assert "addon.Reflex" in (tmp_path / "fit/config.yaml").read_text()
    assert len(json.loads((tmp_path / "out/metrics.json").read_text())["outcomes"]) == 1
