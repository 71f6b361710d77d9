"""Recordings under any name, in any folder, go through every command and are left as they were."""

import gzip
import json
import os
import re
import shutil
import sys
from html import unescape
from pathlib import Path
from unicodedata import normalize

import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.cli.main import main
from craftzoo.corpus.inputs import find_sources
from craftzoo.datamodules import Shards
from craftzoo.recordings import reading
from tests import conformance
from tests.recordings.variants.forms import film, log_lines, numbers, steps_of, with_log
from tests.synthetic import numbered_frames
from tests.training.tiny import command, json_lines

LENGTH = 40
ODD = "my [best] runs #1 {a,b} 100%d é*?"
NAMES = [
    "a b#c&d<i>.mp4",
    "v1.2.final.MP4",
    "[1]*?%03d:x.mp4",
    "caf\u00e9.mp4",
    "the\u0301.mp4",
    "-録画.mp4",
    "day 1/same.mp4",
    "day.2/same.mp4",
]
if sys.platform == "linux":
    NAMES.append(os.fsdecode(b"latin-\xe9.mp4"))


def run(*words):
    return main([str(word) for word in words])


def state(folder):
    """Every entry under `folder`, with what any write to it would change."""
    paths = [folder, *(Path(top, n) for top, dirs, names in os.walk(folder) for n in dirs + names)]
    return {
        path: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path in paths for s in [path.lstat()]
    }


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "plain.mp4"
    return with_log(film(path, numbered_frames(LENGTH)), log_lines(LENGTH))


@pytest.fixture(scope="module")
def messy(plain, tmp_path_factory):
    """Copies of one recording, each with its accents spelt the other way in the name of its log."""
    folder = tmp_path_factory.mktemp("messy") / ODD
    for name in NAMES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(plain, folder / name)
        respelt = normalize("NFD" if name == normalize("NFC", name) else "NFC", name)
        shutil.copy(plain.with_suffix(".jsonl"), (folder / respelt).with_suffix(".jsonl"))
    for litter in ("._v1.2.final.MP4", "._v1.2.final.jsonl", ".DS_Store", "$RECYCLE.BIN/old.mp4"):
        (folder / litter).parent.mkdir(exist_ok=True)
        (folder / litter).write_bytes(b"\0\5\26\7")
    shutil.copy(plain, folder.parent / "a neighbour.mp4")
    for link, target in {"here": ".", "up": "..", "day 1/back": "..", "knot": "knot"}.items():
        (folder / link).symlink_to(target)
    for path in state(folder):
        if not path.is_symlink():
            path.chmod(0o555 if path.is_dir() else 0o444)
    yield folder
    for path in filter(Path.is_dir, state(folder)):
        path.chmod(0o755)


@pytest.fixture
def source(messy):
    """Root may write to a read-only folder, so this checks that nothing did."""
    before = state(messy)
    yield messy
    assert state(messy) == before


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights") / ODD
    for name in ("vpt", "idm"):
        (folder / name).mkdir(parents=True)
    return {
        n: conformance.publish(conformance.manifest(f"{n}_tiny"), folder / n)
        for n in ("vpt", "idm")
    }


def copy_of_length(length, target, scratch):
    """A recording at `target` that differs from those of other lengths, so that it is packed."""
    video = with_log(film(scratch / f"{length}.mp4", numbered_frames(length)), log_lines(length))
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(video, target)
    shutil.copy(video.with_suffix(".jsonl"), target.with_suffix(".jsonl"))
    return video


def test_copies_under_odd_names_are_packed_once(source, tmp_path):
    assert run("pack", source, "--out", tmp_path, "--workers=1") == 0

    assert Shards(tmp_path).names == [min(NAMES)]


def test_pack_and_fit(tmp_path):
    source, shards, fit = (tmp_path / ODD / name for name in ("play", "shards.v1", "fit"))
    expected = {}
    for length, name in enumerate(NAMES, start=LENGTH):
        video = copy_of_length(length, source / name, tmp_path)
        expected[name] = steps_of(craftzoo.read(video)), list(range(length))

    assert run("pack", source, "--out", shards, "--workers=1") == 0

    episodes = {name: Shards(shards).read(name) for name in Shards(shards).names}
    assert {n: (steps_of(e), numbers(e)) for n, e in episodes.items()} == expected
    before = state(shards)
    flags = [
        "--data.root",
        shards,
        "--trainer.max_steps=1",
        "--data.batch_size=1",
        "--data.window=4",
    ]
    assert command("fit", "vpt/small", fit, *flags, "--trainer.limit_val_batches=0") == 0
    assert craftzoo.load(fit / "last.ckpt").action_space.name == "minecraft"
    assert state(shards) == before


def test_segment_with_clips_and_a_report(source, plain, published, tmp_path):
    out = tmp_path / ODD
    (expected,) = craftzoo.segment(plain, checkpoint=published["vpt"], gap=1.5).boundaries.values()
    flags = ["--checkpoint", published["vpt"], "--gap=1.5", "--clips", "--out", out]

    assert run("segment", source, *flags) == 0

    found = {row["file"]: row["boundaries"] for row in json_lines(out / "boundaries.jsonl")}
    assert found == dict.fromkeys(NAMES, expected)
    assert len(expected) > 1
    for name in NAMES:
        clips = map(craftzoo.read, sorted((out / "clips" / name).iterdir())[-len(expected) :])
        assert [numbers(clip) for clip in clips] == [list(range(a, b + 1)) for a, b in expected]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert NAMES[0] in unescape(page)
    assert NAMES[0] not in page
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert {link.partition(":")[0] for link in links} == {"data"}  # so no name can break one


def test_label_and_pack_its_folder(source, plain, published, tmp_path):
    out, alone = tmp_path / ODD, tmp_path / "alone"
    assert run("label", plain, "--checkpoint", published["idm"], "--out", alone) == 0

    assert run("label", source, "--checkpoint", published["idm"], "--out", out) == 0

    expected = craftzoo.read(alone / plain.name).actions["camera"].tolist()
    found = {source.name: source.open().actions["camera"].tolist() for source in find_sources(out)}
    assert found == dict.fromkeys(NAMES, expected)


def test_labels_typed_on_one_system_find_a_file_named_on_another(source, tmp_path):
    rows = "file,first,last,label\nth\u00e9.mp4,0,9,dig\ncafe\u0301.mp4,0,19,dig\n"
    (tmp_path / "labels.csv").write_text(rows, encoding="utf-8")

    found = craftzoo.segment([source / name for name in NAMES[3:5]], labels=tmp_path / "labels.csv")

    assert [spans[0] for spans in found.boundaries.values()] == [[0, 19], [0, 9]]


@pytest.mark.parametrize("job", ["pack", "segment", "label"])
def test_paths_that_hold_no_recording_fail_alone_by_their_cause(plain, published, tmp_path, job):
    (tmp_path / "knot.mp4").symlink_to("knot.mp4")
    (tmp_path / "moved.mp4").symlink_to("gone.mp4")
    (tmp_path / "._note.mp4").write_bytes(b"\0\5\26\7")
    os.mkfifo(tmp_path / "pipe.mp4")
    causes = {
        "._note.mp4": "macOS's note on note.mp4",
        "knot.mp4": "levels of symbolic links",
        "knot.mp4/inside.mp4": "levels of symbolic links",
        "moved.mp4": "link leads nowhere",
        "pipe.mp4": "not a (recording|video)",
    }
    flags = {
        "pack": ["--workers=1"],
        "segment": ["--method=events", "--report=false"],
        "label": ["--checkpoint", published["idm"]],
    }

    given = [plain, *(tmp_path / name for name in causes)]
    assert run(job, *given, *flags[job], "--out", tmp_path / "out") == 1

    errors = {row["file"]: row["error"] for row in json_lines(tmp_path / "out/failures.jsonl")}
    assert len(errors) == len(causes)
    for name, cause in causes.items():
        assert re.search(cause, errors[Path(name).name])


def test_a_recording_that_a_new_namesake_renames_is_packed_once(tmp_path, capsys):
    for length, day in enumerate(("day 1", "day 2"), start=LENGTH):
        copy_of_length(length, tmp_path / "runs" / day / "plain.mp4", tmp_path)
        assert run("pack", tmp_path / "runs", "--out", tmp_path / "out", "--workers", 1) == 0

    assert Shards(tmp_path / "out").names == ["day 1/plain.mp4", "day 2/plain.mp4"]
    assert len(list(tmp_path.glob("out/shards/*"))) == 2
    assert "plain.mp4 is now named day 1/plain.mp4" in capsys.readouterr().err


def test_a_name_of_the_greatest_length_is_read(plain, tmp_path):
    video = with_log(Path(shutil.copy(plain, tmp_path / f"{'x' * 249}.mp4")), log_lines(LENGTH))

    assert steps_of(find_sources(video)[0].open()) == steps_of(craftzoo.read(plain))


def test_a_folder_that_may_not_be_entered_is_a_failure(plain, tmp_path, monkeypatch):
    shutil.copy(plain, tmp_path)
    (tmp_path / "theirs").mkdir()
    scandir = os.scandir

    def as_another_user(path):
        if Path(path).name == "theirs":
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", as_another_user)
    video, folder = find_sources(tmp_path)

    assert len(video.open()) == LENGTH
    with pytest.raises(InputError, match="theirs: Permission denied"):
        folder.open()


def test_kept_results_depend_on_a_gzipped_log_and_on_the_readers(plain, tmp_path, monkeypatch):
    video = shutil.copy(plain, tmp_path)
    stamps = [find_sources(video)[0].stamp]

    (tmp_path / "plain.jsonl.gz").write_bytes(gzip.compress(json.dumps({"mouse": None}).encode()))
    stamps.append(find_sources(video)[0].stamp)
    monkeypatch.setattr(reading.VideoReader, "version", reading.VideoReader.version + 1)
    stamps.append(find_sources(video)[0].stamp)

    assert len(set(stamps)) == 3
