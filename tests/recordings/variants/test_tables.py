"""Timings, segment tables, labels and indexes as people save them."""

import gzip
import json
import shutil

import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.corpus.download import Index, read_index
from craftzoo.segmentation.table import Segment, read_table, spelt_as
from tests.paths import STORED
from tests.segmentation.sheets import read_timings

SHEET = "file,first,last,label\ncafé 1.mp4,0,14,dig down\ncafé 1.mp4,15,1499,\n"
TIMED = {"café 1.mp4": [Segment(0, 14, label="dig down"), Segment(15, 1499)]}
ROW = '{"file": "café 1.mp4", "boundaries": [[0, 14], [15, 1499]]}\n'

SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}
every_way = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@pytest.fixture
def saved(tmp_path):
    def saved(data):
        (tmp_path / "t").write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / "t"

    return saved


@every_way
def test_any_text_file_may_be_saved_another_way(saved, tmp_path, save):
    assert read_timings(saved(save(SHEET))) == TIMED
    assert read_table(saved(save(ROW))) == {"café 1.mp4": [Segment(0, 14), Segment(15, 1499)]}
    index = json.dumps({"basedir": "https://example.org/", "relpaths": ["a/b.mp4"]}, indent=1)
    assert read_index(saved(save(index))) == Index("https://example.org/", ["a/b"])
    folder = shutil.copytree(STORED / "labels_v1", tmp_path / "v")
    labels = folder / "play.mp4.labels.json"
    labels.write_bytes(save(json.dumps(json.loads(labels.read_text()), indent=1)))
    assert craftzoo.read(folder / "play.mp4").actions["buttons"].tolist() == [0, 288, 8640]


@pytest.mark.parametrize(
    "text",
    [
        "Who did what\n\nMade by: me,,,\n" + SHEET,
        "sep=;\n" + SHEET.replace(",", ";"),
        SHEET.replace(",", "\t"),
        SHEET.replace(",15,1499", ",15.0,1.499E+03").replace("dig down", " dig\xa0down"),
        SHEET.replace("1499,", "1499") + ",,,\n",
        "File;End;Start;Label\ncafé 1.mp4;2:30;1,500;\ncafé 1.mp4;0:00:01,5;0;dig down\n",
    ],
    ids=["titles", "Excel's sep", "tabs", "other spellings", "short rows", "times"],
)
def test_timings_as_spreadsheets_write_them(saved, text):
    assert read_timings(saved(text), 10) == TIMED


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SHEET.encode("cp1252"), "line 2: it is not in UTF-8"),
        (SHEET.replace("1499", '"1,499"'), "line 3.*could be 1.499 or 1499"),
        (SHEET.replace("1499", "2.000"), "line 3: its last is '2.000'.*digits alone"),
        (SHEET.replace("1499", "#DIV/0!"), "line 3: its last is '#DIV/0!'"),
        (SHEET.replace("1499", "9" * 12), "line 3: its last is .*up to"),
        ('file,start,end\na,0,"1,500"', "could be 1.500 or 1500"),
        ("file,start,end\na,0,00:00:01:12", "its end is '00:00:01:12'.*H:MM:SS"),
        ("file,start,end\na,1:-5,90", "its start is '1:-5'"),
        ("file,start,end,end\na,0,1,2", "two columns are named 'end'"),
    ],
)
def test_a_doubtful_cell_is_named(saved, data, message):
    with pytest.raises(InputError, match=message):
        read_timings(saved(data), 10)


def test_a_table_may_be_gzipped_or_have_been_through_pandas(saved):
    text = ROW.replace("14]", "14.0]").replace("[15,", "[15.0,")

    found = read_table(saved(gzip.compress(text.encode())))["café 1.mp4"]

    assert repr([(one.first, one.last) for one in found]) == "[(0, 14), (15, 1499)]"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ROW.encode("cp1252"), "line 1: it is not UTF-8"),
        (ROW.replace("1499", "14.5"), r"\[15, 14.5\] is not a range"),
        (ROW.replace("1499", "9" * 12), "its last frame is .* the limit"),
        (f"[{ROW.strip()}]", "no JSON object"),
    ],
)
def test_a_doubtful_row_is_named(saved, data, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(data))


def test_a_name_takes_the_recordings_spelling_unless_both_spellings_are_there():
    typed, from_a_mac = "caf\u00e9", "cafe\u0301"
    both = {typed: [Segment(0, 1)], from_a_mac: [Segment(0, 2)]}

    assert spelt_as({typed: [], "other": []}, [from_a_mac]) == {from_a_mac: [], "other": []}
    assert spelt_as(both, [from_a_mac]) == spelt_as(both, both) == both
