import json
from functools import cache

import pytest
import yaml

from craftzoo.checkpoints.exported import export
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.segment import segment
from tests import conformance
from tests.faults.jobs import run
from tests.io.downloads.host import serving
from tests.synthetic import write_recording
from tests.training import tiny
from tests.zoo.mineclip import tiny as mineclip


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """Recordings, their shards and segments, a predictor and its config. Nothing may change it."""
    home = tmp_path_factory.mktemp("home")
    for seed in range(3):
        write_recording(home / f"videos/{seed}.mp4", 40 + seed, seed, {20: "mine_block:dirt"})
    pack(home / "videos", home / "shards", size=(6, 8), workers=1)
    segment(home / "shards", out=home / "segments", method="fixed", mean_length=10, report=False)
    export(tiny.vpt(action_space="minecraft"), home / "predictor")
    config = yaml.safe_load(tiny.write_config(home / "vpt.yaml", home / "shards").read_text())
    config["model"]["init_args"]["action_space"] = "minecraft"
    (home / "vpt.yaml").write_text(yaml.safe_dump(config))
    return home


@pytest.fixture(scope="session")
def words(home):
    """The words of a small command of each kind, given its folder."""

    @cache
    def model(kind):
        if kind == "idm":
            return conformance.publish(conformance.manifest("idm_tiny"), home)
        return export(mineclip.mineclip(), home / kind)

    @cache
    def finished(command):
        run(words(command, home / command))
        return home / command

    weights, drag = f"--ckpt_path={home}/predictor", "crafting/task1"
    videos, shards, cpu = home / "videos", home / "shards", "--device=cpu"
    predictor, training = f"--checkpoint={home}/predictor", f"--config={home}/vpt.yaml"
    pipeline = {"stages": {"data": f"pack {videos} --workers 1 --out {{here}}"}}
    (home / "pipeline.yaml").write_text(yaml.safe_dump(pipeline))
    task = {"world": "crafter", "event": "collect_wood", "steps": 6}
    tasks = [home / "wood.yaml", home / "drink.yaml"]
    tasks[0].write_text(yaml.safe_dump(task | {"text": "collect wood"}))
    tasks[1].write_text(yaml.safe_dump(task | {"text": "drink", "event": "collect_drink"}))
    with serving() as host:
        host.files |= {"a.mp4": b"video" * 4000, "a.jsonl": b"log" * 100}
        (home / "index.json").write_text(json.dumps({"basedir": host.url, "relpaths": ["a"]}))
        table = f"--table={home}/segments"
        lines = {
            "pack": lambda: [videos, "--workers=2"],
            "record": lambda: ["crafter", "--episodes=2", "--steps=5", "--workers=2"],
            "segment": lambda: [
                videos,
                predictor,
                "--mean_length=10",
                "--clips",
                "--report=false",
                cpu,
            ],
            "label": lambda: [videos, "--checkpoint", model("idm"), cpu],
            "embed": lambda: [shards, "--checkpoint", model("mineclip"), cpu],
            "fit": lambda: [training, "--checkpoint_seconds=0"],
            "validate": lambda: [training, weights],
            "test": lambda: [training, weights, "--data.test_fraction=0.3"],
            "predict": lambda: [training, weights],
            "score": lambda: [home / "segments", "--truth", home / "segments"],
            "craft": lambda: ["stick", "--agent=demonstrator", "--episodes=1"],
            "compare": lambda: [finished("matrix")],
            "trial": lambda: [drag, "--checkpoint=crafting-task1", "--groups=1", "--episodes=1"],
            "table": lambda: [finished("trial")],
            "skills export": lambda: [finished("skills")],
            "run": lambda: [home / "pipeline.yaml"],
            "play": lambda: [tasks[0], "--checkpoint=crafter-vpt", "--episodes=1", cpu],
            "matrix": lambda: [*tasks, "--checkpoint=crafter-steve1", "--episodes=2", cpu],
            "skills": lambda: ["build", shards, table, "--backbone=pixels", "--clusters=2", cpu],
            "export": lambda: [home / "predictor"],
            "download": lambda: [home / "index.json"],
        }

        def words(command, out):
            line = lines[command]()
            option = "--trainer.default_root_dir" if training in line else "--out"
            return [str(word) for word in (*command.split(), *line, option, out)]

        yield words
