from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo import InputError
from craftzoo.datamodules import Shards
from craftzoo.datamodules.pieces import read_pieces
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.skills import build_library, open_library, rename_skill
from craftzoo.review.edits import make_edit
from craftzoo.segmentation.corrections import Corrections
from craftzoo.segmentation.table import Segment, read_table, write_table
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


def correct(folder, file, **request):
    (corrections := Corrections(folder)).append(make_edit(corrections, file, request, dict))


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
            corrections.append(make_edit(corrections, "a", request, dict))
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
