"""Every stored format: a small file of each version opens, and one of a newer version is refused.

Never change a fixture. Raising a module's `FORMAT` fails here until the new version has its own.
"""

import json
import re
import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from safetensors.numpy import save_file

import craftzoo
from craftzoo.agents.planning import PlanMemory
from craftzoo.datamodules import Shards
from craftzoo.datamodules.embeddings import Embeddings
from craftzoo.evaluation.compare import compare
from craftzoo.evaluation.table import tabulate
from craftzoo.pipelines.skills import open_library
from craftzoo.segmentation.clock import read_clocks
from craftzoo.segmentation.table import Segment, read_table
from craftzoo.skills.exports import exported_prompts
from craftzoo.skills.renames import with_earlier_names
from craftzoo.stages.state import PipelineState
from tests.paths import ROOT, STORED
from tests.reaching import reaches

NEVER_READ = ("craftzoo.skills.search", "craftzoo.inference.segmenting.summary")


class Format(NamedTuple):
    """`fixtures` has, for each version from 1, its path and what `read` finds in it."""

    module: str
    marked: str  # the file that holds the version, if a fixture is a folder
    read: Callable
    fixtures: list[tuple[str, object]]


def whole(episode):
    frames = list(episode.frames.read()) if episode.has_frames else episode
    state = () if episode.state is None else (episode.state.tolist(),)
    lengths = {len(actions) for actions in episode.actions.values()}
    return episode.action_space.name, len(frames), lengths, *state


def learnt_cuts(path):
    (segments,) = craftzoo.segment(reaches(9, 4)[0], learnt=path).segments.values()
    return [(segment.first, segment.label) for segment in segments]


def shards(folder):
    return [whole(source.open()) for source in Shards(folder).sources()]


def video(folder):
    return whole(craftzoo.read(next(folder.glob("*.mp4"))))


def model(path):
    loaded = craftzoo.load(path)
    return loaded.family, loaded.action_space.name, sum(p.numel() for p in loaded.parameters())


def prompts(folder):
    return {event: len(craftzoo.read(path)) for event, (path,) in exported_prompts(folder).items()}


def embeddings(folder):
    kept = Embeddings(folder)
    names = json.loads((folder / "embeddings.json").read_text())["recordings"]
    return {name: kept.video(name, range(row["steps"])).shape for name, row in names.items()}


FORMATS = {
    "Shards": Format(
        "craftzoo.datamodules.manifest",
        "manifest.json",
        shards,
        [
            ("shards_v1", [("crafter", 20, {20}), ("crafter", 35, {35})]),
            ("format_2/shards", [("fetch", 10, {10})]),
            ("format_3/shards", [("arm", 5, {5}, [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]])]),
        ],
    ),
    "Segment tables": Format(
        "craftzoo.segmentation.table",
        "",
        lambda path: {name: [(s.first, s.last) for s in x] for name, x in read_table(path).items()},
        [("segments-v1.jsonl", {"a b.mp4": [(0, 9), (10, 10)], "é/b.npz": [(0, 4)]})],
    ),
    "Timestamps of segmented recordings": Format(
        "craftzoo.segmentation.clock",
        "",
        lambda path: {name: x.frames_during(0.2, 0.2) for name, x in read_clocks(path).items()},
        [("times-v1.jsonl", {"even.mp4": (4, 4), "varying.mp4": (1, 1)})],
    ),
    "What `segment` learnt from examples": Format(
        "craftzoo.segmentation.examples.stored",
        "",
        learnt_cuts,
        [("learnt-1.safetensors", [(0, "left"), (36, "left"), (98, "right")])],
    ),
    "Corrections of a run": Format(
        "craftzoo.segmentation.corrections",
        "corrections.jsonl",
        lambda folder: [(s.first, s.last, s.label) for s in read_table(folder)["a.mp4"]],
        [("corrections-1", [(0, 11, "walk"), (12, 19, None)])],
    ),
    "Checkpoints": Format(
        "craftzoo.zoo.model",
        "",
        model,
        [
            ("checkpoints/vpt-1.ckpt", ("vpt", "crafter", 1261)),
            ("format_2/vpt.ckpt", ("vpt", "fetch", 485)),
        ],
    ),
    "Exported folders": Format(
        "craftzoo.zoo.model",
        "config.json",
        model,
        [
            ("export-1", ("vpt", "crafter", 1261)),
            ("format_2/export", ("vpt", "fetch", 485)),
        ],
    ),
    "Labels of a video": Format(
        "craftzoo.recordings.labels",
        "*.labels.json",
        video,
        [("labels_v1", ("minecraft", 3, {3})), ("format_2", ("fetch", 10, {10}))],
    ),
    "Logs of saved rollouts": Format(
        "craftzoo.recordings.played",
        "*.play.json",
        video,
        [("play_v1", ("minecraft", 3, {3}))],
    ),
    "Plans in a memory": Format(
        "craftzoo.agents.planning.memory",
        "plan-*.json",
        lambda folder: [(entry.task, len(entry.plan)) for entry in PlanMemory(folder).entries],
        [("memory-1", [("make_wood_pickaxe", 3)])],
    ),
    "Skill libraries": Format(
        "craftzoo.skills.stored",
        "library.json",
        lambda folder: [(skill.name, skill.segments) for skill in open_library(folder).skills],
        [("library-1", [("mine oak log", 1), ("unnamed 1", 1)])],
    ),
    "Names given in a library": Format(
        "craftzoo.skills.renames",
        "names.json",
        lambda folder: with_earlier_names({"a.mp4": [Segment(0, 9)]}, folder)["a.mp4"][0].label,
        [("names-1", "walk")],
    ),
    "Exported skills": Format(
        "craftzoo.skills.exports",
        "prompts.json",
        prompts,
        [("prompts-1", {"collect_wood": 5})],
    ),
    "Kept embeddings": Format(
        "craftzoo.datamodules.embeddings",
        "embeddings.json",
        embeddings,
        [("mineclip/embeddings-1", {"play-000.npz": (12, 8)})],
    ),
    "Trials": Format(
        "craftzoo.io.metrics_file",
        "metrics.json",
        lambda folder: tabulate([folder], folder.with_name("out"))["protocol"],
        [("trial_v1", {"groups": 2, "episodes": 1, "seed": 500})],
    ),
    "Matrices": Format(
        "craftzoo.io.metrics_file",
        "metrics.json",
        lambda folder: compare([folder], folder.with_name("out"))["settings"],
        [("matrix-1", {"episodes": 2, "seed": 5})],
    ),
    "Records of stages": Format(
        "craftzoo.stages.state",
        "stages.json",
        lambda folder: {name: entry.status for name, entry in PipelineState(folder).read().items()},
        [
            (
                "stages-1",
                dict.fromkeys(["data", "held_out", "predictor", "policy", "play"], 0),
            )
        ],
    ),
}
VERSIONS = [(name, n + 1) for name, form in FORMATS.items() for n in range(len(form.fixtures))]


def copied(form, version, folder):
    """The fixture, and the file in it that says its version."""
    source = STORED / form.fixtures[version - 1][0]
    path = Path((shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name))
    return path, next(path.glob(form.marked)) if source.is_dir() else path


def test_every_format_has_a_fixture_of_each_version_and_a_row_in_the_manual():
    package = ROOT / "craftzoo"
    folders = [package, *(path for path in package.iterdir() if path.is_symlink())]
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for folder in folders
        for path in folder.rglob("*.py")
        if re.search(r"^FORMAT\b.*=", path.read_text(), re.MULTILINE)
    }
    page = (ROOT / "docs/formats.md").read_text()

    assert modules - set(NEVER_READ) == {form.module for form in FORMATS.values()}
    for name, form in FORMATS.items():
        assert len(form.fixtures) == import_module(form.module).FORMAT, name
        assert f"| {name} | {', '.join(str(n) for one, n in VERSIONS if one == name)} |" in page


@pytest.mark.parametrize(("name", "version"), VERSIONS)
def test_each_version_opens_whole(name, version, tmp_path):
    form = FORMATS[name]
    path, marked = copied(form, version, tmp_path)

    if marked.suffix == ".ckpt":
        assert torch.load(marked)["craftzoo"]["format"] == version
    else:
        assert re.search(rf'"format\\?": {version}\b', marked.read_text("latin-1"))
    assert form.read(path) == form.fixtures[version - 1][1]


@pytest.mark.parametrize("name", FORMATS)
def test_a_newer_version_is_refused_whatever_else_it_holds(name, tmp_path):
    form = FORMATS[name]
    path, marked = copied(form, newest := len(form.fixtures), tmp_path)
    newer = {"format": newest + 1}
    if marked.suffix == ".ckpt":
        torch.save({"craftzoo": newer}, marked)
    elif marked.suffix == ".safetensors":
        save_file({}, marked, {"craftzoo": json.dumps(newer | {"kind": "craftzoo-learnt"})})
    else:
        kind = re.search(r'"kind": "([\w-]+)"', marked.read_text())
        marked.write_text(json.dumps(newer | {"kind": kind and kind[1], "craftzoo": newer}) + "\n")

    with pytest.raises(craftzoo.InputError, match=rf"{path.name}.* newer craftzoo.*Upgrade"):
        form.read(path)
