import json

import pytest

from craftzoo import score
from craftzoo.errors import InputError
from craftzoo.segmentation.table import Segment
from tests.segmentation.sheets import read_timings
from tests.synthetic import write_recording

FOUND = {"file": "a.mp4", "boundaries": [[0, 18], [19, 44], [45, 59]]}


def test_a_recorded_folder_is_its_own_truth(recordings, craftzoo, tmp_path):
    fixed = tmp_path / "fixed"
    craftzoo(
        "segment", recordings, "--method=fixed", "--mean_length=8", "--report=false", "--out", fixed
    )

    same = craftzoo("score", recordings, "--truth", recordings)
    craftzoo("score", fixed, "--truth", recordings, "--out", tmp_path / "scored")

    assert "f1                 1.000 (1.000 to 1.000)" in same
    metrics = json.loads((tmp_path / "scored/metrics.json").read_text())
    f1, by_tolerance = metrics["scores"]["f1"], metrics["f1_by_tolerance"]
    assert 0 < f1["interval"][0] < f1["mean"] < f1["interval"][1] < 1
    assert by_tolerance["0"] < by_tolerance["2"] == f1["mean"] < by_tolerance["20"]
    assert (tmp_path / "scored/report.html").read_text().count("<img") == 3
    assert "--out" in craftzoo("score", fixed, "--truth", recordings, "--out", fixed, status=2)


def test_python_gives_what_the_command_writes(recordings, tmp_path):
    metrics = score(str(recordings), str(recordings), out=str(tmp_path))

    assert metrics["scores"]["f1"]["mean"] == 1
    assert json.loads(json.dumps(metrics)) == json.loads((tmp_path / "metrics.json").read_text())


def test_equal_intervals_stand_beside_the_scores_of_a_table_without_video(craftzoo, tmp_path):
    (game := tmp_path / "dev").mkdir()
    (game / "game.yaml").write_text("name: steps\nfps: 10\nstate: [x]\n")
    (game / "a.csv").write_text("x\n" + "0\n" * 10 + "1\n" * 30 + "0\n" * 20)
    (truth := tmp_path / "dev_truth.csv").write_text(
        "file,first,last,label\na.csv,0,9,low\na.csv,10,39,high\na.csv,40,59,low\n"
    )
    craftzoo("segment", game, "--method=ruptures-state", "--gap=1", "--out", tmp_path / "cuts")

    printed = " ".join(craftzoo("score", tmp_path / "cuts", "--truth", truth).split())
    metrics = score(tmp_path / "cuts", truth)

    assert "found equal intervals precision 1.000 0.500" in printed
    assert "mof 1.000 0.833 miou 1.000 0.722 f1@10 1.000 1.000" in printed
    assert metrics["chance"]["f1"] == {"mean": 0.5, "interval": None}
    assert metrics["by_recording"] == {"a.csv": {"found": 2, "true": 2, "matched": 2}}


def test_accents_match_however_they_are_spelt(craftzoo, tmp_path):
    found, truth = tmp_path / "found.jsonl", tmp_path / "truth.jsonl"
    found.write_text(json.dumps(FOUND | {"file": "caf\u00e9.mp4"}))
    truth.write_text(json.dumps(FOUND | {"file": "cafe\u0301.mp4"}))

    assert "f1                 1.000" in craftzoo("score", found, "--truth", truth)


def test_a_spreadsheet_in_seconds_is_a_truth(craftzoo, tmp_path):
    found, truth = tmp_path / "found.jsonl", tmp_path / "truth.csv"
    found.write_text(json.dumps(FOUND))
    truth.write_text("file,start,end\na.mp4,0,1\na.mp4,1,3\nb.mp4,0,1\n")

    printed = craftzoo("score", found, "--truth", truth, "--fps", 20)

    assert "precision 0.500 0.000 recall 1.000 0.000" in " ".join(printed.split())
    assert "such as b.mp4" in printed
    assert "--fps" in craftzoo("score", found, "--truth", truth, status=2)
    assert "count the same frames" in craftzoo("score", found, "--truth", truth, "--fps", 60)
    truth.write_text("file,first,last\na,0,9\n")
    assert "share no recording" in craftzoo("score", found, "--truth", truth, status=2)
    assert "has no truth.jsonl" in craftzoo("score", found, "--truth", tmp_path, status=2)
    found.write_text("")
    assert "found.jsonl: it lists no segm" in craftzoo("score", found, "--truth", truth, status=2)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--fps=nan", "--fps must be a number above 0"),
        ("--fps=1e308", "ends after frame 10,000,000"),
        ("--fps=1e-308", "holds no frame"),
        ("--tolerance=" + "9" * 400, "--tolerance must be a whole number"),
    ],
    ids=lambda text: text[:12],
)
def test_an_absurd_setting_is_named(craftzoo, option, message, tmp_path):
    found, truth = tmp_path / "found.jsonl", tmp_path / "truth.csv"
    found.write_text(json.dumps(FOUND))
    truth.write_text("file,start,end\na.mp4,0,1\na.mp4,1,3\n")

    assert message in craftzoo("score", found, "--truth", truth, option, status=2)


def test_an_input_with_an_outputs_name_is_not_overwritten(craftzoo, tmp_path):
    (found := tmp_path / "metrics.json").write_text(json.dumps(FOUND))

    printed = craftzoo("score", found, "--truth", found, "--out", tmp_path, status=2)

    assert "this input would be overwritten" in printed
    assert list(tmp_path.iterdir()) == [found]
    assert json.loads(found.read_text()) == FOUND


def test_tables_of_two_recordings_with_one_name_are_not_compared(craftzoo, tmp_path):
    for seed in (0, 1):
        video = write_recording(tmp_path / f"{seed}/a.mp4", 30, seed)
        craftzoo("segment", video, "--method=fixed", "--report=false", "--out", video.parent)

    assert "another a.mp4" in craftzoo("score", tmp_path / "0", "--truth", video.parent, status=2)
    labelled = ["segment", video, "--labels", tmp_path / "0", "--out", tmp_path / "out"]
    assert "another a.mp4" in craftzoo(*labelled, status=2)


@pytest.mark.parametrize(
    "text",
    [
        "file,first,last,label\na,0,14,dig\na,15,609,\n",
        '\ufeffLabel; File ;Start;End\r\n;a;1,5;1:01\r\n;;;\r\n"dig";a;0;0:00:01,5\r\n',
        "\nfile\tstart\tend\tlabel\na\t0\t1.5\tdig\na\t1.5\t61\n",
    ],
)
def test_spreadsheets_are_read_as_people_save_them(text, tmp_path):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")

    assert read_timings(tmp_path / "t.csv", 10) == {
        "a": [Segment(0, 14, label="dig"), Segment(15, 609)]
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "does not name the columns"),
        ("file,first,last\na,5,4", "line 2: .5, 4. is not a range"),
        ("file,first,last\na,0", "line 2: it has no 'last'"),
        ("file,start,end\na,0,inf", "line 2"),
        ("file,start,end\na,0,1e30", "line 2: its end is '1e30'"),
        ("file,start,end\na,0,1e8", "from 0 to 1e.08 seconds ends after frame 10,000,000"),
        ("file,start,end\na,1,1.01\na,1.01,1.02", "1.01 to 1.02 seconds holds no frame"),
        ("file,start,end\na,0,1,5", "line 2: it has more cells"),
        ("file,first,last\n,0,1", "line 2: it has no 'file'"),
        ("file,first,last\na,0,1\na,0,1", "twice"),
    ],
)
def test_a_bad_spreadsheet_is_refused(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_timings(tmp_path / "t.csv", 10)
