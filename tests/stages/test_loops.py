from pathlib import Path

import pytest

from craftzoo.errors import InputError
from craftzoo.stages.plan import read_plan

PIPELINE = """
values:
  seeds: [1, 2]
  arms: {plain: null, cut: "--data.table '{data}/my table'"}
stages:
  data: record crafter --out {here}
  for arm in arms:
    for seed in seeds:
      model: fit {arm} --seed_everything {seed} --trainer.default_root_dir {here}
      scores: test {model}/last.ckpt
    each: list {scores}
  all: list {model}
"""


def plan(tmp_path, text=PIPELINE, **overrides):
    (tmp_path / "loops.yaml").write_text(text)
    return {s.name: s for s in read_plan(tmp_path / "loops.yaml", Path("o"), overrides)}


def test_loops_nest_and_a_stage_sees_those_with_its_own_items(tmp_path):
    stages = plan(tmp_path)

    assert [*stages][:4] == ["data", "model-plain-1", "scores-plain-1", "model-plain-2"]
    assert stages["model-plain-2"].command[1:3] == ["--seed_everything", "2"]
    assert stages["model-cut-1"].command[1:3] == ["--data.table", "o/data/my table"]
    assert stages["model-cut-1"].portable[2] == "{out}/data/my table"
    assert stages["scores-cut-2"].command == ["test", "o/model-cut-2/last.ckpt"]
    assert stages["scores-cut-2"].items == {"arm": "cut", "seed": "2"}
    assert stages["each-cut"].command == ["list", "o/scores-cut-1", "o/scores-cut-2"]
    assert len(stages["all"].command) == 1 + 4


def test_set_chooses_the_items_and_none_leaves_its_folder(tmp_path):
    stages = plan(tmp_path, arms=["cut"], seeds=["../9"])

    assert stages["all"].command == ["list", "o/model-cut-.._9"]


@pytest.mark.parametrize(
    ("old", "new", "overrides", "message"),
    [
        ("in seeds", "in sides", {}, "'sides' is not a value"),
        ("for seed", "for arm", {}, "'arm' is taken"),
        ("each:", "model:", {}, "'model' is taken"),
        ("[1, 2]", "[1, 1]", {}, "two stages have this name"),
        ("list {model}", "list {seed}", {}, "{seed} is not a value"),
        ("", "", {"arms": ["other"]}, "no item 'other'"),
    ],
)
def test_a_bad_loop_is_refused(old, new, overrides, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, PIPELINE.replace(old, new), **overrides)
