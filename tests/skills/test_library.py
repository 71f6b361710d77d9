import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import craftzoo as package
from craftzoo.checkpoints.exported import export
from craftzoo.datamodules import Shards
from craftzoo.pipelines.skills import build_library, find_similar, open_library
from craftzoo.recordings.episode import Episode
from craftzoo.segmentation.table import Segment, read_table, write_boundaries
from craftzoo.skills.model_describer import ModelDescriber
from craftzoo.zoo.vpt import VPT
from tests import synthetic
from tests.paths import STORED

KEPT = STORED / "library-1"


@pytest.fixture(scope="module")
def folder(recordings, tmp_path_factory):
    """A library of the true segments, from a table that lists neither events nor labels."""
    out = tmp_path_factory.mktemp("library")
    write_boundaries(table := out / "bare.jsonl", read_table(recordings / "truth.jsonl"))
    build_library(recordings, table, out, checkpoint="crafter-groot", by=["frames"], shown=10)
    return out


def test_skills_found_from_frames_alone_are_the_demonstrators(folder, recordings):
    library, truth = open_library(folder), read_table(recordings / "truth.jsonl")
    true = [segment for segments in truth.values() for segment in segments]
    events = {skill.name: skill.event for skill in library.skills}

    assert [segment.events for _, segment in library.rows] == [s.events for s in true]
    right = [
        events[s.label] == t.label for (_, s), t in zip(library.rows, true, strict=True) if t.events
    ]
    assert np.mean(right) > 0.85
    assert (folder / "report.html").read_text().count("data:image/webp") == 10


@pytest.mark.slow
def test_an_export_prompts_a_policy_and_trains_one(folder, recordings, craftzoo, tmp_path):
    out, tasks = tmp_path / "export", ["crafter/collect_wood", "crafter/place_table"]
    craftzoo("skills", "export", folder, "--prompts", 3, "--out", out)
    chosen = ["--skills", "collect_wood", "place table", "--prompts", 2]
    craftzoo("skills", "export", folder, *chosen, "--out", out)
    play = ["--checkpoint", "crafter-groot", "--prompts", out, "--episodes", 4, "--out", tmp_path]

    craftzoo("matrix", *tasks, *play)
    scores = json.loads((tmp_path / "metrics.json").read_text())["scores"]
    refused = craftzoo("matrix", tasks[0], "crafter/collect_drink", *play, status=2)
    craftzoo(
        *("fit", "--config", "groot/crafter", "--data.root", recordings, "--data.table", out),
        *("--trainer.max_steps", 1, "--trainer.accelerator", "cpu"),
        *("--trainer.default_root_dir", tmp_path / "fit"),
    )

    assert scores["right_prompt"]["mean"] > 0.5 > 2 * scores["wrong_prompts"]["mean"]
    assert "no prompts for collect_drink" in refused
    assert len([*out.glob("*/*.mp4")]) == 4
    labels = {segment.label for segments in read_table(out).values() for segment in segments}
    assert labels == {"collect wood", "place table"}


def test_an_exported_prompt_keeps_its_pixels_and_finds_its_like(
    folder, recordings, craftzoo, tmp_path
):
    library = open_library(folder)
    name, segment = library.rows[library.members(library.find("place_table"))[0]]
    craftzoo("skills", "export", folder, "--skills", "place_table", "--out", tmp_path)
    video = tmp_path / "place_table/prompt-00.mp4"

    matches = find_similar(library, video, count=5, out=tmp_path / "like")
    inside = craftzoo("skills", "like", folder, name, "--frames", segment.first, segment.last)

    original = Shards(recordings).read(name).frames[segment.first : segment.last + 2]
    assert np.array_equal(package.read(video).frames[:], original)
    assert matches[0].similarity == pytest.approx(1, abs=1e-5)
    assert {match.segment.label for match in matches} == {"place table"}
    assert f" 1.000  {name}  {segment.first}-{segment.last}  place table" in inside
    assert sum(map(len, read_table(tmp_path / "like").values())) == 5


@pytest.mark.parametrize("checkpoint", ["crafter-vpt", "crafter-steve1"])
def test_a_segment_is_described_alike_alone_and_among_others(checkpoint, recordings):
    name, segments = next(iter(read_table(recordings / "truth.jsonl").items()))
    describer, frames = (
        ModelDescriber(checkpoint, None, "cpu"),
        Shards(recordings).read(name),
    )

    together = describer(frames, segments)

    alone = np.concatenate([describer(frames, [segment]) for segment in segments])
    np.testing.assert_allclose(together, alone, atol=1e-4)
    assert not np.allclose(together[0], together[1])


class Mine(VPT):
    """A user's own model class."""


def test_a_checkpoint_of_ones_own_class_needs_model_class(recordings, tmp_path):
    bundled = package.load("crafter-vpt", model_class=Mine)
    checkpoint = export(bundled, tmp_path / "model")
    name, segments = next(iter(read_table(recordings / "truth.jsonl").items()))
    write_boundaries(table := tmp_path / "table.jsonl", {name: segments})
    options = {"checkpoint": checkpoint, "shown": 1}

    built = build_library(recordings, table, tmp_path / "out", model_class=Mine, **options)

    assert find_similar(built.library, name, count=1, model_class=Mine)
    with pytest.raises(package.InputError, match="name the class yourself"):
        find_similar(open_library(tmp_path / "out"), name)


def test_a_bad_recording_is_left_out_and_the_rest_is_kept(craftzoo, tmp_path, monkeypatch):
    play, table, out = tmp_path / "play", tmp_path / "table.jsonl", tmp_path / "out"
    for seed, name in enumerate("abc"):
        synthetic.write_recording(play / f"{name}.mp4", 20, seed)
    (play / "b.mp4").write_bytes(b"no video")
    rows = [{"file": f"{n}.mp4", "boundaries": [[0, 9], [10, 19 + (n == "c")]]} for n in "abc"]
    table.write_text("\n".join(map(json.dumps, rows)))
    build = ["skills", "build", play, "--table", table, "--backbone", "pixels", "--out", out]

    printed = craftzoo(*build, status=1)
    monkeypatch.setattr(ModelDescriber, "keep", None)  # A second run must not need it.
    craftzoo(*build, "--clusters", 2, status=1)

    assert "one of its segments ends at 20" in printed
    assert len((out / "failures.jsonl").read_text().splitlines()) == 2
    assert [skill.name for skill in open_library(out).skills] == ["unnamed 1", "unnamed 2"]
    moved, export = (
        play.rename(tmp_path / "moved"),
        ["skills", "export", out, "--out", tmp_path / "e"],
    )
    assert "--recordings" in craftzoo(*export, status=2)
    craftzoo(*export, "--recordings", moved)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("export {library} --skills fly --out {new}", "no skill 'fly'. There are: "),
        ("export {library} --out {library}", "would be replaced"),
        ("export {new} --out {new}", "not a skill library (it has no library.json)"),
        ("like {library} crafter-0-000000 --frames 5 500", "Change --frames"),
        ("like {library} crafter-0-000000 --checkpoint crafter-vpt", "not the model"),
        ("like {library} {new}/clip.mp4", "No such file"),
        ("build {new}/a.mp4 --table {library} --out {new}", "no segments of these recordings"),
        ("build {new}/b.mp4 --table {library} --out {new}", "b.mp4: No such file"),
    ],
)
def test_bad_requests_are_refused(words, message, folder, craftzoo, tmp_path):
    synthetic.write_recording(tmp_path / "a.mp4", 4)
    command = [word.format(library=folder, new=tmp_path) for word in words.split()]

    assert message in craftzoo("skills", *command, status=2)


def test_a_tables_accents_match_however_they_are_spelt(tmp_path):
    video = synthetic.write_recording(tmp_path / "caf\u00e9.mp4", 8)
    row = {"file": "cafe\u0301.mp4", "boundaries": [[0, 3], [4, 7]]}
    (table := tmp_path / "table.jsonl").write_text(json.dumps(row))

    built = build_library(video, table, tmp_path / "out", backbone="pixels", shown=1)

    assert [name for name, _ in built.library.rows] == [video.name] * 2


def test_kept_numbers_are_not_reused_for_the_same_weights_with_other_settings(recordings, tmp_path):
    frames, paths = Shards(recordings).read("crafter-0-000000").frames, set()
    model = package.load("crafter-groot")
    for length in (2, 3):
        model.hparams["clip_length"] = length
        describer = ModelDescriber(str(export(model, tmp_path / "model")), None, "cpu")
        paths.add(describer.keep(Episode(frames=frames), [Segment(0, 9)], tmp_path))

    assert len(paths) == 2


def test_the_first_format_opens_and_a_newer_or_mixed_one_does_not(tmp_path):
    library = open_library(KEPT)
    assert library.find("mine_oak_log").event == "mine_block:oak_log"
    assert library.vectors.shape == (len(library.rows), 3)

    copy = Path(shutil.copytree(KEPT, tmp_path / "copy"))
    table = copy / "segments.jsonl"
    table.write_text(table.read_text().split("\n", 1)[1])
    with pytest.raises(package.InputError, match="do not belong together"):
        open_library(copy)
    (copy / "library.json").write_text('{"format": 2}')
    with pytest.raises(package.InputError, match="newer craftzoo"):
        open_library(copy)


def test_a_real_video_needs_no_checkpoint(samples, tmp_path):
    video, table = samples / "videos/river.mp4", tmp_path / "table.jsonl"
    spans = [[first, first + 9] for first in (0, 10, 100, 110)]
    table.write_text(json.dumps({"file": video.name, "boundaries": spans}))
    try:
        library = build_library(video, table, tmp_path / "out", shown=1).library
    except package.InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("needs the backbone's weights in the Hugging Face cache")

    [match] = find_similar(library, video, frames=(101, 110), count=1)

    assert match.segment.first == 100
    assert library.settings["by"] == ["frames"]
