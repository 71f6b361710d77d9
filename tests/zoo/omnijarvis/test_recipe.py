import pytest

import craftzoo
from craftzoo.agents.rollout import rollout
from craftzoo.agents.tokens import TokenAgent
from craftzoo.worlds.tasks import Task
from tests.stages.test_shipped_pipelines import run


def test_the_bundled_agent_makes_the_tool_that_it_is_told_to():
    model, made = craftzoo.load("crafter-tokens"), {}
    start = {"inventory": {"wood": 1}, "near": "grass", "add": ["table"]}
    for event in ("make_wood_pickaxe", "make_wood_sword"):
        task = Task(name=event, world="crafter", event=event, steps=25, start=start)
        outcomes = rollout(task, TokenAgent(model), episodes=6)
        made[event] = [name for one in outcomes for name in one.events if name.startswith("make")]

    assert all(names.count(event) > max(len(names) / 2, 2) for event, names in made.items())


@pytest.mark.slow
def test_the_recipe_goes_from_nothing_to_a_table(tmp_path):
    steps = {f"{fit}_steps": 2 for fit in ("predictor", "behaviour", "language", "baseline")}

    metrics = run(
        "agents/tokens", tmp_path, episodes=8, worlds=1, tasks="wood_pickaxe", seeds=0, **steps
    )

    for cut in ("sbd", "fixed"):
        assert metrics[f"tokens-0-{cut}-wood_pickaxe"]["metrics"]["settings"]["agent"] == "tokens"
    assert "unconditional" in (tmp_path / "report.html").read_text()
