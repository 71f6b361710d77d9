import json

import numpy as np
import pytest

from craftzoo.evaluation.following import share_over_seeds
from craftzoo.io.config_files import find_config
from craftzoo.stages.plan import read_plan

TASKS = ["crafter/collect_wood", "crafter/collect_drink", "crafter/place_table"]


def write_played(folder, level, seed=0):
    """A matrix of two tasks in 12 worlds, whose policy gets `level` where the script gets 10."""
    counts = {"right_prompt": [level] * 12, "wrong_prompts": [1] * 12, "demonstrator": [10] * 12}
    tasks = [{"event": event, "by_world": counts} for event in ("<i>dig", "eat")]
    folder.mkdir()
    metrics = {"format": 1, "tasks": tasks, "settings": {"seed": seed}}
    (folder / "metrics.json").write_text(json.dumps(metrics))
    return folder


def test_seeds_are_pooled_and_rows_compared(craftzoo, tmp_path):
    levels = {"play-fixed_128-1": 2, "play-sbd-1": 7, "play-sbd-2": 8, "play-sbd-3": 9}
    folders = [write_played(tmp_path / name, level) for name, level in levels.items()]

    craftzoo("compare", *folders, "--out", tmp_path / "out")

    fixed, sbd = json.loads((tmp_path / "out/metrics.json").read_text())["rows"]
    assert (fixed["name"], sbd["name"], sbd["counts"]) == ("fixed_128", "sbd", [8, 8])
    margin = 4.303 * 0.1 / 3**0.5  # Student's, for three seeds
    assert sbd["right_prompt"]["interval"] == pytest.approx([0.8 - margin, 0.8 + margin], abs=1e-3)
    assert sbd["lead"]["fixed_128"]["mean"] == pytest.approx(0.6)
    assert fixed["lead"]["sbd"]["mean"] == pytest.approx(-0.6)
    assert "<i>" not in (tmp_path / "out/report.html").read_text()


def test_other_worlds_and_other_files_are_refused(craftzoo, tmp_path):
    one, other = write_played(tmp_path / "a", 1), write_played(tmp_path / "b", 1, seed=1)
    out = ["--out", tmp_path / "out"]

    assert "other tasks or worlds" in craftzoo("compare", one, other, *out, status=2)
    assert "would be replaced" in craftzoo("compare", one, "--out", one, status=2)
    (other / "metrics.json").write_text('{"format": 1, "tasks": [{}]}')
    assert "not the result of a matrix" in craftzoo("compare", one, other, *out, status=2)


def test_intervals_hold_the_true_lead_nineteen_times_in_twenty():
    random, reference, held = np.random.default_rng(0), np.full((2, 20), 10.0), []
    for _ in range(150):
        worlds = random.normal(0, 2, (2, 20))
        one, other = (
            level + worlds + random.normal(0, 0.4, (3, 1, 1)) + random.normal(0, 1, (3, 2, 20))
            for level in (7, 5)
        )
        low, high = share_over_seeds(one, reference, less=other)["interval"]
        held.append((low < 0.2 < high, high - low))

    share, width = np.mean(held, axis=0)
    assert share > 0.92
    assert width < 0.25  # The worlds' luck, which both share, cancels.


@pytest.mark.slow
def test_mixed_wrong_prompts_play_some_of_the_full_matrix(craftzoo, tmp_path):
    def play(kind):
        options = ["--checkpoint", "crafter-steve1", "--episodes", 2, "--wrong_prompts", kind]
        craftzoo("matrix", *TASKS, *options, "--out", tmp_path / kind)
        return json.loads((tmp_path / kind / "metrics.json").read_text())

    full, mixed = play("all"), play("mixed")

    assert mixed["scores"]["right_prompt"] == full["scores"]["right_prompt"]
    assert mixed["scores"]["wrong_prompts"]["mean"] < mixed["scores"]["right_prompt"]["mean"] / 2
    for some, every in zip(mixed["tasks"], full["tasks"], strict=True):
        assert all(some["by_prompt"][name] <= 2 * n for name, n in every["by_prompt"].items())
    assert "mixed" in craftzoo("compare", tmp_path / "all", tmp_path / "mixed", "--out", tmp_path)


def test_the_downstream_arms_differ_in_nothing_but_their_segments(tmp_path):
    stages = read_plan(find_config("downstream", "stages"), tmp_path, {})

    for family, seeds in (("groot", 3), ("steve1", 1)):
        fits = [stage.command for stage in stages if stage.key == family]
        tables = {fit.pop(fit.index("--data.table") + 1) for fit in fits}
        assert (len(tables), len(fits)) == (7, 7 * seeds)
        assert len({tuple(fit[:-1]) for fit in fits}) == seeds
        [table] = [stage.command for stage in stages if stage.name == f"{family}_table"]
        assert len(table) == 3 + 7 * seeds
