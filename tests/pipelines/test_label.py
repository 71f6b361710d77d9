import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import craftzoo
from craftzoo.cli.main import main
from craftzoo.datamodules.shards import Shards
from craftzoo.io.files import write_json
from craftzoo.pipelines.label import label
from craftzoo.recordings.video.writing import write_video
from craftzoo.zoo.idm import IDM
from tests import conformance, synthetic
from tests.paths import STORED
from tests.recordings.encoding import encode
from tests.training.tiny import ENCODER, command, json_lines


@pytest.fixture(scope="module")
def idm(tmp_path_factory):
    return conformance.publish(conformance.manifest("idm_tiny"), tmp_path_factory.mktemp("idm"))


@pytest.fixture(scope="module")
def vpt(tmp_path_factory):
    return conformance.publish(conformance.manifest("vpt_tiny"), tmp_path_factory.mktemp("vpt"))


def video(path, length=20, fps=20, seed=0):
    write_video(path, synthetic.numbered_frames(length, seed), fps)
    return path


def run(*words):
    return main([str(word) for word in words])


def forbid_labelling(monkeypatch):
    monkeypatch.setattr(IDM, "label", lambda *_: pytest.fail("labelled again"))


def test_label_pack_and_fit_train_on_plain_video(idm, tmp_path):
    plain = video(tmp_path / "videos/a.mp4", 30)
    assert run("label", plain, "--checkpoint", idm, "--out", tmp_path / "out") == 0
    assert run("pack", tmp_path / "out", "--out", tmp_path / "shards", "--workers=1") == 0
    flags = ["--data.root", tmp_path / "shards", "--trainer.max_steps=1", "--data.batch_size=1"]
    assert command("fit", "vpt/small", tmp_path / "fit", *flags) == 0

    expected = craftzoo.load(idm).label(craftzoo.read(plain).frames)
    packed = Shards(tmp_path / "shards").read("a.mp4")
    for episode in (craftzoo.read(tmp_path / "out/a.mp4"), packed):
        assert all(np.array_equal(episode.actions[head], expected[head]) for head in expected)
        assert episode.labelled_by["checkpoint"] == f"{idm.parent.name}/policy.weights"
    assert list(plain.parent.glob("[!.]*")) == [plain]


def test_bad_videos_stop_nothing_and_a_second_run_resumes(idm, tmp_path, monkeypatch):
    video(tmp_path / "videos/a.mp4")
    (tmp_path / "videos/empty.mp4").touch()
    out = tmp_path / "videos/out"
    line = ["label", tmp_path / "videos", tmp_path / "gone.mp4", "--checkpoint", idm, "--out", out]

    assert run(*line) == 1
    forbid_labelling(monkeypatch)
    done = label([tmp_path / "videos/a.mp4"], out, checkpoint=idm)
    assert run(*line) == 1

    assert (done.reused, done.steps) == (1, {"a.mp4": 20})
    assert [row["file"] for row in json_lines(out / "failures.jsonl")] == ["empty.mp4", "gone.mp4"]
    assert [path.name for path in out.glob("*.mp4")] == ["a.mp4"]


def test_other_weights_label_again_in_any_action_space(idm, tmp_path):
    plain = video(tmp_path / "videos/a.mp4", fps=50)
    crafter = IDM(action_space="crafter", encoder=ENCODER, width=8, heads=2, window=8, fps=None)

    label(plain, tmp_path / "out", checkpoint=idm)
    done = label(plain, tmp_path / "out", checkpoint=crafter)

    episode = craftzoo.read(tmp_path / "out/a.mp4")
    assert (done.reused, episode.action_space.name, len(episode)) == (0, "crafter", 20)
    assert np.array_equal(episode.idle, episode.actions["action"] == 0)
    assert crafter.training


def test_the_users_files_are_left_alone(idm, tmp_path):
    one, namesake = video(tmp_path / "one/a.mp4"), video(tmp_path / "two/a.mp4", seed=1)
    for out, cause in ((one.parent, "folder of their own"), (namesake.parent, "a different video")):
        with pytest.raises(craftzoo.InputError, match=cause):
            label(one, out, checkpoint=idm)
    label(one, tmp_path / "out", checkpoint=idm)
    with pytest.raises(craftzoo.InputError, match="a different video"):
        label(namesake, tmp_path / "out", checkpoint=idm)

    assert [list(path.parent.glob("a.*")) for path in (one, namesake)] == [[one], [namesake]]
    video(one, 21)
    with pytest.raises(craftzoo.InputError, match="not the one that"):
        craftzoo.read(tmp_path / "out/a.mp4")


@pytest.mark.parametrize(
    ("fps", "resample", "frames", "warned"),
    [(60, True, range(0, 31, 3), 1), (60, False, range(31), 0), (10, True, range(31), 1)],
)
def test_frame_rates(idm, tmp_path, fps, resample, frames, warned):
    plain = video(tmp_path / "videos/a.mp4", 31, fps)

    done = label(plain, tmp_path / "out", checkpoint=idm, resample=resample)

    episode = craftzoo.read(tmp_path / "out/a.mp4")
    assert [synthetic.number_of(frame) for frame in episode.frames] == list(frames)
    assert (len(done.warnings), episode.fps) == (warned, min(fps, 20))


def test_labelled_steps_keep_the_times_of_their_frames(idm, tmp_path):
    times = np.array([*np.arange(30) / 60, *0.5 + np.arange(10) / 5])

    label(encode(tmp_path / "videos/a.mkv", 40, times=times), tmp_path / "out", checkpoint=idm)

    expected = [*times[:30:3], *times[30:], 2.5]
    np.testing.assert_allclose(craftzoo.read(tmp_path / "out/a.mkv").times, expected, atol=1e-3)


def test_labels_outlast_a_new_reader_unless_it_finds_other_frames(idm, tmp_path, monkeypatch):
    plain, path = video(tmp_path / "videos/a.mp4"), tmp_path / "out/a.mp4.labels.json"
    label(plain, path.parent, checkpoint=idm)
    monkeypatch.setattr("craftzoo.recordings.video.VERSION", 99)
    monkeypatch.setattr("craftzoo.recordings.reading.VideoReader.version", 99)
    assert label(plain, path.parent, checkpoint=idm).reused == 1

    of_a_cover = {"video_frames": 1, "actions": {"buttons": [0], "camera": [60]}}
    write_json(path, json.loads(path.read_text()) | of_a_cover)

    assert label(plain, path.parent, checkpoint=idm).steps == {"a.mp4": 20}


def test_inferred_actions_serve_sbd_plus_without_a_predictor(idm, tmp_path):
    fast = video(tmp_path / "fast.mp4", 31, 60)

    result = craftzoo.segment(fast, idm=idm, method="sbd-plus", backbone="pixels")

    (weights,) = result.summary["evidence"]["weights"]
    assert weights["length"] <= 31
    assert result.summary["idm"]["weights"]
    assert result.boundaries["fast.mp4"][-1][1] == 30


def test_segment_labels_once_and_as_label_does(idm, vpt, tmp_path, monkeypatch):
    plain = video(tmp_path / "videos/a.mp4", 30)
    synthetic.write_recording(tmp_path / "videos/logged.mp4", 10)
    video(tmp_path / "videos/fast.mp4", 31, 60)
    (tmp_path / "videos/empty.mp4").touch()
    options = {"checkpoint": vpt, "report": False}
    inferring = options | {"idm": idm, "out": tmp_path / "cut"}
    label(plain, tmp_path / "out", checkpoint=idm)

    monkeypatch.setattr("craftzoo.inference.predictor.is_openais", lambda _: True)
    first = craftzoo.segment(plain.parent, **inferring)
    forbid_labelling(monkeypatch)
    again = craftzoo.segment(plain.parent, gap=0.2, **inferring)

    labelled = craftzoo.segment(tmp_path / "out", gap=0.2, **options)
    assert again.boundaries["a.mp4"] == labelled.boundaries["a.mp4"] != [[0, 29]]
    assert [failure.file for failure in again.failures] == ["empty.mp4"]
    assert len(list((tmp_path / "cut/labels").glob("*.json"))) == 2
    fast = again.boundaries["fast.mp4"]
    assert (fast[-1][1], {start % 3 for start, _ in fast}) == (30, {0})
    for result in (first, craftzoo.segment(tmp_path / "out", **options)):
        assert result.summary["method"]["gap"] == 17


def test_the_wrong_kind_of_model_is_named(idm, vpt, tmp_path, capsys):
    plain = video(tmp_path / "videos/a.mp4", 3)

    assert run("label", plain, "--checkpoint", vpt, "--out", tmp_path / "out") == 2
    assert "idm is needed" in capsys.readouterr().err
    assert run("segment", plain, "--checkpoint", idm, "--out", tmp_path / "out") == 2
    assert "not a policy" in capsys.readouterr().err


def test_labels_of_format_1_open_and_damaged_or_newer_ones_are_refused(tmp_path):
    folder = shutil.copytree(STORED / "labels_v1", tmp_path / "copy")
    episode = craftzoo.read(folder / "play.mp4")
    assert [synthetic.number_of(frame) for frame in episode.frames] == [0, 2, 4]
    assert episode.actions["buttons"].tolist() == [0, 288, 8640]

    path = folder / "play.mp4.labels.json"
    row = json.loads(path.read_text())
    faults = {
        "Upgrade craftzoo": {"format": 3},
        "3 actions": {"actions": {"buttons": [0], "camera": [60]}},
        "from 0 to 120": {"actions": {"buttons": [0, 0, 0], "camera": [60, 60, 121]}},
        "do not increase": {"frames": [0, 2, 2]},
    }
    for message, change in faults.items():
        path.write_text(json.dumps(row | change))
        with pytest.raises(craftzoo.InputError, match=message):
            craftzoo.read(folder / "play.mp4")


@pytest.mark.slow
def test_two_ranks_give_the_labels_of_one(idm, tmp_path):
    videos = [video(tmp_path / f"videos/{seed}.mp4", seed=seed) for seed in range(3)]
    line = [sys.executable, "-m", "craftzoo", "label", *videos, "--checkpoint", idm]

    flags = ["--out", tmp_path / "two", "--devices=2", "--device=cpu"]
    done = subprocess.run([*line, *flags], capture_output=True, text=True, timeout=300)

    assert (done.returncode, done.stdout.count("3 recording(s)")) == (0, 1), done.stderr
    label(videos, tmp_path / "one", checkpoint=idm)
    for name in (f"{path.name}.labels.json" for path in videos):
        assert (tmp_path / "one" / name).read_text() == (tmp_path / "two" / name).read_text()


@pytest.mark.slow
def test_a_real_video_is_labelled_and_segmented(samples, idm, vpt, tmp_path):
    river = samples / "videos/river.mp4"

    assert run("label", river, "--checkpoint", idm, "--out", tmp_path / "out") == 0
    flags = ["--idm", idm, "--checkpoint", vpt, "--out", tmp_path / "cut", "--report=false"]
    assert run("segment", river, *flags) == 0

    episode = craftzoo.read(tmp_path / "out/river.mp4")
    assert len(episode) == len(episode.actions["buttons"]) == 889
    assert json_lines(tmp_path / "cut/boundaries.jsonl")[0]["boundaries"][-1][1] == 888


def test_a_folder_never_holds_a_video_twice_or_a_dead_link(idm, tmp_path):
    one, two = video(tmp_path / "v/a.mp4"), video(tmp_path / "w/a.mp4", seed=1)
    out = tmp_path / "out"
    label(one, out, checkpoint=idm)
    label([one, two], out, checkpoint=idm)

    moved = two.parent.rename(tmp_path / "x")
    label([one, moved], out, checkpoint=idm)

    assert sorted(out.rglob("*.mp4")) == [out / "v/a.mp4", out / "x/a.mp4"]
    other = IDM(action_space="crafter", encoder=ENCODER, width=8, heads=2, window=8, fps=None)
    warnings = label(video(tmp_path / "v/b.mp4"), out, checkpoint=other).warnings
    assert sum("other weights" in warning for warning in warnings) == 2
