"""A table is used only with the recordings that it was made from."""

import json
import shutil

import pytest

import craftzoo
from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.datamodules.pieces import read_pieces
from craftzoo.errors import InputError
from craftzoo.pipelines.pack import pack
from craftzoo.segmentation.table import Segment, read_table, write_table
from craftzoo.stages import report as run_report
from tests.synthetic import write_recording

LENGTH = 40  # Its last step is idle.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`own` is segmented into `cuts`. `other` has its name and length."""
    folder = tmp_path_factory.mktemp("namesakes")
    for seed, name in enumerate(("own", "other")):
        pack(write_recording(folder / f"{name}-files/play.mp4", LENGTH, seed), folder / name)
    for name, out in (("own", "cuts"), ("other", "other-cuts")):
        craftzoo.segment(
            folder / f"{name}-files", out=folder / out, method="fixed", mean_length=10, report=False
        )
    return folder


def steps(table, shards):
    return read_pieces(table, Shards(shards), 128)["length"].sum()


def test_fit_refuses_other_recordings_of_the_same_name_and_length(folder, tmp_path, capsys):
    command = ["fit", "--config", "groot/small", "--data.root", folder / "other"]
    command += ["--data.table", folder / "cuts", "--trainer.default_root_dir", tmp_path]

    assert main([*map(str, command), "--trainer.max_steps", "1"]) == 2
    assert "made from another play.mp4" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["segments.jsonl", "boundaries.jsonl"])
def test_either_form_of_a_table_knows_its_recordings(folder, name):
    assert steps(folder / "cuts" / name, folder / "own") == LENGTH
    with pytest.raises(InputError, match="has other pictures"):
        steps(folder / "cuts" / name, folder / "other")


def test_a_table_fits_its_recording_moved_resized_and_compressed(folder, tmp_path):
    moved = shutil.copytree(folder / "own-files", tmp_path / "moved")
    pack(moved, tmp_path / "small", size=(20, 30), encoding="compact")

    assert steps(folder / "cuts", tmp_path / "small") == LENGTH


def test_a_table_that_was_copied_and_edited_still_knows_its_recordings(folder, tmp_path):
    rows = [*map(json.loads, (folder / "cuts/segments.jsonl").read_text().splitlines())]
    rows[-1]["last"] -= 3
    (table := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, rows[1:])))

    assert steps(table, folder / "own") == LENGTH - 13
    with pytest.raises(InputError, match="has other pictures"):
        steps(table, folder / "other")


def test_other_boundaries_in_a_runs_folder_are_not_held_to_its_recordings(folder, tmp_path):
    table = shutil.copytree(folder / "cuts", tmp_path / "cuts") / "boundaries.jsonl"
    table.write_text('{"file": "play.mp4", "boundaries": [[0, 4]]}')

    assert steps(table, folder / "other") == 5


def test_a_runs_report_pictures_the_stage_that_was_segmented(folder, tmp_path, monkeypatch):
    shown, cuts = [], shutil.copytree(folder / "cuts", tmp_path / "cuts")
    monkeypatch.setattr(
        run_report, "make_previews", lambda _, found, *__: shown.extend(found) or []
    )
    stages = [(name, ["pack"], folder / name, 1.0) for name in ("other", "own")]

    run_report.write_run_report(tmp_path, [*stages, ("cuts", ["segment"], cuts, 1.0)])

    assert [source.location for source in shown] == [str(next(folder.glob("own/shards/*.tar")))]


def test_tables_of_two_namesakes_cannot_be_joined(folder, tmp_path):
    texts = [(folder / cuts / "segments.jsonl").read_text() for cuts in ("cuts", "other-cuts")]
    (table := tmp_path / "both.jsonl").write_text("".join(texts))

    with pytest.raises(InputError, match=r"line 8: earlier rows are of another recording"):
        read_table(table)


def test_a_table_without_identities_must_end_where_its_recording_does(folder, tmp_path):
    def ending(last, reason):
        write_table(table := tmp_path / "table.jsonl", {"play.mp4": [Segment(0, last, reason)]})
        return steps(table, folder / "own")

    assert ending(LENGTH - 1, "end") == LENGTH
    assert ending(LENGTH - 2, "end") == LENGTH - 1  # as sbd-upstream ends, at the last input
    assert ending(29, None) == 30
    with pytest.raises(InputError, match="has 40 frames, not 30"):
        ending(29, "end")
