import craftzoo
from craftzoo.pipelines.play import play_matrix
from craftzoo.worlds.tasks import load_task


def test_the_bundled_policy_does_what_it_is_told_and_not_the_other_thing():
    tasks = [load_task(f"crafter/{event}") for event in ("collect_wood", "collect_drink")]
    prompts = {"collect_wood": ["collect wood"], "collect_drink": ["collect drink"], "none": None}

    played = play_matrix(craftzoo.load("crafter-steve1"), tasks, prompts, episodes=6)

    for task in tasks:
        counts = {
            prompt: sum(outcome.events[task.event] for outcome in outcomes)
            for prompt, outcomes in played[task.name].items()
        }
        assert counts.pop(task.event) > 2 * max(counts.values())
