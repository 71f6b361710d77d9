import pytest

from craftzoo.errors import InputError
from craftzoo.segmentation.table import Segment, read_table, write_boundaries, write_table
from tests.paths import STORED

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
