"""The bundled agents on a GPU. Most other tests use one by themselves, where there is one."""

import json

import pytest
import torch

from craftzoo.cli.main import main

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    "line",
    [
        "play crafter/collect_wood --checkpoint crafter-groot",
        "play crafter/collect_wood --checkpoint crafter-steve1",
        "play crafter/wood_pickaxe --agent planner --checkpoint crafter-steve1",
        "play crafter/wood_pickaxe --agent tokens --checkpoint crafter-tokens",
        "play crafting/task1 --checkpoint crafting-task1",
    ],
)
def test_a_bundled_agent_succeeds_on_a_gpu(line, tmp_path):
    assert main([*line.split(), "--episodes=8", "--device=cuda", f"--out={tmp_path}"]) == 0

    assert json.loads((tmp_path / "metrics.json").read_text())["success_rate"] >= 0.5
