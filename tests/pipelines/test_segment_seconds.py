"""Seconds go through each recording's own timestamps, in `segment` and in `score`."""

from fractions import Fraction
from itertools import accumulate

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.evaluation.score import score
from craftzoo.pipelines.segment import segment
from craftzoo.recordings.video.writing import write_video
from craftzoo.segmentation.clock import Clock, read_clocks
from tests.synthetic import numbered_frames

# Four seconds at 5 frames a second, then two at 25.
MILLISECONDS = [*range(0, 4000, 200), *range(4000, 6000, 40)]
SHEET = "file,start,end,label\n" + "".join(
    f"{name},0,2,walk\n{name},2,5,dig\n{name},5,6,build\n" for name in ("even.mp4", "varying.mp4")
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rates")
    write_video(folder / "even.mp4", numbered_frames(60), 10)
    with av.open(str(folder / "varying.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"bf": "0"}, width=64, height=48)
        stream.codec_context.time_base = Fraction(1, 1000)
        for image, stamp in zip(numbered_frames(70), MILLISECONDS, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    (folder / "labels.csv").write_text(SHEET)
    return folder


@pytest.fixture(scope="module")
def labelled(folder):
    return segment(folder, labels=folder / "labels.csv", out=folder / "out", report=False)


def test_labels_in_seconds_fall_on_the_frames_shown_then(labelled):
    assert labelled.boundaries == {
        "even.mp4": [[0, 19], [20, 49], [50, 59]],
        "varying.mp4": [[0, 9], [10, 44], [45, 69]],
    }
    assert labelled.summary["hours"] * 3600 == pytest.approx(12, abs=0.05)


@pytest.mark.parametrize("table", ["out", "out/segments.jsonl", "out/boundaries.jsonl"])
def test_score_needs_no_rate_for_what_segment_wrote(labelled, folder, table, tmp_path):
    (truth := tmp_path / "truth.csv").write_text(SHEET + "unknown.mp4,0,1,walk\n")

    metrics = score(folder / table, truth, tolerance=0)

    assert (metrics["recordings"], metrics["scores"]["f1"]["mean"]) == (2, 1)
    assert score(truth, folder / table, tolerance=0)["scores"]["f1"]["mean"] == 1


def test_stored_timestamps_win_over_a_given_rate(labelled, folder):
    metrics = score(folder / "out", folder / "labels.csv", tolerance=0, fps=10)

    assert metrics["scores"]["f1"]["mean"] == 1
    assert metrics["warnings"] == ["varying.mp4: its own timestamps were used, and not --fps 10."]


def test_a_resumed_run_writes_the_same_timestamps(labelled, folder):
    before = (folder / "out/times.jsonl").read_bytes()

    again = segment(folder, labels=folder / "labels.csv", out=folder / "out", report=False)

    assert (again, (folder / "out/times.jsonl").read_bytes()) == (labelled, before)


@given(st.lists(st.floats(0.001, 10), min_size=1, max_size=50))
def test_the_time_of_a_frame_leads_back_to_that_frame(durations):
    times = [0.0, *accumulate(durations)]

    assert Clock(len(durations) / times[-1], times).frames_at(times) == list(range(len(times)))


@pytest.mark.parametrize(
    ("fps", "times"), [("NaN", "null"), (0, "null"), (5, "[]"), (5, "[0, NaN]"), (5, "[0, 2, 1]")]
)
def test_damaged_timestamps_are_refused(fps, times, tmp_path):
    path = tmp_path / "times.jsonl"
    path.write_text(f'{{"format": 1, "file": "a.mp4", "fps": {fps}, "times": {times}}}\n')

    with pytest.raises(InputError, match=r"times.jsonl, line 1.*`craftzoo segment` again"):
        read_clocks(path)
