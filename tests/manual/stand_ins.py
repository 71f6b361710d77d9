"""Small things at the paths that the pages use. Each is made when it is first named."""

import json
import shutil
from contextlib import chdir
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from craftzoo.checkpoints import registry
from craftzoo.checkpoints.cache import folder_of, is_here
from craftzoo.recordings.video.writing import write_video
from tests import conformance
from tests.recordings.datasets.made import lerobot
from tests.synthetic import numbered_frames, write_recording

_EVENTS = {20: "mine_block:oak_log", 45: "craft_item:oak_planks"}
_CASES = {
    "vpt": "vpt_tiny",
    "idm": "idm_tiny",
    "groot": "groot_tiny",
    "steve1": "steve1_tiny",
    "steve1_prior": "steve1_prior",
    "mineclip": "mineclip_tiny",
}
_OUTPUTS = ("--out", "--record", "--trainer.default_root_dir")


def _recordings(folder):
    for seed, name in enumerate(("wood.mp4", "stone.mp4")):
        write_recording(folder / name, 60, seed, _EVENTS)


def _video(path):
    write_video(path, numbered_frames(40), 20)


def _pusht(folder):
    state = ["agent_x", "agent_y", "block_x", "block_y", "block_angle"]
    heads = dict.fromkeys(("target_x", "target_y"), "number")
    for seed, split in enumerate(("dev", "test")):
        (folder / split).mkdir(parents=True)
        game = {"name": "pusht", "fps": 10, "state": state, "heads": heads}
        (folder / split / "game.yaml").write_text(json.dumps(game))
        rows = np.random.default_rng(seed).uniform(100, 400, (40, 7))
        header = ",".join([*state, *heads])
        np.savetxt(folder / split / f"{seed}.csv", rows, "%.2f", ",", header=header, comments="")


def _weights(case, path):
    made = conformance.publish(conformance.manifest(case), path.parent)
    made.rename(path)
    made.with_suffix(".model").rename(path.with_suffix(".model"))


# A function writes the path. Words are a `craftzoo` command, which may name other stand-ins.
STAND_INS = {
    "recordings": _recordings,
    "wood.mp4": lambda path: write_recording(path, 460, events=_EVENTS),
    "videos": lambda folder: _video(folder / "river.mp4"),
    "blocks": lerobot,
    "sets/pusht": _pusht,
    "holiday.mp4": _video,
    "weights/foundation-model-1x.weights": partial(_weights, "vpt_tiny"),
    "weights/steve1.weights": partial(_weights, "steve1_tiny"),
    "data/minecraft": "pack recordings --out data/minecraft",
    "data/crafter": "record crafter --daylight true --out data/crafter",
    "data/held_out": "record crafter --seed 1000 --daylight true --out data/held_out",
    "runs/skills": "segment recordings --method events --out runs/skills",
    "runs/cuts": "segment data/crafter --method events --out runs/cuts",
    "runs/vpt": "fit --config vpt/crafter --data.root data/crafter "
    "--trainer.default_root_dir runs/vpt",
    "runs/groot": "fit --config groot/crafter --data.root data/crafter --data.table runs/cuts "
    "--init_from crafter-vpt --trainer.default_root_dir runs/groot",
    "runs/demo": "run demo --out runs/demo",
}
INDEX = "all_10xx_Jun_29.json"


def without_checksums(entries):
    return [replace(e, files=tuple(replace(f, checksum=None) for f in e.files)) for e in entries]


def inputs_of(words):
    return [word for before, word in pairwise(["", *words]) if before not in _OUTPUTS]


def stand_in_for(word):
    return next((path for path in STAND_INS if Path(word).is_relative_to(path)), None)


class Store:
    """Keeps the stand-ins in `folder`, and offers OpenAI's index of recordings from `host`."""

    def __init__(self, folder, host):
        self.folder, self.host = folder, host

    def supply(self, words, craftzoo_command):
        """Put here what `words` name and no earlier example has made."""
        entries = {entry.name: entry for entry in registry.published()}
        for word in words:
            if word in entries:
                for name in (word, *entries[word].companions.values()):
                    _cache(entries[name])
            elif word == INDEX:
                self._offer_recordings()
            elif (path := stand_in_for(word)) and not Path(path).exists():
                shutil.copytree(self._made(path, craftzoo_command), ".", dirs_exist_ok=True)

    def _made(self, path, craftzoo_command):
        """A folder that holds `path`, and what it was made from."""
        folder, recipe = self.folder / path.replace("/", "-"), STAND_INS[path]
        if not folder.exists():
            (folder / path).parent.mkdir(parents=True)
            with chdir(folder):
                if callable(recipe):
                    recipe(Path(path))
                else:
                    assert craftzoo_command(recipe.split()) == 0
        return folder

    def _offer_recordings(self):
        folder = self._made("recordings", None) / "recordings"
        self.host.files |= {f"data/{path.name}": path.read_bytes() for path in folder.glob("[!.]*")}
        videos = [name for name in self.host.files if name.endswith(".mp4")]
        Path(INDEX).write_text(json.dumps({"basedir": f"{self.host.url}/", "relpaths": videos}))


def _cache(entry):
    """Put a conformance case where the published files would be downloaded to."""
    if is_here(entry):
        return
    folder = folder_of(entry)
    made = conformance.publish(conformance.manifest(_CASES[entry.family]), folder)
    if made.is_file():
        for file in entry.files:
            made.with_suffix(Path(file.name).suffix).rename(folder / file.name)
