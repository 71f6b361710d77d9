"""`segment` loses none of a user's files, and stores no secret."""

import shutil

import pytest

from tests.datamodules.shard_server import serving
from tests.synthetic import write_recording

FIXED = ["--method=fixed", "--mean_length=10", "--report=false"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("labels", ["lab/segments.jsonl", "lab/boundaries.jsonl", "lab"])
def test_labels_are_not_overwritten_by_their_own_run(craftzoo, labels, tmp_path):
    video, out = write_recording(tmp_path / "a.mp4", 30), tmp_path / "lab"
    craftzoo("segment", video, *FIXED, "--out", out)
    before = contents(tmp_path)

    printed = craftzoo("segment", video, "--labels", tmp_path / labels, "--out", out, status=2)

    assert "this input would be overwritten" in printed
    assert contents(tmp_path) == before


def test_a_log_with_a_tables_name_stays_beside_its_video(craftzoo, tmp_path):
    write_recording(tmp_path / "segments.mp4", 30)
    before = contents(tmp_path)

    printed = craftzoo("segment", tmp_path, *FIXED, "--out", tmp_path, status=2)

    assert "segments.jsonl: this input would be overwritten" in printed
    assert contents(tmp_path) == before


@pytest.mark.filterwarnings("always:.*moved to")
@pytest.mark.parametrize(
    "name", ["segments.jsonl", "boundaries.jsonl", "summary.json", "report.html", "failures.jsonl"]
)
def test_an_edited_or_foreign_file_is_kept(craftzoo, name, tmp_path):
    video, out = write_recording(tmp_path / "a.mp4", 30), tmp_path / "out"
    craftzoo("segment", video, *FIXED, "--out", out)
    (out / name).write_text("corrected")

    printed = craftzoo("segment", video, *FIXED, "--out", out)

    assert contents(out / "kept-1") == {out / "kept-1" / name: b"corrected"}
    assert f"moved to {out / 'kept-1' / name}" in printed


def test_no_password_or_signature_is_stored_or_printed(craftzoo, recordings, tmp_path):
    shards, out = shutil.copytree(recordings, tmp_path / "shards"), tmp_path / "out"
    min(shards.rglob("*.tar")).unlink()

    with serving(shards) as server:
        root = server.protected("hunter2", "sig=s3cr3t")
        printed = craftzoo("segment", root, "--checkpoint=crafter-vpt", "--out", out, status=1)

    assert "9 done, 1 failed" in printed
    assert server.url in (out / "failures.jsonl").read_text()
    everything = b"".join([printed.encode(), *contents(out).values()])
    assert b"hunter2" not in everything
    assert b"s3cr3t" not in everything
