import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock

from craftzoo.cli.main import main
from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules import Shards
from craftzoo.errors import InputError
from craftzoo.pipelines.pack import pack
from tests.datamodules.corpus import LENGTHS, episode, source, write_corpus
from tests.paths import ROOT
from tests.recordings.encoding import encode
from tests.synthetic import write_recording

SOURCES = [source(*pair) for pair in enumerate(LENGTHS)]


def contents(folder):
    files = [folder / "manifest.json", *(folder / "shards").iterdir()]
    return {file.name: file.read_bytes() for file in files}


def crash(number, length):
    os._exit(1)


def hang(number, length):
    time.sleep(60)


def refuse(number, length):
    raise InputError("It cannot be opened.")


@pytest.mark.parametrize("encoding", ["exact", "compact"])
def test_shards_do_not_depend_on_workers_or_order(tmp_path, encoding):
    write_shards(SOURCES, tmp_path / "one", encoding=encoding, workers=1)
    write_shards(SOURCES[:2:-1], tmp_path / "three", encoding=encoding, workers=3)
    write_shards(SOURCES[:3], tmp_path / "three", encoding=encoding, workers=3)

    assert contents(tmp_path / "one") == contents(tmp_path / "three")


@pytest.mark.slow
def test_a_killed_run_leaves_no_worker_behind_and_resumes(tmp_path):
    script = (
        "import sys; from tests.corpus.test_packing import *;"
        "write_shards([*SOURCES[:1], source(1, 1, hang), *SOURCES[2:]], sys.argv[1], workers=2)"
    )
    out, deadline = tmp_path / "killed", time.monotonic() + 60
    with subprocess.Popen([sys.executable, "-c", script, out], cwd=ROOT) as run:
        while len(list(out.glob(".packed/*.json"))) < 6 and time.monotonic() < deadline:
            time.sleep(0.02)
        run.kill()
    FileLock(out / ".lock").acquire(timeout=20).lock.release()

    assert write_shards(SOURCES, out, workers=1).reused == 6
    assert contents(out) == contents(write_corpus(tmp_path / "undisturbed"))


def test_a_crash_or_a_bad_recording_costs_only_that_recording(tmp_path):
    sources = [*SOURCES, source(7, 50, crash), source(8, 50, refuse)]

    packed = write_shards(sources, tmp_path, workers=2)

    assert [failure.file for failure in packed.failures] == ["play-007.npz", "play-008.npz"]
    assert tuple(packed.steps.values()) == LENGTHS


def test_finished_recordings_are_not_opened_again_and_keep_their_notes(tmp_path):
    write_shards(SOURCES[:2], tmp_path, note=len, workers=2)

    again = [source(0, 70, refuse), source(1, 1, refuse), source(2, 33, episode)]
    packed = write_shards(again, tmp_path, note=len, workers=1)

    assert (packed.reused, list(packed.notes.values())) == (2, [70, 1, 33])


def test_changed_recordings_settings_and_damaged_shards_are_packed_again(tmp_path):
    write_corpus(tmp_path, [5, 6, 7])
    max(tmp_path.glob("**/*.tar")).write_bytes(b"")
    sources = [source(0, 5), source(1, 9), source(2, 7)]

    assert write_shards(sources, tmp_path, workers=1).reused == 1
    assert [len(found.open()) for found in Shards(tmp_path).sources()] == [5, 9, 7]
    assert write_shards(sources, tmp_path, workers=1, size=(3, 4)).reused == 0
    assert Shards(tmp_path).read("play-000.npz").frames.size == (3, 4)


def test_other_recordings_stay_unless_they_are_deleted(tmp_path):
    write_corpus(tmp_path, LENGTHS[:3])
    max(tmp_path.glob("**/*.tar")).unlink()

    assert write_shards(SOURCES[:1], tmp_path).others == 1
    assert Shards(tmp_path).names == ["play-000.npz", "play-001.npz"]


def test_a_moved_recording_may_replace_its_shard_but_a_namesake_may_not(tmp_path):
    pack(write_recording(tmp_path / "monday/play.mp4", 5, lines=6), tmp_path / "out")
    (tmp_path / "monday").rename(tmp_path / "moved")
    assert pack(tmp_path / "moved", tmp_path / "out").steps == {"play.mp4": 5}

    with pytest.raises(InputError, match=r"hold a different play\.mp4"):
        pack(write_recording(tmp_path / "tuesday/play.mp4", 6), tmp_path / "out")
    assert len(Shards(tmp_path / "out").read("play.mp4")) == 5


def test_the_command_reports_failures_in_its_status(tmp_path, capsys):
    write_recording(tmp_path / "in/good.mp4", 20)
    bad, out = tmp_path / "in/bad.mp4", tmp_path / "in/packed"
    bad.write_bytes(b"not a video")
    command = ["pack", str(tmp_path / "in"), "--out", str(out), "--size", "8x16"]

    assert main(command) == 1
    assert json.loads((out / "failures.jsonl").read_text())["file"] == "bad.mp4"
    assert Shards(out).read("good.mp4").frames.size == (8, 16)
    assert main(["pack", str(bad), "--out", str(tmp_path / "none")]) == 2
    assert main(["pack", str(out), "--out", str(out)]) == 2
    bad.unlink()
    assert main(command) == 0
    assert not (out / "failures.jsonl").exists()
    assert "1 had been done before" in capsys.readouterr().out


def test_recordings_without_actions_are_packed_with_a_warning_and_fit_refuses_them(
    tmp_path, capsys
):
    write_recording(tmp_path / "in/play.mp4", 20).with_suffix(".jsonl").unlink()
    out, run = str(tmp_path / "out"), tmp_path / "run"

    assert main(["pack", str(tmp_path / "in"), "--out", out]) == 0
    assert "play.mp4 has no actions" in capsys.readouterr().err
    fit = [
        "fit",
        "--config",
        "vpt/small",
        "--data.root",
        out,
        "--trainer.default_root_dir",
        str(run),
    ]
    assert main(fit) == 2
    assert "craftzoo label" in capsys.readouterr().err
    assert not run.exists()


def test_shards_keep_the_times_of_a_varying_rate_and_store_no_others(tmp_path):
    times = np.cumsum([0, *[0.04] * 120, *[0.2] * 19])
    encode(tmp_path / "in/phone.mp4", 140, times=times)
    encode(tmp_path / "in/even.mp4", 30)

    pack(tmp_path / "in", out := tmp_path / "out", workers=1)

    np.testing.assert_allclose(Shards(out).read("phone.mp4").times[:-1], times, atol=1e-6)
    with tarfile.open(next(out.glob("shards/phone*"))) as tar:
        second = json.load(tar.extractfile(tar.getmembers()[2]))
    np.testing.assert_allclose(second["times"][:-1], times[128:], atol=1e-6)
    assert b'"times"' not in next(out.glob("shards/even*")).read_bytes()


@pytest.mark.parametrize("unknown", ["edited", "without a receipt"])
def test_a_shard_that_is_not_known_to_be_ours_is_moved_aside(tmp_path, unknown):
    write_corpus(tmp_path, [5])
    shard = next(tmp_path.glob("shards/*"))
    if unknown == "edited":
        shard.write_bytes(shard.read_bytes() + b"mine")
    else:
        shutil.rmtree(tmp_path / ".packed")
    before = shard.read_bytes()

    with pytest.warns(UserWarning, match="moved to"):
        write_corpus(tmp_path, [6])

    assert (shard.parent / "kept-1" / shard.name).read_bytes() == before
    assert len(Shards(tmp_path).read("play-000.npz")) == 6


def test_no_password_reaches_a_receipt_or_a_message(tmp_path):
    url = "https://me:SECRET@example.invalid/data?sig=SECRET"

    write_shards([replace(SOURCES[0], location=url)], tmp_path)
    with pytest.raises(InputError, match=r"^https://example\.invalid/data: shards are written"):
        write_shards(SOURCES, url)

    receipt = json.loads(next(tmp_path.glob(".packed/*.json")).read_text())
    assert receipt["location"] == "https://example.invalid/data"


def without_checksums(folder):
    """Make the receipts as earlier versions wrote them."""
    for path in folder.glob(".packed/*.json"):
        row = json.loads(path.read_text())
        del row["checksum"]
        path.write_text(json.dumps(row))


def edit_in_place(shard, marker, replacement):
    """Overwrite the bytes from `marker` on, keeping the file's size and time."""
    data, before = bytearray(shard.read_bytes()), shard.stat()
    start = data.index(marker)
    data[start : start + len(replacement)] = replacement
    shard.write_bytes(data)
    os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    return bytes(data)


@pytest.mark.parametrize("old_receipts", [False, True])
@pytest.mark.parametrize(
    ("marker", "replacement"),
    [(b'"fps":5.0', b'"fps":7.0'), (b"\x28\xb5\x2f\xfd", b"mine"), (b"ustar", b"Ustar")],
    ids=["steps", "frames", "header"],
)
def test_an_edit_that_keeps_the_size_of_a_shard_survives_packing_again(
    tmp_path, old_receipts, marker, replacement
):
    shard = next(write_corpus(tmp_path, [5]).glob("shards/*"))
    if old_receipts:
        without_checksums(tmp_path)
    edited = edit_in_place(shard, marker, replacement)

    with pytest.warns(UserWarning, match="moved to"):
        write_corpus(tmp_path, [6])

    assert (shard.parent / "kept-1" / shard.name).read_bytes() == edited


def test_an_edited_shard_survives_the_renaming_of_its_recording(tmp_path):
    first = write_recording(tmp_path / "monday/play.mp4", 5)
    pack(first, out := tmp_path / "out")
    shard = next(out.glob("shards/*"))
    edited = edit_in_place(shard, b'"fps":2', b'"fps":3')

    with pytest.warns(UserWarning, match="moved to"):
        pack([first, write_recording(tmp_path / "tuesday/play.mp4", 6)], out, workers=1)

    assert Shards(out).names == ["monday/play.mp4", "tuesday/play.mp4"]
    assert (shard.parent / "kept-1" / shard.name).read_bytes() == edited


@pytest.mark.parametrize("old_receipts", [False, True])
def test_untouched_shards_are_reused_and_can_be_replaced(tmp_path, old_receipts):
    write_corpus(tmp_path, [140, 7])
    if old_receipts:
        without_checksums(tmp_path)

    assert write_shards([source(0, 9), source(1, 7)], tmp_path, workers=1).reused == 1

    assert [path.suffix for path in tmp_path.glob("shards/*")] == [".tar", ".tar"]


def test_episodes_that_share_a_file_are_not_taken_for_one_another(tmp_path):
    (dataset := tmp_path / "dataset.h5").write_bytes(b"three episodes")
    episodes = [replace(source(number, 9), location=str(dataset)) for number in range(3)]

    write_shards(episodes[:1], out := tmp_path / "out", workers=1, unique=True)
    packed = write_shards(episodes[1:], out, workers=1, unique=True)

    assert (len(Shards(out).names), packed.warnings) == (3, [])
