"""`craftzoo.run`, with its stages in real processes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import craftzoo

PIPELINE = """
values: {kinds: null}
stages:
  for kind in kinds:
    listed: list {kind}
  last: list pipelines
"""


@pytest.fixture
def pipeline(tmp_path):
    (path := tmp_path / "lists.yaml").write_text(PIPELINE)
    return path


def test_run_takes_values_and_returns_what_it_wrote_even_in_a_thread(pipeline, tmp_path, capfd):
    out, options = tmp_path / "out", {"values": {"kinds": ("tasks",)}, "only": ["listed-*"]}

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(craftzoo.run, pipeline, out, **options).result()

    assert "crafter/collect_wood" in capfd.readouterr().out
    assert (result.stages, result.with_failures) == (["listed-tasks", "last"], [])
    assert [*result.metrics] == ["listed-tasks"]
    assert result.metrics == json.loads((out / "metrics.json").read_text())["stages"]


def test_a_stage_that_fails_raises_after_the_report_is_written(pipeline, tmp_path):
    with pytest.raises(RuntimeError, match="The stage listed-nothing did not finish"):
        craftzoo.run(pipeline, tmp_path / "out", values={"kinds": "nothing"})

    assert (tmp_path / "out/report.html").exists()


def test_a_misspelt_flag_is_refused_before_any_stage_runs(pipeline, tmp_path):
    pipeline.write_text("stages: {a: list, b: pack x --sise 8}")

    with pytest.raises(craftzoo.InputError, match=r"lists\.yaml, stage b: .*Did you mean --size\?"):
        craftzoo.run(pipeline, tmp_path / "out")

    assert not (tmp_path / "out").exists()
