from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo import InputError
from craftzoo.datamodules import Shards
from craftzoo.datamodules.pieces import read_pieces
from craftzoo.io.files import csv_text
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.skills import build_library, open_library, rename_skill
from craftzoo.review.edits import make_edit
from craftzoo.segmentation.corrections import Corrections, Edit
from craftzoo.segmentation.table import Segment, read_table, write_table
from craftzoo.segmentation.timings import read_sheet
from tests.reaching import reaches, write_labels, write_takes

LENGTH = 30
FRAMES = st.integers(0, LENGTH - 1)
EDITS = st.fixed_dictionaries(
    {
        "action": st.sampled_from(["split", "merge", "move", "name", "discard", "review"]),
        "frame": FRAMES,
        "to": FRAMES,
        "value": st.sampled_from([None, "a", "b"]),
    }
)


def cut_at(folder, cuts):
    edges = sorted({0, *cuts, LENGTH})
    write_table(folder / "segments.jsonl", {"a": [Segment(a, b - 1) for a, b in pairwise(edges)]})


def correct(folder, file, events=None, **request):
    (corrections := Corrections(folder)).append(make_edit(corrections, file, request, events or {}))


def spans(segments):
    return [(segment.first, segment.last, segment.label) for segment in segments]


@settings(max_examples=40)
@given(st.sets(FRAMES), st.lists(EDITS, max_size=6), st.sets(FRAMES))
def test_edits_keep_a_partition_survive_a_new_run_and_can_all_be_undone(
    tmp_path_factory, cuts, requests, later_cuts
):
    cut_at(folder := tmp_path_factory.mktemp("run"), cuts)
    corrections = Corrections(folder)
    for request in requests:
        with suppress(InputError):
            corrections.append(make_edit(corrections, "a", request, {}))
    assert Corrections(folder).pieces("a") == corrections.pieces("a")

    cut_at(folder, later_cuts)
    pieces = (again := Corrections(folder)).pieces("a")

    assert [p for p in pieces if p.marked] == [p for p in corrections.pieces("a") if p.marked]
    assert [f for p in pieces for f in range(p.segment.first, p.segment.last + 1)] == [
        *range(LENGTH)
    ]
    while again.undoable:
        again.append(again.undoable[-1].inverse("undo"))
    assert [segment.first for segment in read_table(folder)["a"]] == sorted({0, *later_cuts})


@pytest.mark.parametrize(("lost", "names"), [(1, ["a", "b", "c"]), (9, ["a", None, "c"])])
def test_a_last_line_that_was_cut_short_harms_no_other(tmp_path, lost, names):
    cut_at(tmp_path, [10, 20])
    for frame, name in ((0, "a"), (10, "b")):
        correct(tmp_path, "a", action="name", frame=frame, value=name)
    journal = tmp_path / "corrections.jsonl"
    journal.write_bytes(journal.read_bytes()[:-lost])

    correct(tmp_path, "a", action="name", frame=20, value="c")

    assert [segment.label for segment in read_table(tmp_path)["a"]] == names


def test_corrections_are_not_applied_to_another_recording_of_the_name(tmp_path):
    craftzoo.segment(reaches(0)[0], out=tmp_path, report=False)
    correct(tmp_path, "take0", action="name", frame=0, value="mine")
    craftzoo.segment(reaches(0, 7)[0], out=tmp_path, report=False)

    with pytest.warns(UserWarning, match="made for another recording"):
        assert read_table(tmp_path)["take0"][0].label is None


def test_every_reader_of_the_folder_sees_them_after_a_new_run(tmp_path):
    takes, run, skills = tmp_path / "takes", tmp_path / "run", tmp_path / "skills"
    truth = write_labels(tmp_path / "truth.csv", write_takes(takes, range(2)))
    craftzoo.segment(takes, out=run, report=False)
    before = craftzoo.score(run, truth, tolerance=4)["scores"]["f1"]["mean"]
    correct(run, "take0.csv", action="split", frame=12)
    correct(run, "take1.csv", action="split", frame=15)
    correct(run, "take0.csv", action="discard", frame=0, value=True)
    correct(run, "take0.csv", action="name", frame=12, value="Mine")

    craftzoo.segment(takes, out=run, gap=0.9, report=False)

    pack(takes, tmp_path / "data", workers=1)
    assert read_pieces(run, Shards(tmp_path / "data"), 99)["first"][0] == 12
    assert craftzoo.score(run, truth, tolerance=4)["scores"]["f1"]["mean"] < before
    assert spans(read_table(run / "boundaries.jsonl")["take0.csv"])[0][::2] == (12, "Mine")
    assert build_library(takes, run, skills).library.rows[0][1].label == "Mine"


def test_a_renamed_skill_merges_and_keeps_its_name_in_a_new_build(tmp_path):
    takes, run, skills = tmp_path / "takes", tmp_path / "run", tmp_path / "skills"
    write_takes(takes, range(2))
    craftzoo.segment(takes, out=run, report=False)
    build_library(takes, run, skills, clusters=3)

    count = sum(rename_skill(skills, f"unnamed {number}", "reach") for number in (1, 3))

    assert {s.name: s.segments for s in open_library(skills).skills}["reach"] == count
    assert build_library(takes, run, skills, clusters=3).library.find("reach").segments == count
    correct(run, "take1.csv", action="name", frame=0, value="old")
    assert (rename_skill(run, "old", "new"), read_table(run)["take1.csv"][0].label) == (1, "new")
    with pytest.raises(InputError, match="no segment is named 'old'"):
        rename_skill(run, "old", "newer")


def test_a_name_that_is_newer_than_a_librarys_rename_is_kept(tmp_path):
    takes, run, skills = tmp_path / "takes", tmp_path / "run", tmp_path / "skills"
    write_takes(takes, range(2))
    craftzoo.segment(takes, out=run, report=False)
    for file in ("take0.csv", "take1.csv"):
        correct(run, file, action="name", frame=0, value="reach")
    build_library(takes, run, skills)
    rename_skill(skills, "reach", "approach")
    correct(run, "take1.csv", action="name", frame=0, value="newer")

    rows = build_library(takes, run, skills).library.rows

    assert [s.label for _, s in rows if s.first == 0] == ["approach", "newer"]


def propose(folder, table):
    name = (corrections := Corrections(folder)).new_proposal()
    write_table(folder / name / "segments.jsonl", table)
    corrections.append(Edit("teach", proposal=(corrections.proposal, name)))


def test_renaming_a_skill_freezes_no_cut_and_its_name_outlasts_a_new_run(tmp_path):
    cut_at(tmp_path, [10, 20])
    propose(tmp_path, {"a": [Segment(0, 14, label="x"), Segment(15, 29, label="y")]})

    assert rename_skill(tmp_path, "x", "mine") == 1

    assert spans(read_table(tmp_path)["a"]) == [(0, 14, "mine"), (15, 29, "y")]
    assert not any(piece.marked for piece in Corrections(tmp_path).pieces("a"))
    cut_at(tmp_path, [5, 18])
    assert spans(read_table(tmp_path)["a"]) == [(0, 4, "mine"), (5, 17, "mine"), (18, 29, "y")]
    (again := Corrections(tmp_path)).append(again.undoable[-1].inverse("undo"))
    assert spans(read_table(tmp_path)["a"])[:2] == [(0, 4, "x"), (5, 17, "x")]


def test_a_new_run_says_that_it_replaces_taught_cuts(tmp_path):
    craftzoo.segment(episode := reaches(0)[0], out=tmp_path, report=False)
    propose(tmp_path, {"take0": [Segment(0, len(episode) - 1, label="all")]})

    with pytest.warns(UserWarning, match="teach it again"):
        craftzoo.segment(episode, out=tmp_path, method="fixed", mean_length=50, report=False)

    assert spans(read_table(tmp_path)["take0"])[0] == (0, 49, "all")


def test_a_segment_that_a_mark_cuts_short_has_its_own_events(tmp_path):
    cut_at(tmp_path, [10, 20])
    correct(tmp_path, "a", {3: ["early"], 25: ["late"]}, action="name", frame=10, value="mine")

    cut_at(tmp_path, [])

    assert [segment.events for segment in read_table(tmp_path)["a"]] == [("early",), (), ("late",)]


def test_only_the_reviewed_recordings_of_a_run_are_examples(tmp_path):
    write_takes(takes := tmp_path / "takes", range(3))
    craftzoo.segment(takes, out=(run := tmp_path / "run"), report=False)
    correct(run, "take0.csv", action="name", frame=0, value="mine")
    with pytest.raises(InputError, match="none of its recordings is marked as reviewed"):
        craftzoo.segment(takes, examples=run)
    correct(run, "take1.csv", action="review", value=True)

    taught = craftzoo.segment(takes, examples=run)

    assert taught.summary["evidence"]["examples"][0]["recordings"] == ["take1.csv"]


def test_a_name_that_looks_like_a_formula_comes_back_from_a_csv_as_it_was(tmp_path):
    rows = [("file", "first", "last", "label"), ("@a", 0, 9, "-x push"), ("@a", 10, 19, "'tis")]
    (path := tmp_path / "a.csv").write_text(csv_text(rows))

    assert [segment.label for segment in read_sheet(path).table["@a"]] == ["-x push", "'tis"]
