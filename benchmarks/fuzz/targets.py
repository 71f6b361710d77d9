"""The readers that are fuzzed. Each starts from valid files: the tests' own, or some made here."""

import io
import pickle
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch

import craftzoo
from benchmarks.fuzz.mutations import CSV, JSON, JSON_LINES, WORDS, YAML, Codec
from benchmarks.fuzz.running import Setup, Target
from craftzoo.agents.language import LanguageModel, Message
from craftzoo.agents.planning import LanguagePlanner, PlanMemory
from craftzoo.agents.planning.planners import Situation, fitted
from craftzoo.agents.planning.plans import check
from craftzoo.agents.recipe_answers import ask_instruction
from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.datamodules import Shards
from craftzoo.io.config_files import find_config
from craftzoo.recordings.contractor.log import read_log
from craftzoo.segmentation.table import read_table
from craftzoo.stages.plan import read_plan
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.training.sizes import check_sizes
from craftzoo.worlds.rules import find_rules
from craftzoo.worlds.tasks import load_task
from tests import conformance, synthetic
from tests.paths import STORED
from tests.recordings.game import toy

_PIPELINE = """\
independent: true
values:
  seeds: [1, 2]
  rate: 1e-4
  arms: {plain: null, cut: "--data.table '{data}/my table'"}
stages:
  data: record crafter --episodes 4 --out {here}
  for arm in arms:
    for seed in seeds:
      model: fit {arm} --seed_everything {seed} --model.learning_rate={rate}
    each: compare {model} --out {out}/each
"""


def _copy(fixture: str, folder: Path) -> None:
    shutil.copytree(STORED / fixture, folder, dirs_exist_ok=True)


def log(folder: Path) -> Target:
    """With ticks and without, as damage is placed by them if they are there."""
    lines = list(synthetic.play(24, events={5: "mine_block:oak_log"}))
    ticked = [line | {"tick": 100 + step, "milli": 50 * step} for step, line in enumerate(lines)]
    paths = [synthetic.write_log(folder / f"{n}.jsonl", x) for n, x in enumerate((lines, ticked))]

    def read() -> object:
        return [read_log(path, lengths) for path in paths for lengths in ([24], ())]

    return Target(read, {path.name: JSON_LINES for path in paths})


def manifest(folder: Path) -> Target:
    _copy("shards_v1", folder / "1")
    _copy("format_2/shards", folder / "2")

    def read() -> None:
        for shards in map(Shards, ("1", "2")):
            shards.check()
            shards.split("train")
            for name in shards.names:
                list(shards.read(name).frames.read([0]))

    return Target(read, {"1/manifest.json": JSON, "2/manifest.json": JSON})


def model_file(folder: Path) -> Target:
    weights = conformance.publish(conformance.manifest("vpt_tiny"), folder)
    path = weights.with_suffix(".model")
    net, temperature = read_model_file(path)
    args = {"net": {"args": net}, "pi_head_opts": {"temperature": temperature}}
    values = pickle.dumps({"model": {"args": args}})  # without the classes that the file names
    codec = Codec(lambda _: pickle.loads(values), pickle.dumps)
    return Target(lambda: craftzoo.load(weights), {path.name: codec})


def pipeline(folder: Path) -> Target:
    """The plan is read, and none of its stages is run."""
    (path := folder / "pipeline.yaml").write_text(_PIPELINE)
    return Target(lambda: read_plan(path, folder, {}), {path.name: YAML})


class _Canned(LanguageModel):
    """Answers with the text in a file."""

    def complete(self, messages: Sequence[Message], max_tokens: int) -> str:
        return Path(self.name).read_bytes().decode(errors="replace")


def _situation(**more: object) -> Situation:
    rules = find_rules(load_task("crafter/stone_pickaxe"))
    return Situation(rules=rules, final=rules.recipes["make_stone_pickaxe"], held={}, **more)


def plan(folder: Path) -> Target:
    goals = "collect_wood 4\nplace_table 1\nmake_wood_pickaxe 1\ncollect_stone 1"
    (folder / "plan.txt").write_text(f"Here is a plan:\n{goals}\n5. make_stone_pickaxe (1)\n")
    model, situation = _Canned("plan.txt", retries=0), _situation()
    return Target(lambda: LanguagePlanner(model).propose(situation), {"plan.txt": WORDS})


def recipe(folder: Path) -> Target:
    (folder / "recipe.txt").write_text("Put coal to 37, a stick in cell 40,\nresult -> 9.")
    model = _Canned("recipe.txt", retries=0)
    return Target(lambda: ask_instruction(model, "torch"), {"recipe.txt": WORDS})


def memory(folder: Path) -> Target:
    """A damaged entry is passed over with a warning, which counts as a refusal."""
    _copy("memory-1", folder)
    rules = _situation().rules

    def read() -> None:
        if (kept := PlanMemory(folder)).warnings:
            raise craftzoo.InputError(kept.warnings[0])
        for entry in kept.search("crafter", list(rules.recipes), [0.125] * 64):
            if all(goal.recipe in rules.recipes for goal in entry.plan):
                check(rules, fitted(entry.plan, rules, rules.recipes[entry.task]), entry.inventory)

    return Target(read, {path.name: JSON for path in folder.glob("plan-*.json")})


def game(folder: Path) -> Target:
    (folder / "game.yaml").write_text(toy.GAME)
    for name in ("csv", "jsonl"):
        toy.write_run(folder / f"{name}.mp4", 12, suffix=f".{name}")
    files = {"game.yaml": YAML, "csv.csv": CSV, "jsonl.jsonl": JSON_LINES}
    return Target(lambda: [craftzoo.read(video) for video in ("csv.mp4", "jsonl.mp4")], files)


def table(folder: Path) -> Target:
    shutil.copy(STORED / "segments-v1.jsonl", "segments.jsonl")
    (folder / "boundaries.jsonl").write_text('{"file": "a.mp4", "boundaries": [[0, 4], [5, 9]]}\n')
    files = {"segments.jsonl": JSON_LINES, "boundaries.jsonl": JSON_LINES}
    return Target(lambda: [read_table(name) for name in files], files)


def labels(folder: Path) -> Target:
    """Those of `label`, and the log of a rollout."""
    _copy("labels_v1", folder)
    _copy("play_v1", folder)
    files = {"play.mp4.labels.json": JSON, "chop.mp4.play.json": JSON}
    return Target(lambda: [craftzoo.read(video) for video in ("play.mp4", "chop.mp4")], files)


def task(folder: Path) -> Target:
    names = {"crafter.yaml": "crafter/collect_stone", "crafting.yaml": "crafting/task1"}
    for name, shipped in names.items():
        shutil.copy(find_config(f"tasks/{shipped}", "event"), folder / name)
    return Target(lambda: [load_task(name) for name in names], dict.fromkeys(names, YAML))


def _saved(value: object) -> bytes:
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


def checkpoint(folder: Path) -> Target:
    saved = torch.load(STORED / "checkpoints/groot-1.ckpt")
    kept = {key: saved[key] for key in ("craftzoo", "hyper_parameters", "state_dict")}
    (folder / "last.ckpt").write_bytes(_saved(kept))
    codec = Codec(lambda data: torch.load(io.BytesIO(data)), _saved)
    return Target(lambda: craftzoo.load("last.ckpt"), {"last.ckpt": codec})


def export(folder: Path) -> Target:
    _copy("export-1", folder)
    return Target(lambda: craftzoo.load(folder), {"config.json": JSON, "model.safetensors": None})


def config(folder: Path) -> Target:
    """A training config is parsed and measured. A model within the limits may be large."""
    shutil.copy(find_config("vpt/small", "model"), path := folder / "fit.yaml")

    def read() -> None:
        parser = Parser("fit", "", Arguments([path], ["--data.root=data"]))
        check_sizes(parser.config.as_dict(), None)

    return Target(read, {path.name: YAML})


TARGETS: dict[str, tuple[Setup, float]] = {
    setup.__name__: (setup, share)
    for share, setups in (
        (1.0, (log, manifest, pipeline, plan, recipe, memory, table)),
        (0.5, (model_file, game, labels, task)),
        (0.1, (export, checkpoint)),
        (0.02, (config,)),
    )
    for setup in setups
}
"""Each with its share of `--cases`, which is less for the slow ones."""
