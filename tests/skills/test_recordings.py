"""A library and the recordings that it was built from."""

import base64
import io
import shutil
from dataclasses import replace

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest

import craftzoo as package
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.skills import build_library, export_skills, open_library
from craftzoo.segmentation.table import Segment, read_identities, read_table, write_table
from craftzoo.skills.gallery import picture
from tests.datamodules.shard_server import serving
from tests.recordings.encoding import encode
from tests.synthetic import write_recording

SMALL = {"backbone": "pixels", "clusters": 1, "shown": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`own` is segmented into `cuts` and makes `library`. `other` has its name and length."""
    folder = tmp_path_factory.mktemp("namesakes")
    for seed, name in enumerate(("own", "other")):
        write_recording(folder / name / "play.mp4", 30, seed)
    package.segment(
        folder / "own", out=folder / "cuts", method="fixed", mean_length=10, report=False
    )
    build_library(folder / "own", folder / "cuts", folder / "library", **SMALL)
    return folder


def test_build_refuses_another_recording_of_the_same_name(folder, craftzoo, tmp_path):
    options = ["--table", folder / "cuts", "--backbone", "pixels", "--out", tmp_path]

    printed = craftzoo("skills", "build", folder / "other", *options, status=2)

    assert "made from another play.mp4" in printed
    assert not (tmp_path / "library.json").exists()


def test_export_takes_the_same_recording_packed_and_refuses_another(folder, craftzoo, tmp_path):
    export = ["skills", "export", folder / "library", "--out", out := tmp_path / "export"]
    pack(folder / "own", tmp_path / "small", size=(24, 24), encoding="compact")

    assert "other pictures" in craftzoo(*export, "--recordings", folder / "other", status=2)
    assert not out.exists()
    craftzoo(*export, "--recordings", tmp_path / "small")
    assert len([*out.glob("*/*.mp4")]) == 3
    assert read_identities(out) == read_identities(folder / "cuts")


def test_build_never_overwrites_the_table_that_it_is_given(folder, craftzoo, tmp_path):
    out = shutil.copytree(folder / "library", tmp_path / "library")

    printed = craftzoo("skills", "build", folder / "own", "--table", out, "--out", out, status=2)

    assert "would be overwritten" in printed


def test_a_prompt_that_the_user_replaced_outlives_the_next_export(folder, craftzoo, tmp_path):
    craftzoo("skills", "export", folder / "library", "--out", tmp_path)
    prompt = next(tmp_path.glob("*/prompt-02.mp4"))
    prompt.write_bytes(b"mine")

    craftzoo("skills", "export", folder / "library", "--prompts", 1, "--out", tmp_path)

    assert (prompt.parent / "kept-1" / prompt.name).read_bytes() == b"mine"
    assert [path.name for path in tmp_path.glob("*/*.mp4")] == ["prompt-00.mp4"]


def test_a_library_of_protected_shards_stores_no_secret(folder, craftzoo, tmp_path):
    pack(folder / "own", tmp_path / "shards")
    out = tmp_path / "library"
    export = ["skills", "export", out, "--out", tmp_path / "export"]

    with serving(tmp_path / "shards") as server:
        url = server.protected("SECRET", "sig=SECRET")
        library = build_library(url, folder / "cuts", out, **SMALL).library
        refused = craftzoo(*export, status=2)
        craftzoo(*export, "--recordings", url)

    assert len(library.rows) == 3
    assert open_library(out).settings["inputs"] == [server.url]
    assert not [
        file for file in out.rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()
    ]
    assert "need a password" in refused


def test_previews_and_prompts_keep_the_times_of_a_varying_rate(tmp_path):
    times = np.cumsum([0, *[0.04] * 10, *[0.2] * 9])
    encode(video := tmp_path / "phone.mp4", 20, times=times)
    write_table(table := tmp_path / "table.jsonl", {video.name: [segment := Segment(7, 13)]})
    pack(video, tmp_path / "shards")

    library = build_library(tmp_path / "shards", table, tmp_path / "library", **SMALL).library
    (skill,) = export_skills(library, tmp_path / "export")
    uri = picture(library.episode(video.name), segment)

    prompt = package.read(tmp_path / "export" / skill["videos"][0])
    np.testing.assert_allclose(prompt.times[:-1], times[7:15] - times[7], atol=1e-3)
    with PIL.Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))) as preview:
        shown = [frame.copy().info["duration"] for frame in PIL.ImageSequence.Iterator(preview)]
    assert shown == [40, 40, 40, 200, 200, 200, 200, 1000]


def test_export_names_the_recording_that_the_given_ones_lack(folder, craftzoo, tmp_path):
    write_recording(tmp_path / "elsewhere/walk.mp4", 4)
    options = ["--recordings", tmp_path / "elsewhere", "--out", tmp_path / "export"]

    printed = craftzoo("skills", "export", folder / "library", *options, status=2)

    assert f"play.mp4 is not in {tmp_path / 'elsewhere'}" in printed


def test_a_library_without_identities_refuses_other_lengths_and_events(recordings, tmp_path):
    name, segments = next(iter(read_table(recordings / "truth.jsonl").items()))
    write_table(table := tmp_path / "table.jsonl", {name: segments})
    built = build_library(recordings, table, tmp_path / "library", **SMALL).library
    library, frames = replace(built, identities={}), built.lengths[name]
    other_events = [(name, replace(segment, events=("fly",))) for segment in segments]

    assert len(library.episode(name)) == frames
    with pytest.raises(package.InputError, match=f"it has {frames} frames, not 7"):
        replace(library, lengths={name: 7}).episode(name)
    with pytest.raises(package.InputError, match="it has other events"):
        replace(library, rows=other_events).episode(name)
