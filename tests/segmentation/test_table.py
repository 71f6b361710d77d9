from dataclasses import replace

import pytest

import craftzoo
from craftzoo.datamodules import SegmentDataModule
from craftzoo.errors import InputError
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.skills import build_library
from craftzoo.segmentation.table import (
    Segment,
    check_events,
    read_table,
    write_boundaries,
    write_table,
)
from tests.paths import STORED
from tests.synthetic import write_recording

TABLE = {
    "a b.mp4": [Segment(0, 9, "event", -0.25, ("mine_block:oak_log",)), Segment(10, 10, "end")],
    "é/b.npz": [Segment(0, 4, label="drink")],
}


def test_a_table_of_format_1_opens_whole():
    assert read_table(STORED / "segments-v1.jsonl") == TABLE


def test_a_table_is_read_back_from_its_folder(tmp_path):
    write_table(tmp_path / "segments.jsonl", TABLE)

    assert read_table(tmp_path) == TABLE


def test_the_authors_form_is_written_and_read(tmp_path):
    path = tmp_path / "boundaries.jsonl"

    write_boundaries(path, TABLE)

    assert path.read_text().startswith('{"file": "a b.mp4", "boundaries": [[0, 9], [10, 10]]}\n')
    assert read_table(path)["a b.mp4"] == [Segment(0, 9), Segment(10, 10)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"format": 2, "file": "a"}', "format 2.*Upgrade"),
        ('{"file": "a", "first": 3}', "no 'last'"),
        ('{"file": "a", "boundaries": [[5, 2]]}', "not a range"),
        ('{"file": null, "first": 0, "last": 1}', "its file is None"),
        ('{"file": "a", "first": 0, "last": 1, "events": "mine"}', "its events is"),
        ('{"file": "a", "bound', "not a row"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    (tmp_path / "t.jsonl").write_text(f"\n{row}\n")

    with pytest.raises(InputError, match=f"t.jsonl, line 2.*{message}"):
        read_table(tmp_path / "t.jsonl")


def test_a_table_joined_to_itself_is_refused(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"file": "a", "boundaries": [[0, 5]]}\n' * 2)

    with pytest.raises(InputError, match="twice"):
        read_table(tmp_path / "t.jsonl")


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    """Two recordings that differ in their events, and the first one's table with no identity."""
    folder = tmp_path_factory.mktemp("namesakes")
    for name, frames in (("ours", (10, 20, 30)), ("other", (15, 25, 35))):
        events = {frame: f"mine_block:block{n}" for n, frame in enumerate(frames)}
        write_recording(folder / name / "a.mp4", 40, events=events)
    write_table(folder / "table.jsonl", craftzoo.segment(folder / "ours", method="events").segments)
    return folder


def test_fit_refuses_a_namesake_with_other_events_than_the_table(namesakes, tmp_path):
    def set_up(name):
        pack(namesakes / name, out=tmp_path / name)
        table = str(namesakes / "table.jsonl")
        data = SegmentDataModule(root=str(tmp_path / name), table=table, val_fraction=0)
        data.setup("fit")
        data.train_dataloader()

    set_up("ours")
    with pytest.raises(InputError, match=r"another a.mp4.*other events"):
        set_up("other")


def test_skills_refuses_a_namesake_with_other_events_than_the_table(namesakes, tmp_path):
    options = {"table": namesakes / "table.jsonl", "out": tmp_path, "backbone": "pixels"}

    with pytest.raises(InputError, match=r"another a.mp4.*other events"):
        build_library(namesakes / "other", **options)


def test_a_moved_boundary_does_not_make_it_another_recording(namesakes):
    one, two, *rest = read_table(namesakes / "table.jsonl")["a.mp4"]
    moved = [replace(one, last=3), replace(two, first=4), *rest]

    check_events("table", "a.mp4", moved, craftzoo.read(namesakes / "ours/a.mp4"), "ours")
