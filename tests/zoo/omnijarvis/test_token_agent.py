import json

import pytest

import craftzoo
from craftzoo.agents.rollout import rollout
from craftzoo.agents.tokens import TokenAgent
from craftzoo.cli.main import main
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.tasks import Task

TASK = Task(name="wood", world="crafter", event="collect_wood", steps=14)


@pytest.fixture
def scripted_events(monkeypatch):
    """Wood always comes at step 2 and a table at step 9. The inventory is withheld."""
    step = CrafterWorld.step

    def scripted(world, action):
        world.count = getattr(world, "count", 0) + 1
        events = {2: ("collect_wood",), 9: ("place_table",)}.get(world.count, ())
        return *step(world, action)[:4], {"events": events}

    monkeypatch.setattr(CrafterWorld, "step", scripted)


@pytest.mark.parametrize(("until_event", "steps"), [(True, [0, 2, 7, 9]), (False, [0, 5, 10])])
def test_a_behaviour_ends_at_the_horizon_or_an_event(trained, scripted_events, until_event, steps):
    agent = TokenAgent(craftzoo.load(trained), until_event=until_event)

    (outcome,) = rollout(TASK, agent, episodes=1)

    assert [step for step, _, _ in outcome.notes["turns"]] == steps


def test_old_turns_give_way_to_a_memory(trained, scripted_events, monkeypatch):
    model, seen = craftzoo.load(trained), []
    decide = model.decide

    def spy(contexts, **options):
        seen.extend((list(c.events), len(c.turns)) for c in contexts)
        return decide(contexts, **options)

    monkeypatch.setattr(model, "decide", spy)
    rollout(TASK, TokenAgent(model), episodes=1)

    assert seen == [([], 0), ([], 1), ([], 2), (["collect_wood", "place_table"], 0)]


def test_an_episode_does_not_depend_on_its_batch(trained):
    agent = TokenAgent(
        craftzoo.load(trained), instructions=["make a wood pickaxe", "place plant"], temperature=1
    )

    together, apart = (rollout(TASK, agent, episodes=3, batch_size=size) for size in (3, 1))

    assert [outcome.notes for outcome in together] == [outcome.notes for outcome in apart]
    assert together[0].notes != together[1].notes


def play(checkpoint, out, *flags):
    words = ["play", "crafter/collect_wood", "--agent=tokens", f"--checkpoint={checkpoint}"]
    return main([*words, "--episodes=2", "--videos=1", f"--out={out}", *flags])


def test_play_writes_the_thoughts_and_the_settings(trained, tmp_path):
    assert play(trained, tmp_path, "--text=place plant", "--horizon=15", "--temperature=0.5") == 0

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    wanted = {"texts": ["place plant"], "horizon": 15, "until_event": True, "temperature": 0.5}
    assert metrics["settings"].items() >= wanted.items()
    step, thought, code = metrics["outcomes"][0]["notes"]["turns"][0]
    assert (step, type(thought), len(code)) == (0, str, 3)
    assert (tmp_path / "videos/episode-000.mp4").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--checkpoint="], "needs --checkpoint"),
        (["--checkpoint=crafter-groot"], "omnijarvis is needed"),
        (["--text=xyzzy"], "knows no word"),
        (["--text= "], "instruction is empty"),
        (["--temperature=nan"], "temperature is nan"),
        (["--guidance=2"], "takes no --guidance"),
        (["--agent=policy"], "--agent tokens"),
    ],
)
def test_bad_options_are_refused(trained, tmp_path, capsys, flags, message):
    assert play(trained, tmp_path, *flags) == 2

    assert message in " ".join(capsys.readouterr().err.split())
