import json
import shutil
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.actions.crafter import NAMES
from craftzoo.agents.language import language_model
from craftzoo.agents.planning import LanguagePlanner, PlanMemory, PlanningAgent
from craftzoo.agents.planning.memory import view_of
from craftzoo.agents.planning.planners import GraphPlanner, Situation
from craftzoo.agents.planning.tracker import PlanTracker
from craftzoo.agents.policy import Controller
from craftzoo.agents.rollout import EpisodeSlot, rollout
from craftzoo.cli.main import main
from craftzoo.worlds.crafter.rules import CrafterRules
from craftzoo.worlds.crafter.survival import DUSK
from craftzoo.worlds.rules import Goal
from craftzoo.worlds.tasks import load_task
from tests.agents.chat_server import HANG, chatting
from tests.agents.policies import tiny_groot
from tests.paths import STORED

WOOD, STONE = load_task("crafter/wood_pickaxe"), load_task("crafter/stone_pickaxe")
PLAN = ["collect_wood 3", "place_table 1", "make_wood_pickaxe 1"]
WELL = {"health": 9, "food": 9, "drink": 9}
KEPT = STORED / "memory-1"


@pytest.fixture(scope="module")
def steve():
    return craftzoo.load("crafter-steve1")


def play(out, arguments="", task="crafter/wood_pickaxe"):
    line = f"play {task} --agent planner --episodes 2 --videos 0 --out {out}"
    return main(f"{line} --checkpoint crafter-steve1 {arguments}".split())


def results(out):
    return json.loads((out / "metrics.json").read_text())


def plans(out, episode=0):
    return results(out)["outcomes"][episode]["notes"]["plans"]


def tracker(task, **held):
    rules = CrafterRules(task)
    return PlanTracker(
        rules, rules.final(task), WELL | held, GraphPlanner().propose, lambda _: True
    )


def test_the_plan_gets_a_pickaxe_that_the_final_goal_alone_does_not(tmp_path):
    assert play(tmp_path / "a", "--episodes 6 --videos 1") == 0
    assert play(tmp_path / "b", "--agent flat") == 0

    planned, flat = results(tmp_path / "a"), results(tmp_path / "b")
    assert planned["success_rate"] >= 5 / 6 > flat["success_rate"]
    assert planned["settings"]["planner"] == "graph"
    assert plans(tmp_path / "a")[0] == {"step": 0, "planner": "graph", "goals": PLAN}
    first = planned["outcomes"][0]
    assert first["steps"] == first["success_step"]
    frames = craftzoo.read(tmp_path / "a/videos/episode-000.mp4").frames[:].astype(int)
    assert len(frames) == first["steps"] + 1
    assert np.abs(frames[0, 384:] - frames[-1, 384:]).max() > 200  # The goal's words changed.


def test_a_table_that_is_taken_away_leads_to_a_plan_with_a_new_one(steve):
    class Robbed(PlanningAgent):
        robbed = False

        def act(self, rows, frames):
            game = self._slots[0].world.game
            if game.events == ("place_table",) and not self.robbed:
                game.put("grass", tuple(game.player.pos + game.player.facing))
                self.robbed = True
            return super().act(rows, frames)

    task = replace(WOOD, start={"inventory": {"wood": 5}})

    (outcome,) = rollout(task, agent := Robbed(steve), episodes=1)

    first, second = outcome.notes["plans"]
    assert first["goals"] == second["goals"] == PLAN[1:]
    assert second["after"].endswith("so the table must be out of reach")
    assert outcome.events["place_table"] == 2
    assert outcome.success_step
    assert agent._slots[0].caption.startswith("Plan 2, goal 2 of 2: make wood pickaxe\nAfter: ")


def test_goods_that_are_wasted_are_gathered_again():
    run = tracker(STONE, wood=3, stone=1)

    run.observe(WELL | {"wood": 1, "stone": 1}, ["place_table"])
    run.observe(WELL | {"stone": 1, "wood_sword": 1}, ["make_wood_sword"])

    assert run.plans[1]["after"] == "make_stone_pickaxe lacks 1 wood"
    assert run.plans[1]["goals"] == ["collect_wood 3", "place_table 1", "make_stone_pickaxe 1"]


def test_a_fruitless_search_leads_to_a_detour_and_a_blow_to_a_fight():
    run, seen = tracker(WOOD), []
    patience = run.attempt.recipe.patience

    for _ in range(patience + 20):
        run.observe(WELL, [])
        seen.append(run.attempt.recipe.name)
    run.observe(WELL | {"health": 7}, [])
    seen.append(run.attempt.recipe.name)
    run.observe(WELL | {"health": 7}, ["defeat_zombie"])

    assert seen.index("explore") == patience - 1
    assert seen[-2:] == ["collect_wood", "defeat_zombie"]
    assert run.attempt.recipe.name == "collect_wood"
    assert [plan["step"] for plan in run.plans] == [0, patience]


def test_at_dusk_it_shelters_and_sleeps_and_waking_counts_whatever_it_was_told():
    run, seen, held = tracker(STONE, wood_pickaxe=1), [], WELL | {"wood_pickaxe": 1}

    for _ in range(DUSK + 20):
        run.observe(held, [])
        seen.append(run.attempt.recipe.text)
    run.observe(held | {"health": 7}, [])
    run.observe(held, ["wake_up"])
    run.observe(held, ["defeat_zombie"])

    assert [text for text, _ in groupby(seen[DUSK - 1 :])] == ["shelter", "sleep"]
    assert "shelter" not in seen[: DUSK - 1]
    assert run.attempt.recipe.text == "shelter"  # That sleep is over, and it is still night.


def test_milestones_are_planned_with_the_task_and_met_only_once():
    rules, goals = CrafterRules(WOOD), [Goal("collect_sapling"), Goal("place_plant")]
    run = PlanTracker(rules, rules.final(WOOD), WELL, GraphPlanner().propose, bool, goals)

    run.observe(WELL | {"sapling": 1}, ["collect_sapling"])
    run.observe(WELL, ["place_plant"])
    for _ in range(run.attempt.recipe.patience):
        run.observe(WELL, [])

    assert [plan["goals"] for plan in run.plans] == [[*map(str, goals), *PLAN], PLAN]


def test_a_policy_that_cannot_shelter_still_eats_when_it_is_worn_out():
    rules, held = CrafterRules(STONE), WELL | {"wood_pickaxe": 1, "energy": 0, "food": 1}
    run = PlanTracker(
        rules, rules.final(STONE), held, GraphPlanner().propose, lambda one: one.name != "shelter"
    )

    run.observe(held, [])

    assert run.attempt.recipe.name == "eat_cow"


def test_a_models_plan_keeps_the_milestones_and_unlearnt_ones_are_left_out(steve):
    task = replace(load_task("crafter/achievements"), steps=1)
    with chatting("collect_diamond 1") as server:
        planner = LanguagePlanner(language_model("m", endpoint=server.url))
        (outcome,) = rollout(task, PlanningAgent(steve, planner=planner), episodes=1)

    goals = outcome.notes["plans"][0]["goals"]
    assert {"collect_sapling 1", "make_stone_sword 1"} <= {*goals}
    assert goals[-1] == "collect_diamond 1"
    assert not {"place_plant 1", "defeat_skeleton 1"} & {*goals}


def test_an_errand_that_the_policy_cannot_read_is_skipped_with_one_warning(steve):
    agent = PlanningAgent(steve, prompts=lambda one: [one.text.replace("collect drink", "xyzzy")])
    thirsty = replace(WOOD, steps=5, start={"inventory": {"drink": 0}})

    outcomes = rollout(thirsty, agent, episodes=2)

    assert [outcome.steps for outcome in outcomes] == [5, 5]
    (warning,) = agent.summary()["warnings"]
    assert warning.startswith("The planner does without collect_drink")


def test_scripts_need_no_policy_and_their_reasons_explain_a_failure():
    class Scripted(CrafterRules):
        tries = 0

        def script(self, goal, world, info):
            self.tries += 1
            if self.tries == 1:
                return "the lid is stuck"
            yield NAMES.index(goal.recipe)

    task = replace(WOOD, start={"inventory": {"wood": 3}})

    (outcome,) = rollout(task, PlanningAgent(rules=Scripted(task)), episodes=1)

    assert outcome.success_step
    assert outcome.notes["plans"][1]["after"] == "place_table: the lid is stuck"


def test_a_new_goal_clears_the_memory_of_that_seat_alone():
    controller, frames = Controller(tiny_groot().eval()), np.zeros((2, 64, 64, 3), np.uint8)
    controller.begin(WOOD, [EpisodeSlot(number, number, None) for number in range(2)])

    for rows in ([0, 1], [], [1]):
        for row in rows:
            controller.steer(row, torch.zeros(4))
        controller.act([0, 1], frames)

    assert controller._memory.age.tolist() == [3, 1]


def test_groot_is_shown_a_clip_of_each_goal(tmp_path):
    assert play(tmp_path, "--checkpoint crafter-groot --episodes 4") == 0

    assert results(tmp_path)["settings"]["goal"] == "video"
    assert results(tmp_path)["success_rate"] >= 0.5


def test_a_second_run_finds_the_plan_of_the_first_and_asks_no_model(tmp_path):
    with chatting("collect_wood 5\nplace_table 1\nmake_wood_pickaxe 1") as server:
        asking = f"--memory {tmp_path / 'kept'} --language_model m --endpoint {server.url}"
        assert play(tmp_path / "a", asking) == 0
        asked = len(server.requests)
        assert play(tmp_path / "b", f"{asking} --seed 1") == 0
        assert len(server.requests) == asked == 1
        assert play(tmp_path / "c", f"{asking} --episodes 1", "crafter/furnace") == 0

    first, second = plans(tmp_path / "a")[0], plans(tmp_path / "b")[0]
    assert first["planner"] == f"language model m at {server.url}"
    assert second["planner"] == f"memory of {first['planner']}"
    assert first["goals"] == second["goals"] == ["collect_wood 5", *PLAN[1:]]
    example = server.requests[1]["messages"][2]  # A prerequisite's plan is shown to the model.
    assert example == {"role": "assistant", "content": "\n".join(first["goals"])}


def test_the_memory_is_searched_by_task_and_then_by_view(tmp_path):
    (entry,) = PlanMemory(shutil.copytree(KEPT, tmp_path / "old")).entries
    dark, light = (view_of(np.full((4, 4, 3), shade, np.uint8)) for shade in (0, 255))
    stored = [replace(entry, view=dark), replace(entry, view=light), replace(entry, world="other")]
    for one in stored:
        PlanMemory(tmp_path / "new").store(one)

    memory = PlanMemory(tmp_path / "new")

    assert list(map(str, entry.plan)) == PLAN
    assert memory.search("crafter", [entry.task], dark) == stored[:2]
    assert memory.search("crafter", [entry.task], light) == stored[1::-1]
    assert memory.search("crafter", ["collect_diamond"], dark) == []


def test_a_damaged_plan_is_passed_over_and_a_newer_one_refused(tmp_path, capsys):
    memory = shutil.copytree(KEPT, tmp_path / "kept")
    (memory / "plan-cut.json").write_text('{"format": 1, "wor')

    assert play(tmp_path / "a", f"--memory {memory}") == 0
    assert "plan-cut.json: not a plan" in capsys.readouterr().err
    assert plans(tmp_path / "a")[0]["planner"] == "memory of graph"

    (memory / "plan-new.json").write_text('{"format": 2}')
    assert play(tmp_path / "b", f"--memory {memory}") == 2
    assert "plan-new.json is from a newer craftzoo" in capsys.readouterr().err


def test_an_endless_plan_is_passed_over(tmp_path, capsys):
    (path,) = shutil.copytree(KEPT, tmp_path / "kept").iterdir()
    saved = json.loads(path.read_text())
    path.write_text(json.dumps(saved | {"plan": saved["plan"][:1] * 2000 + saved["plan"]}))

    assert play(tmp_path / "out", f"--memory {path.parent}") == 0

    assert "limit of 256 goals" in capsys.readouterr().err


def test_a_models_plan_is_repaired_and_the_results_say_so(tmp_path, capsys):
    with chatting("fly_away 1", "collect_wood 1\nmake_wood_pickaxe 1") as server:
        assert play(tmp_path, f"--language_model m --endpoint {server.url}") == 0

    assert "no recipe called 'fly_away'" in server.requests[1]["messages"][-1]["content"]
    assert plans(tmp_path)[0]["goals"] == PLAN
    assert plans(tmp_path)[0]["repaired"] == "make_wood_pickaxe lacks 1 table"
    assert f"by language model m at {server.url}, repaired" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("reply", "message"),
    [("print('a poem')", "no usable answer in 2 tries"), (HANG, "in the last of 2 tries")],
    ids=["nonsense", "hanging"],
)
def test_a_useless_model_is_refused_after_its_tries(tmp_path, capsys, monkeypatch, reply, message):
    monkeypatch.setattr("craftzoo.io.downloads.retries.FIRST_WAIT", 0)
    limits = f"--language_retries 1 --language_timeout {0.3 if reply is HANG else 60}"

    with chatting(reply) as server:
        assert play(tmp_path, f"--language_model m --endpoint {server.url} {limits}") == 2

    assert len(server.requests) <= 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "metrics.json").exists()


def test_a_model_that_fails_later_is_replaced_by_the_graph_and_then_left_alone():
    rules = CrafterRules(WOOD)
    with chatting("\n".join(PLAN), "no idea") as server:
        planner = LanguagePlanner(language_model("m", endpoint=server.url, retries=0))
        made = [
            planner.propose(Situation(rules=rules, final=rules.final(WOOD), held={"wood": wood}))
            for wood in range(7)
        ]

    assert [one.planner for one in made] == [planner.name] + ["graph"] * 6
    assert len(server.requests) == 4
    assert all(warning.endswith("The recipe graph stood in.") for warning in planner.warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--checkpoint crafter-vpt", "gives its policy goals"),
        ("--text hello", "planner agent takes no --texts"),
        ("--agent flat --memory kept", "flat agent takes no --memory"),
        ("--memory /dev/null/kept", "cannot keep plans here"),
        ("--checkpoint crafter-groot --prompt clip.mp4", "not a folder"),
    ],
)
def test_what_cannot_be_planned_is_refused(tmp_path, capsys, arguments, message):
    assert play(tmp_path, arguments) == 2

    assert message in capsys.readouterr().err


def test_the_bundled_controller_for_long_tasks_gets_stone_pickaxes():
    outcomes = rollout(STONE, PlanningAgent(craftzoo.load("crafter-steve1-long")), episodes=5)

    assert sum(bool(outcome.success_step) for outcome in outcomes) >= 3
