from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.actions import CRAFTER
from craftzoo.errors import InputError
from craftzoo.segmentation.calibration import find_gap
from craftzoo.segmentation.detector import Cut, OnlineDetector, Signals, as_detection
from craftzoo.segmentation.detectors import upstream
from craftzoo.segmentation.detectors.sbd import SBD
from craftzoo.segmentation.events import boundary_frames
from craftzoo.segmentation.methods import make_detector
from craftzoo.segmentation.pruning import prune
from craftzoo.segmentation.segments import to_segments


def run(detector, signals, loss, chunk):
    """Answer a search `chunk` steps at a time. `loss(begin, t)` remembers steps begin..t."""
    search, answer, begin, end = detector.search(signals), None, None, None
    try:
        while True:
            start, stop, fresh = search.send(answer)
            assert start < stop <= len(signals.steps)
            assert fresh or start == end
            begin = start if fresh else begin
            answer = [loss(begin, t) for t in range(start, min(start + chunk, stop))]
            end = start + len(answer) if start + len(answer) < stop else None
    except StopIteration as ended:
        return ended.value


def algorithm_1(loss, external, gap):
    begin, history, boundaries = 0, [], []
    for t, is_event in enumerate(external):
        history.append(loss(begin, t))
        if history[-1] - sum(history) / len(history) > gap or is_event:
            boundaries.append(t)
            begin, history = t, []
    return boundaries


@st.composite
def recordings(draw):
    idle = np.array(draw(st.lists(st.booleans(), min_size=1, max_size=80)))
    idle &= draw(st.booleans())
    names = st.sampled_from([("mine_block:a",), ("use_item:b",), ("kill_entity:c",)])
    events = draw(st.dictionaries(st.integers(1, len(idle)), names, max_size=8))
    events.pop(len(idle), None)
    table = np.random.default_rng(draw(st.integers(0, 99))).exponential(size=(80, 80))
    signals = Signals(len(idle), np.flatnonzero(~idle), events, action_space=CRAFTER)
    return signals, lambda begin, t: table[begin, t]


@given(recordings(), st.floats(0, 3), st.integers(1, 90))
def test_chunked_search_equals_algorithm_1_step_by_step(recording, gap, chunk):
    signals, loss = recording
    marked = boundary_frames(signals.events)
    external = [any(a < f <= b for f in marked) for a, b in pairwise([-1, *signals.steps])]

    detection = run(SBD().configured(gap=gap), signals, loss, chunk)

    expected = signals.steps[algorithm_1(loss, external, gap)].tolist()
    assert [cut.frame for cut in detection.cuts] == expected


@given(recordings(), st.floats(0, 3), st.integers(2, 90))
def test_upstream_search_does_not_depend_on_the_chunk(recording, gap, chunk):
    signals, loss = recording
    detector = upstream.UpstreamSBD().configured(gap=gap)

    assert run(detector, signals, loss, chunk).cuts == run(detector, signals, loss, 1).cuts


@given(
    recordings(),
    st.sampled_from(["sbd", "sbd-upstream", "events", "fixed"]),
    st.none() | st.integers(1, 6),
    st.none() | st.integers(6, 20),
)
def test_segments_tile_the_recording_and_hold_every_event(recording, name, shortest, longest):
    signals, loss = recording
    extra = {"fixed": {"mean_length": 7}, "events": {}}.get(name, {"gap": 0.5})
    detector = make_detector(name, min_length=shortest, max_length=longest, **extra)

    is_online = isinstance(detector, OnlineDetector)
    found = run(detector, signals, loss, 5) if is_online else detector.detect(signals)
    segments = to_segments(as_detection(found, signals), detector.settings)

    end = max(signals.steps, default=-1) + 1 if name == "sbd-upstream" else signals.length
    assert [f for s in segments for f in range(s.first, s.last + 1)] == list(range(end))
    assert all(len(segment) >= (shortest or 1) for segment in segments[:-1])
    assert all(1 <= len(segment) <= (longest or end) for segment in segments)
    if segments:
        assert sum(len(segment.events) for segment in segments) == len(signals.events)


@given(recordings(), st.floats(0, 3))
def test_a_loss_cuts_exactly_when_it_is_above_the_traced_threshold(recording, gap):
    signals, loss = recording

    detection = run(SBD().configured(gap=gap, events=False), signals, loss, 7)

    above = np.flatnonzero(detection.trace[:, 0] > detection.trace[:, 1])
    assert above.tolist() == [cut.frame for cut in detection.cuts]


def test_the_example_of_appendix_b3_marks_the_second_third_and_fifth_steps():
    iron = ("mine_block:iron_ore", "use_item:iron_pickaxe")
    diamond = ("mine_block:diamond_ore", "use_item:iron_pickaxe")
    torch = ("use_item:torch",)

    assert boundary_frames({1: iron, 2: iron, 3: diamond, 4: torch, 5: torch}) == [2, 3, 5]


def test_a_kill_is_marked_16_steps_later_and_quiet_steps_do_not_break_a_run():
    kill = ("kill_entity:cow", "use_item:sword")

    assert boundary_frames({3: ("a",), 40: ("a",), 50: kill}) == [40, 66]


def pruned(lengths, shortest, longest):
    *frames, end = accumulate(lengths)
    cuts = prune([Cut(frame, "surprise") for frame in frames], end, shortest, longest)
    return np.diff([0, *(cut.frame for cut in cuts), end]).tolist()


def test_the_example_of_appendix_b4():
    assert pruned([12, 12, 6, 196, 37], 15, 200) == [24, 200, 39]


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [([450, 37], [200, 200, 50, 37]), ([30, 5], [35]), ([198, 5], [198, 5]), ([4], [4])],
)
def test_pruning_where_the_paper_is_silent(lengths, expected):
    assert pruned(lengths, 15, 200) == expected


def test_upstream_forces_a_cut_after_12800_steps_and_knows_no_event_after_6000():
    signals = Signals(13_000, np.arange(13_000), {})

    detection = run(upstream.UpstreamSBD().configured(gap=18), signals, lambda begin, t: 1.0, 500)

    assert detection.cuts == [Cut(12_800, "length", 0.0)]
    assert upstream.event_frames({10: ("a",), 5_990: ("kill_entity:b",)}) == [9, 6_000]


@pytest.mark.parametrize("name", ["sbd", "sbd-upstream"])
def test_an_event_belongs_to_the_segment_that_it_ends(name):
    detector = make_detector(name, gap=18)
    signals = Signals(30, np.arange(30), {10: ("mine_block:log",)})

    first, second = to_segments(run(detector, signals, lambda begin, t: 1.0, 8), detector.settings)

    assert (first.reason, first.events) == ("event", ("mine_block:log",))
    assert (second.reason, second.events, second.surprise) == ("end", (), None)


@given(st.floats(0.01, 100), st.floats(0.5, 3), st.floats(5, 500))
def test_the_gap_search_reaches_a_reachable_length(scale, power, target):
    def mean_length(gap):
        return 2 + 100 * (gap / scale) ** power

    if mean_length(2**-10) < target < mean_length(1024):
        assert mean_length(find_gap(mean_length, target)) == pytest.approx(target, rel=0.021)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "sdb"}, "Did you mean 'sbd'"),
        ({"gap": float("nan")}, "`gap` must be"),
        ({"max_length": 50.5}, "a whole number"),
        ({"gap": 1, "mean_length": 9}, "not both"),
        ({"method": "fixed", "gap": 1}, "no threshold"),
        ({"method": "events", "events": False}, "needs the log's events"),
        ({"min_length": 9, "max_length": 3}, "more than `max_length"),
    ],
)
def test_settings_that_contradict_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_detector(**{"method": "sbd", **settings})
