import json
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.cli.main import main
from craftzoo.inference import lanes
from craftzoo.inference.encoding import BatchEncoder
from craftzoo.io.files import owning
from craftzoo.recordings.video import VideoFrames
from craftzoo.segmentation.events import boundary_frames
from craftzoo.segmentation.table import read_table
from tests import conformance
from tests.synthetic import number_of, play, write_log, write_recording

EVENTS = {30: "mine_block:dirt", 44: "mine_block:dirt", 70: "craft_item:stick"}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return conformance.publish(conformance.manifest("vpt_tiny"), tmp_path_factory.mktemp("weights"))


@pytest.fixture
def policy(weights):
    return craftzoo.load(weights)


@pytest.fixture
def corpus(tmp_path):
    for seed, length in enumerate([150, 90, 121]):
        write_recording(tmp_path / f"corpus/{seed}.mp4", length, seed, EVENTS)
    return tmp_path / "corpus"


@pytest.fixture
def segment(corpus, policy, tmp_path):
    return partial(craftzoo.segment, corpus, checkpoint=policy, gap=1.5, report=False)


@pytest.fixture
def work(monkeypatch):
    """Counts the frames that were encoded and the passes of the transformer."""
    counts = {"frames": 0, "passes": 0}
    start, advance = BatchEncoder.start, lanes._advance

    def counted_start(self, frames):
        counts["frames"] += len(frames)
        return start(self, frames)

    def counted_advance(*arguments):
        counts["passes"] += 1
        return advance(*arguments)

    monkeypatch.setattr(BatchEncoder, "start", counted_start)
    monkeypatch.setattr(lanes, "_advance", counted_advance)
    return counts


@torch.no_grad()
def algorithm_1(policy, video, gap, discount):
    """Each loss from a call of its own, over all the frames since the last cut."""
    episode = craftzoo.read(video)
    features = policy.encoder(policy.prepare(episode.frames[:][None]))
    begin, history, boundaries = 0, [], []
    for t in range(len(episode)):
        log_probs = policy.predict(features[:, begin : t + 1]).log_probs
        loss = -sum(log_probs[head][0, -1, taken[t]] for head, taken in episode.actions.items())
        history.append(float(loss) * (discount if episode.gui[t] else 1))
        if history[-1] - np.mean(history) > gap or t in boundary_frames(episode.events):
            boundaries.append(t)
            begin, history = t, []
    return boundaries


def test_chunks_and_lanes_give_the_cuts_of_algorithm_1(segment, corpus, policy, monkeypatch):
    expected = {v.name: algorithm_1(policy, v, 1.5, 0.9) for v in sorted(corpus.glob("*.mp4"))}
    assert all(len(cuts) > 4 for cuts in expected.values())

    for chunk in (1, 5, 200):
        monkeypatch.setattr(lanes, "chunk_length", lambda device, rows, chunk=chunk: chunk)
        found = segment(skip_idle=False, gui_discount=0.9).segments
        assert {file: [s.first for s in found[file][1:]] for file in found} == expected


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"workers": 2}, marks=pytest.mark.slow),
        pytest.param({"device": "cuda"}, marks=needs_gpu),
    ],
)
def test_workers_and_a_gpu_give_the_same_boundaries(segment, corpus, options):
    (corpus / "empty.mp4").touch()

    expected, found = segment(), segment(**options)

    assert (found.boundaries, found.failures) == (expected.boundaries, expected.failures)


@needs_gpu
def test_a_batch_that_does_not_fit_the_gpu_is_halved(policy):
    encoder = BatchEncoder(policy.encoder, torch.device("cuda"), torch.float32, False)
    forward, frames = encoder._forward, torch.randint(256, (50, 32, 32, 3), dtype=torch.uint8)
    encoder._forward = lambda x: forward(x) if len(x) <= 16 else x.new_empty(2**42)

    features = encoder.start(frames)()

    assert encoder.batch == 16
    torch.testing.assert_close(features, policy.encoder(frames), atol=1e-4, rtol=0)


def test_the_tables_hold_what_is_returned(segment, tmp_path):
    result = segment(out=tmp_path / "out")

    assert read_table(tmp_path / "out") == result.segments
    assert json.loads((tmp_path / "out/summary.json").read_text()) == result.summary
    segments = result.segments["0.mp4"]
    assert [s.last + 1 for s in segments if s.reason == "event"] == [44, 70]
    assert all(s.surprise > 1.5 for s in segments if s.reason == "surprise")
    assert [event for s in segments for event in s.events] == list(EVENTS.values())
    assert result.summary["frames"] == 361
    assert result.summary["heads"]["camera"]["chance"] == pytest.approx(np.log(121))


def test_a_second_run_does_nothing_and_another_gap_only_the_transformer(segment, tmp_path, work):
    first = segment(out=tmp_path / "out")
    assert work["frames"] == sum(recording.scored for recording in first.recordings)

    work.update(frames=0, passes=0)
    assert segment(out=tmp_path / "out") == first
    assert work == {"frames": 0, "passes": 0}

    again = segment(out=tmp_path / "out", gap=0.7)
    assert work["frames"] == 0
    assert first.boundaries != again.boundaries == segment(gap=0.7).boundaries


@pytest.mark.parametrize("change", ["encoder", "heads", "temperature", "log", "video", "camera"])
def test_nothing_stale_is_reused(segment, corpus, policy, tmp_path, change):
    before, options = segment(out=tmp_path / "out"), {}

    with torch.no_grad():
        if change == "encoder":
            policy.encoder.dense.layer.weight.neg_()
        elif change == "heads":
            policy.heads["camera"].weight.neg_()
        elif change == "temperature":
            policy.heads.temperature = 1.0
        elif change == "log":
            write_log(corpus / "0.jsonl", play(150, seed=9))
        elif change == "video":
            write_recording(tmp_path / "new.mp4", 150, seed=9).replace(corpus / "0.mp4")
        else:
            options["truncate_camera"] = False

    after = segment(out=tmp_path / "out", **options)
    assert before.boundaries != after.boundaries == segment(**options).boundaries


def test_damaged_features_and_results_are_made_again(segment, tmp_path):
    expected = segment(out=tmp_path / "out")
    for path in [*tmp_path.glob("out/features/*"), *tmp_path.glob("out/.results/*")]:
        path.write_bytes(path.read_bytes()[:100])

    assert segment(out=tmp_path / "out") == expected


def test_an_interrupted_run_resumes_and_leaves_no_partial_file(segment, tmp_path, work):
    def interrupt(phase, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segment(out=tmp_path / "out", progress=interrupt)
    assert not list(tmp_path.rglob("*.partial"))

    work["frames"] = 0
    resumed = segment(out=tmp_path / "out")
    assert 0 < work["frames"] < 250
    assert resumed.boundaries == segment().boundaries


def test_a_video_that_breaks_midway_fails_alone(segment, corpus, tmp_path):
    data = bytearray((corpus / "0.mp4").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    (corpus / "0.mp4").write_bytes(data)

    result = segment(out=tmp_path / "out")

    assert list(result.boundaries) == ["1.mp4", "2.mp4"]
    assert "0.mp4: the video is truncated or damaged" in result.failures[0].error
    assert len(list((tmp_path / "out/features").iterdir())) == 2


def test_mean_length_finds_a_gap_and_keeps_it(segment, tmp_path, work):
    result = segment(gap=None, mean_length=12, out=tmp_path / "out")

    assert result.summary["mean_length"] == pytest.approx(12, rel=0.1)
    assert work["frames"] == sum(recording.scored for recording in result.recordings)
    assert segment(gap=result.summary["method"]["gap"]).boundaries == result.boundaries
    work["passes"] = 0
    assert segment(gap=None, mean_length=12, out=tmp_path / "out") == result
    assert work["passes"] == 0


def test_a_mean_length_out_of_reach_is_a_warning(segment):
    warnings = segment(gap=None, mean_length=500).summary["warnings"]

    assert any("not the 500 asked for" in warning for warning in warnings)


def test_only_a_checkpoint_no_better_than_chance_earns_a_warning(segment, corpus, policy):
    assert "does not fit" in segment().summary["warnings"][0]

    seen = [craftzoo.read(video).actions["buttons"] for video in corpus.glob("*.mp4")]
    with torch.no_grad():
        policy.heads["buttons"].bias[np.concatenate(seen)] += 30
    assert segment().summary["warnings"] == []


def test_losses_that_are_not_finite_are_a_failure(segment, policy):
    with torch.no_grad():
        policy.transformer.norm.bias[0] = torch.nan

    with pytest.raises(craftzoo.InputError, match="not finite"):
        segment()


def test_a_callers_policy_is_left_as_it_was(segment, policy):
    policy.train().encoder.eval()

    segment()

    assert (policy.training, policy.encoder.training) == (True, False)
    assert all(weight.is_contiguous() for weight in policy.parameters())


def test_clips_hold_exactly_their_frames_and_replace_earlier_ones(corpus):
    out = corpus / "out"
    craftzoo.segment(corpus, method="fixed", mean_length=64, out=out, clips=True, report=False)

    result = craftzoo.segment(corpus, method="events", out=out, clips=True, report=False)

    assert list(result.boundaries) == ["0.mp4", "1.mp4", "2.mp4"]
    assert result.boundaries["1.mp4"] == [[0, 43], [44, 69], [70, 89]]
    clips = sorted((out / "clips/1.mp4").glob("*.mp4"))
    numbers = [[number_of(frame) for frame in VideoFrames(clip)] for clip in clips]
    assert numbers == [list(range(44)), list(range(44, 70)), list(range(70, 90))]


def test_namesakes_are_told_apart_and_a_file_given_twice_counts_once(tmp_path):
    for folder, length in (("a", 20), ("b/c", 30)):
        video = write_recording(tmp_path / folder / "day.mp4", length)

    result = craftzoo.segment([tmp_path, video], method="fixed")

    assert result.boundaries == {"a/day.mp4": [[0, 19]], "b/c/day.mp4": [[0, 29]]}


def test_fixed_lengths_without_events_need_no_log(corpus):
    (corpus / "1.jsonl").unlink()

    result = craftzoo.segment(
        corpus / "1.mp4", method="fixed", mean_length=np.int64(50), events=False
    )

    assert result.boundaries == {"1.mp4": [[0, 49], [50, 89]]}


def test_the_report_is_one_file_with_a_sample_and_no_markup_of_users(segment, corpus, monkeypatch):
    write_recording(corpus / "<b>.mp4", 40, events={9: "use_item:<script>"})
    (corpus / "<i>.mp4").touch()
    monkeypatch.setattr("craftzoo.reports.previews.RECORDINGS_SHOWN", 2)
    monkeypatch.setattr("craftzoo.reports.previews.SEGMENTS_SHOWN", 6)

    segment(out=corpus / "out", report=True, gap=9)

    page = (corpus / "out/report.html").read_text()
    assert all(f"&lt;{tag}&gt;" in page for tag in ("b", "i", "script"))
    assert not re.search(r"<script|<i>|<b>\.mp4", page)
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert [page.count(text) for text in ("<section>", "Five frames", ', playing"')] == [2, 5, 5]
    assert "2 of the 4 recordings" in page


def test_the_status_says_whether_all_some_or_nothing_was_done(corpus, tmp_path, capsys):
    out = tmp_path / "out"
    options = ["--method", "events", "--report", "false", "--out", str(out)]
    write_log(corpus / "1.jsonl", play(10))
    assert main(["segment", str(corpus), *options]) == 1
    boundaries = (out / "boundaries.jsonl").read_text()

    assert main(["segment", str(corpus / "1.mp4"), str(corpus / "no.mp4"), *options]) == 2
    assert "no.mp4: No such file" in capsys.readouterr().err
    assert (out / "boundaries.jsonl").read_text() == boundaries

    write_log(corpus / "1.jsonl", play(90))
    assert main(["segment", str(corpus), *options]) == 0
    assert "warning: 1.mp4: it has no events" in capsys.readouterr().err
    assert not (out / "failures.jsonl").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoint": None, "method": "sbd"}, "needs a predictor"),
        ({"device": "abacus"}, "'abacus' cannot be used"),
        ({"device": "meta"}, "'meta' cannot be used"),
        ({"precision": "float16"}, "not available on cpu"),
        ({"compile": True}, "for a CUDA GPU"),
        ({"cursor": __file__}, "cannot be read as a cursor"),
        ({"out": __file__}, "cannot write here"),
    ],
)
def test_unusable_options_are_refused(segment, options, message):
    with pytest.raises(craftzoo.InputError, match=message):
        segment(**options)


def test_two_runs_cannot_share_a_folder(segment, tmp_path):
    with owning(tmp_path / "out"), pytest.raises(craftzoo.InputError, match="another run"):
        segment(out=tmp_path / "out")


@pytest.mark.slow
def test_two_ranks_give_the_results_of_one(segment, corpus, weights, tmp_path):
    (corpus / "empty.mp4").touch()
    options = f"--checkpoint {weights} --out {tmp_path}/out --mean_length 12 --devices 2"

    command = [
        sys.executable,
        "-m",
        "craftzoo",
        "segment",
        corpus,
        "--device=cpu",
        *options.split(),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert done.returncode == 1, done.stderr
    assert done.stdout.count("3 done, 1 failed") == 1, done.stderr
    found = read_table(tmp_path / "out/boundaries.jsonl")
    expected = segment(gap=None, mean_length=12).boundaries
    assert {file: [[s.first, s.last] for s in found[file]] for file in found} == expected
