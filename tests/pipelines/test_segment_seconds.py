"""Seconds go through each recording's own timestamps, in `segment` and in `score`."""

from fractions import Fraction
from itertools import accumulate, pairwise

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.evaluation.score import score
from craftzoo.pipelines.segment import segment
from craftzoo.recordings.video.writing import write_video
from craftzoo.segmentation.clock import Clock, read_clocks
from craftzoo.segmentation.timings import read_sheet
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
    assert metrics["warnings"] == ["varying.mp4: its own timestamps were used, and not `fps=10`."]


def test_a_resumed_run_writes_the_same_timestamps(labelled, folder):
    before = (folder / "out/times.jsonl").read_bytes()

    again = segment(folder, labels=folder / "labels.csv", out=folder / "out", report=False)

    assert (again, (folder / "out/times.jsonl").read_bytes()) == (labelled, before)


@given(st.lists(st.floats(0.001, 10), min_size=1, max_size=50))
def test_the_time_of_a_frame_leads_back_to_that_frame(durations):
    times = [0.0, *accumulate(durations)]
    clock = Clock(len(durations) / times[-1], times)

    found = [clock.frames_during(start, end) for start, end in pairwise(times)]

    assert found == [(frame, frame) for frame in range(len(durations))]


STILL = Clock(0.6, [0, 0.1, 0.2, 9.7, 9.8, 9.9, 10])  # Frame 2 is on screen for 9.5 seconds.


@pytest.mark.parametrize(
    ("clock", "spans", "frames"),
    [
        (STILL, ["3,4"], [(2, 2)]),
        (STILL, ["8,10"], [(2, 5)]),
        (STILL, ["0,3"], [(0, 2)]),
        (STILL, ["0,8", "8,10"], [(0, 1), (2, 5)]),
        (STILL, ["0,3", "3,4", "4,10"], [(0, 1), (2, 2), (3, 5)]),
        (Clock(10), ["0,0.18", "0.18,0.5"], [(0, 0), (1, 4)]),
        (Clock(30), ["0,0.033", "0.033,0.067"], [(0, 0), (1, 1)]),
        (Clock(10, [0.5, 0.6, 0.7]), ["0,0.7"], [(0, 1)]),
    ],
)
def test_a_time_belongs_to_the_frame_on_screen(clock, spans, frames, tmp_path):
    (sheet := tmp_path / "a.csv").write_text("file,start,end\na," + "\na,".join(spans))

    assert [(s.first, s.last) for s in read_sheet(sheet).in_frames("a", clock)] == frames


def test_a_label_within_one_slow_frame_keeps_it_and_two_are_refused(folder, tmp_path):
    (sheet := tmp_path / "a.csv").write_text("file,start,end,label\nvarying.mp4,1.12,1.18,look\n")
    (found,) = segment(folder / "varying.mp4", labels=sheet).segments.values()
    assert [(s.first, s.last) for s in found if s.label] == [(5, 5)]

    sheet.write_text(sheet.read_text() + "varying.mp4,1.18,1.19,blink\n")
    with pytest.raises(InputError, match=r"from 1.18 to 1.19 seconds holds no frame"):
        segment(folder / "varying.mp4", labels=sheet)


@pytest.mark.parametrize(
    ("fps", "times"), [("NaN", "null"), (0, "null"), (5, "[]"), (5, "[0, NaN]"), (5, "[0, 2, 1]")]
)
def test_damaged_timestamps_are_refused(fps, times, tmp_path):
    path = tmp_path / "times.jsonl"
    path.write_text(f'{{"format": 1, "file": "a.mp4", "fps": {fps}, "times": {times}}}\n')

    with pytest.raises(InputError, match=r"times.jsonl, line 1.*`craftzoo segment` again"):
        read_clocks(path)
