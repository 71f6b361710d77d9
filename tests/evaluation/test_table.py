"""The baselines' configs, and the way from recordings to Table 2."""

import json
import shutil
from collections import Counter

import pytest
import torch

import craftzoo
from craftzoo.agents.rollout import EpisodeSlot, Outcome
from craftzoo.agents.wrong_instructions import WrongInstructions
from craftzoo.checkpoints.transfer import start_from
from craftzoo.cli.main import main
from craftzoo.evaluation.trial import by_position, tally, worse_p
from craftzoo.io.config_files import find_config
from craftzoo.io.yaml_files import read_yaml
from craftzoo.pipelines.record import record
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.worlds.crafting.splits import TRAINING_PAIRS
from craftzoo.worlds.tasks import load_task
from tests.paths import STORED
from tests.stages.test_shipped_pipelines import run
from tests.training.tiny import command, json_lines

BASELINES = ("self_attention", "meta_learning", "equivariant_map", "equivariant", "object_heads")
TRIAL_V1 = STORED / "trial_v1"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("craftfactory")
    sizes = {"drag_episodes": 3, "recipe_episodes": 2, "groups": 2, "episodes": 1}
    run("craftfactory", out, models="object_heads", core_minutes=1e-4, **sizes)
    return out


@pytest.fixture(scope="module")
def drags(tmp_path_factory):
    out = tmp_path_factory.mktemp("drags")
    record("crafting", out, split="drags", episodes=4, annotations=False, workers=1)
    return out


@pytest.mark.slow
def test_the_pipeline_goes_from_nothing_to_the_table(finished):
    table = json.loads((finished / "metrics.json").read_text())["stages"]["table"]["metrics"]

    tasks = [f"crafting/task{number}" for number in range(1, 6)]
    cells = table["models"]["object_heads"]
    assert table["tasks"] == list(cells) == list(table["splits"]) == tasks
    assert [list(cell["controls"]) for cell in cells.values()][:2] == [
        ["other_item", "other_slot"],
        [],
    ]
    for cell in cells.values():
        assert 2 * cell["success_rate"] + sum(cell["failures"].values()) == 2
    page = (finished / "report.html").read_text()
    assert page.count("data:video/mp4") == 5
    for heading in ("Under a wrong instruction", "Failures by cause", "Training: fit_drags"):
        assert heading in page


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_trains_every_weight_on_derived_targets(name, drags, tmp_path):
    flags = "--data.root", drags, "--trainer.max_steps=1"

    assert command("fit", f"crafting/{name}_derived", tmp_path, *flags) == 0

    model, saved = craftzoo.load(tmp_path / "last.ckpt"), torch.load(tmp_path / "last.ckpt")
    assert model.family == f"crafting_{name}"
    assert len(saved["optimizer_states"][0]["state"]) == len(list(model.parameters()))
    assert json_lines(tmp_path / "curves.jsonl")[-1]["train/label_way"] > 0


@pytest.mark.parametrize("name", BASELINES)
def test_the_baselines_differ_only_in_their_encoder_and_their_targets(name):
    first, plain, derived = (
        read_yaml(find_config(f"crafting/{n}", "model"))
        for n in (BASELINES[0], name, f"{name}_derived")
    )

    assert derived["model"]["init_args"].pop("label_weight") == 0.5
    assert derived["data"]["init_args"].pop("derived_targets")
    assert derived == plain
    assert plain["model"]["init_args"].pop("episodic", False) == (name == "meta_learning")
    plain["model"]["class_path"] = first["model"]["class_path"]
    assert plain == first


def test_a_memory_is_not_trained_at_another_stride_than_it_plays_at(drags, tmp_path, capsys):
    flags = "--data.root", drags, "--trainer.max_steps=1", "--data.stride=2"

    assert command("fit", "crafting/object_heads", tmp_path, *flags) == 2

    assert "stride is 4, and the datamodule's is 2" in capsys.readouterr().err


def test_the_papers_size_takes_every_weight_of_vpt_2x_but_the_value(tmp_path):
    def build(*words):
        parser = Parser("fit", "", Arguments.split([*words, f"--data.root={tmp_path}"]))
        with torch.device("meta"):
            return parser.build_parts()[0]

    vpt, model = build("--config=vpt/2x"), build("--config=crafting/paper")

    shared = sum(not key.startswith("value.") for key in vpt.state_dict())
    assert f"({shared} of its" in start_from(model, vpt)
    assert len(model.film) == 6


def test_the_papers_config_trains_a_step_when_it_is_narrowed(drags, tmp_path):
    encoder = {"kind": "impala", "channels": [2, 2, 2], "features": 4}
    flags = [f"--model.encoder={json.dumps(encoder)}", "--model.width=16"]
    flags += ["--model.condition_width=4", "--data.window=2", "--data.num_workers=0"]
    flags += ["--trainer.max_steps=1", "--trainer.accumulate_grad_batches=1"]

    assert command("fit", "crafting/paper", tmp_path, "--data.root", drags, *flags) == 0

    assert json_lines(tmp_path / "curves.jsonl")[-1]["train/loss"] > 0


def outcomes(*verdicts):
    return [Outcome(0, 1, Counter([verdict]), None) for verdict in verdicts]


def test_groups_are_runs_of_episodes_and_each_failure_has_one_cause():
    played = outcomes(*["success"] * 4, "wrong_item", "picked_item")

    scores = tally(played, groups=2)

    assert scores["group_rates"] == pytest.approx([1, 1 / 3])
    assert scores["deviation"] == pytest.approx(2**0.5 / 3)
    assert +Counter(scores["failures"]) == {"wrong_item": 1, "out_of_time": 1}


def test_a_position_is_scored_over_the_lists_that_are_that_long():
    lists = [True, False], [True, True, False], [False, True, True, True]
    played = [Outcome(0, 1, Counter(), None, notes={"drags_done": done}) for done in lists]

    assert by_position(played) == pytest.approx([2 / 3, 2 / 3, 1 / 2, 1])


def test_our_rows_join_a_table_for_the_tasks_that_are_set_up_as_ours(tmp_path, capsys):
    words = ["crafting/task1", "crafting/task2", "--checkpoint=crafting-task1", "--name=mine"]
    assert main(["trial", *words, "--groups=1", "--episodes=1", f"--out={tmp_path}/mine"]) == 0
    trial = json.loads((tmp_path / "mine/metrics.json").read_text())
    trial["tasks"][1]["start"]["distractors"] = 0
    (tmp_path / "mine/metrics.json").write_text(json.dumps(trial))

    assert main(["table", f"{tmp_path}/mine"]) == 0
    assert main(["table", f"{tmp_path}/mine", "--published=false", f"--out={tmp_path}/alone"]) == 0

    table = json.loads((tmp_path / "mine/table/metrics.json").read_text())
    ours = table["published"]["models"]
    assert list(table["models"]) == ["mine"]
    assert list(ours) == read_yaml(find_config("craftfactory", "stages"))["values"]["models"]
    assert {task for row in ours.values() for task in row} == {"crafting/task1"}
    assert capsys.readouterr().out.count("craftzoo: pointer_actions") == 1
    assert "played other worlds" in (tmp_path / "mine/table/report.html").read_text()
    assert all(row["by_position"] == [row["success_rate"]] for row in trial["tasks"])


def test_only_worlds_whose_results_differ_count_against_luck():
    right = outcomes(*["success"] * 4, "wrong_slot")
    wrong = outcomes(*["wrong_slot"] * 3, "success", "wrong_slot")

    assert worse_p(right, wrong) == pytest.approx(1 / 8)
    assert worse_p(wrong, right) == worse_p(right, right) == 1


def test_a_wrong_instruction_changes_one_part_and_can_be_obeyed():
    with load_task("crafting/task1").make_world() as world:
        for seed in range(20):
            world.reset(seed=seed)
            episode, (true,) = EpisodeSlot(0, seed, world), world.instruction
            (item,), (slot,) = (
                WrongInstructions(change)(episode) for change in ("other_item", "other_slot")
            )

            assert (item.item != true.item, item.slot) == (True, true.slot)
            assert world.menu.inventory()[item.item] > 0
            assert (slot.item, slot.slot != true.slot) == (true.item, True)
            assert slot in TRAINING_PAIRS


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["crafter/eat_cow"], "not a crafting task"),
        (["crafting/task1", "--control", "crafting/task2"], "not among the tasks"),
        (["crafting/task4", "--control", "crafting/task4"], "a task of one drag"),
        (["crafting/task1", "--checkpoint", "crafter-vpt"], "action space is crafter"),
        (["crafting/task1", "--temperature", "0"], "must be above 0"),
    ],
)
def test_a_trial_that_cannot_be_played_is_refused(words, message, tmp_path, capsys):
    assert main(["trial", "--checkpoint=crafting-task1", f"--out={tmp_path}", *words]) == 2

    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def changed_trial(folder, **changes):
    shutil.copytree(TRIAL_V1, folder)
    saved = json.loads((folder / "metrics.json").read_text())
    (folder / "metrics.json").write_text(json.dumps(saved | changes))
    return str(folder)


def test_a_stored_trial_opens_and_its_name_stays_text(tmp_path, capsys):
    other = changed_trial(tmp_path / "other", name="<script>")

    assert main(["table", str(TRIAL_V1), other, "--out", str(tmp_path / "out")]) == 0

    assert capsys.readouterr().out.count("50.0 ± 70.7") == 2
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "already a result for small"),
        ({"name": "b", "protocol": {"groups": 2, "episodes": 1, "seed": 1}}, "other worlds"),
        ({"format": 2}, "newer craftzoo"),
        ({"kind": "score"}, "not the result of a trial"),
        ({"tasks": [{"task": "x"}]}, "not the result of a trial"),
    ],
)
def test_trials_that_do_not_belong_together_are_refused(changes, message, tmp_path, capsys):
    other = changed_trial(tmp_path / "other", **changes)

    assert main(["table", str(TRIAL_V1), other, "--out", str(tmp_path / "out")]) == 2

    assert message in capsys.readouterr().err
