import csv
import json

import pyarrow.parquet as pq
import pytest

from craftzoo.corpus.inputs import find_sources
from craftzoo.recordings.identity import identify
from craftzoo.segmentation.ranges import dataset_ranges
from craftzoo.segmentation.table import Segment, write_table
from tests.recordings.datasets import made

TABLE = {"episode_000001": [Segment(0, 9, label="reach"), Segment(10, 30, label="lift")]}


@pytest.fixture
def root(tmp_path):
    return made.lerobot(tmp_path / "set")


@pytest.fixture
def table(root, tmp_path):
    identities = {"episode_000001": identify(find_sources(root)[1].open())}
    write_table(tmp_path / "segments.jsonl", TABLE, identities)
    return tmp_path / "segments.jsonl"


@pytest.mark.parametrize("kind", ["v2.1-video", "v3.0-video"])
def test_ranges_select_the_datasets_own_rows(kind):
    rows = pq.read_table(made.LEROBOT / kind / "data/chunk-000").to_pylist()

    _, lift = dataset_ranges(TABLE, find_sources(made.LEROBOT / kind))

    chosen = [r for r in rows if lift.dataset_from_index <= r["index"] < lift.dataset_to_index]
    assert {row["episode_index"] for row in chosen} == {lift.episode_index} == {1}
    assert [row["frame_index"] for row in chosen] == list(range(lift.from_frame, lift.to_frame))
    assert (lift.from_frame, lift.to_frame, lift.name) == (10, 31, "lift")


def test_the_command_writes_both_forms_and_leaves_the_dataset_alone(craftzoo, root, table):
    before, out = sorted(root.rglob("*")), table.parent

    for name in ("ranges.csv", "ranges.jsonl"):
        craftzoo("ranges", root, "--table", table, "--out", out / name)
    refusal = craftzoo("ranges", root, "--table", table, "--out", root / "meta/a.csv", status=2)

    rows = list(map(json.loads, (out / "ranges.jsonl").read_text().splitlines()))
    assert [(row["dataset_from_index"], row["name"]) for row in rows] == [
        (26, "reach"),
        (36, "lift"),
    ]
    as_text = [{key: str(value) for key, value in row.items()} for row in rows]
    assert list(csv.DictReader((out / "ranges.csv").read_text().splitlines())) == as_text
    assert "it would change the dataset" in refusal
    assert sorted(root.rglob("*")) == before


def test_a_table_of_another_dataset_is_refused(craftzoo, table, tmp_path):
    given = ["--table", table, "--out", tmp_path / "ranges.csv"]

    same_names = craftzoo("ranges", made.replay_buffer(tmp_path / "a.zarr"), *given, status=2)
    other_names = craftzoo("ranges", made.robomimic(tmp_path / "a.hdf5"), *given, status=2)

    assert "made from another episode_000001" in same_names
    assert "episode_000001, which is not among the inputs" in other_names
    assert not (tmp_path / "ranges.csv").exists()
