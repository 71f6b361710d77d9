import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.io.files import write_text
from craftzoo.io.ownership import is_ours, refuse_overwriting, remove


def texts(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_text()
        for path in files
        if ".craftzoo" not in path.parts
    }


def test_our_own_unchanged_file_is_replaced_and_removed(tmp_path):
    write_text(tmp_path / "report.html", "first")
    write_text(tmp_path / "report.html", "second")
    assert texts(tmp_path) == {"report.html": "second"}

    remove(tmp_path / "report.html")

    assert list(tmp_path.iterdir()) == []


def test_an_edit_of_the_same_size_is_kept_and_the_warning_says_where(tmp_path):
    write_text(path := tmp_path / "segments.jsonl", "cut at 10")
    path.write_text("cut at 12")

    with pytest.warns(UserWarning, match=r"moved to .*kept-1/segments\.jsonl"):
        write_text(path, "cut at 10")

    assert texts(tmp_path) == {"segments.jsonl": "cut at 10", "kept-1/segments.jsonl": "cut at 12"}


@pytest.mark.filterwarnings("ignore:.*moved to")
def test_a_folder_or_link_in_the_way_is_kept(tmp_path):
    (tmp_path / "report.html").mkdir()
    (tmp_path / "report.html/notes").write_text("notes")
    (tmp_path / "kept-1").write_text("a file of that name")
    (tmp_path / "metrics.json").symlink_to(tmp_path / "kept-1")

    write_text(tmp_path / "report.html", "page")
    write_text(tmp_path / "metrics.json", "{}")

    assert texts(tmp_path) == {
        "report.html": "page",
        "metrics.json": "{}",
        "kept-1": "a file of that name",
        "kept-2/report.html/notes": "notes",
        "kept-2/metrics.json": "a file of that name",
    }


def test_a_moved_folder_is_still_ours(tmp_path):
    write_text(tmp_path / "run/report.html", "page")

    assert is_ours((tmp_path / "run").rename(tmp_path / "renamed") / "report.html")


def test_an_input_is_never_an_output_under_any_of_its_names(tmp_path):
    write_text(table := tmp_path / "segments.jsonl", "ours")
    (link := tmp_path / "labels.jsonl").symlink_to(table)

    refuse_overwriting([None, link], [tmp_path / "summary.json"])
    with pytest.raises(InputError, match="would be overwritten"):
        refuse_overwriting([None, link], [table])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["write", "remove", "edit"]), max_size=12))
def test_what_the_user_saved_last_before_each_write_survives(steps):
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        path, saved = Path(name, "table"), []
        for number, step in enumerate(steps):
            if step == "edit" and steps[number + 1 : number + 2] != ["edit"]:
                saved.append(f"theirs {number}")
                path.write_text(saved[-1])
            elif step == "write":
                write_text(path, f"ours {number}")
            elif step == "remove":
                remove(path)

        kept = [
            text for file, text in texts(Path(name)).items() if "ours" not in text or "/" in file
        ]
        assert sorted(kept) == sorted(saved)
