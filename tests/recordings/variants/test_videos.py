"""A video as people have it gives the clean one's frames, or names its fault."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.recordings import video as videos
from craftzoo.recordings.resampling import choose_steps
from craftzoo.recordings.resize import resize
from craftzoo.recordings.video import decoding
from tests.recordings.variants.forms import STEPS, film, log_lines, numbers, steps_of, with_log
from tests.synthetic import numbered_frames

FRAMES = list(numbered_frames(STEPS))
EVERY = list(range(STEPS))
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}
CONTAINERS = {
    "a.MP4": {},
    "index first.mp4": {"movflags": "faststart"},
    "fragments.mp4": FRAGMENTS,
    "a.mov": {},
    "a.mkv": {},
    "a.webm": {},
    "live.webm": {"live": "1"},
    "a.avi": {},
}


@pytest.fixture(scope="module", params=CONTAINERS)
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / request.param
    return with_log(film(path, **CONTAINERS[path.name]))


def assert_clean(episode, clean):
    assert numbers(episode) == EVERY
    assert (steps_of(episode), episode.fps) == (steps_of(clean), 20)


def test_every_container_gives_the_same_recording(saved, clean):
    episode = craftzoo.read(saved)

    assert_clean(episode, clean)
    assert episode.warnings == ()
    assert np.array_equal(episode.frames[97], episode.frames[:][97])
    assert videos.read_video(saved).fps == 20


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.6, 0.97])
def test_truncation_is_named_with_no_log_to_show_it(saved, tmp_path, share):
    data, cut = saved.read_bytes(), tmp_path / f"cut{saved.suffix}"
    cut.write_bytes(data[: int(share * len(data))])

    with pytest.raises(InputError, match=r"cut\.\w+: the video is truncated"):
        craftzoo.read(cut)


@pytest.mark.parametrize("name", ["a.mkv", "a.webm"])
@pytest.mark.parametrize("stop", [0.6, 1], ids=["in the middle", "to the end"])
def test_a_download_with_a_hole_is_named(tmp_path, name, stop):
    data = np.fromfile(film(tmp_path / name), np.uint8)
    data[len(data) // 2 : int(stop * len(data))] = 0
    data.tofile(tmp_path / name)

    with pytest.raises(InputError, match="a hole at byte"):
        craftzoo.read(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_comes_first_and_lasts_longer_changes_nothing(
    clean_video, tmp_path, clean, name
):
    with av.open(str(clean_video)) as old, av.open(str(tmp_path / name), "w") as new:
        sound = new.add_stream("aac", 8000, layout="mono")
        picture = new.add_stream_from_template(old.streams.video[0])
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 60_000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        new.mux([*sound.encode(silence), *sound.encode()])
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = picture
            new.mux(packet)

    episode = craftzoo.read(with_log(tmp_path / name))

    assert_clean(episode, clean)
    assert episode.warnings == ()


@pytest.mark.parametrize("name", ["a.MP4", "fragments.mp4", "a.mkv", "a.avi"])
def test_what_a_camera_appends_is_passed_over(tmp_path, name):
    path = film(tmp_path / name, **CONTAINERS[name])
    path.write_bytes(path.read_bytes() + b"the maker's own notes")

    assert numbers(craftzoo.read(path)) == EVERY


@pytest.mark.parametrize(
    ("size", "pixels"),
    [
        ((49, 67), "yuv444p"),
        ((128, 48), "yuv420p"),
        ((180, 320), "yuvj420p"),
        ((48, 64), "yuv420p10le"),
    ],
    ids=["odd", "portrait", "full range", "ten bits"],
)
def test_other_sizes_and_pixels_give_the_same_recording(tmp_path, clean, size, pixels):
    path = film(tmp_path / "a.mp4", [resize(frame, size) for frame in FRAMES], pixels=pixels)

    episode = craftzoo.read(with_log(path))

    assert_clean(episode, clean)
    assert episode.frames[:2].shape == (2, *size, 3)


def changing_size(folder, size):
    """A window that was enlarged halfway through its capture."""
    parts = FRAMES[:50], [resize(frame, size) for frame in FRAMES[50:]]
    with av.open(str(folder / "a.webm"), "w") as joined:
        for place, part in enumerate(parts):
            with av.open(str(film(folder / f"{place}.webm", part))) as old:
                if not place:
                    stream = joined.add_stream_from_template(old.streams.video[0])
                for packet in filter(lambda packet: packet.size, old.demux()):
                    packet.pts = packet.dts = packet.pts + 2500 * place
                    packet.stream = stream
                    joined.mux(packet)
    return folder / "a.webm"


def test_a_size_that_changes_is_brought_to_the_first(tmp_path, clean):
    episode = craftzoo.read(with_log(changing_size(tmp_path, (96, 160))))

    assert_clean(episode, clean)
    assert episode.frames[48:52].shape == (4, 48, 64, 3)


def test_frames_past_the_limit_are_not_decoded(tmp_path, monkeypatch):
    growing = changing_size(tmp_path, (96, 160))
    monkeypatch.setattr(decoding, "FRAME_PIXELS", 10_000)

    for path in (tmp_path / "1.webm", film(tmp_path / "a.mp4", numbered_frames(1, size=(96, 160)))):
        with pytest.raises(InputError, match=r"limit (of|is) 10,000"):
            craftzoo.read(path)
    with pytest.raises(InputError, match=r"a\.webm"):
        craftzoo.read(growing).frames[:]


def test_a_header_that_declares_giant_frames_is_refused(tmp_path):
    path = film(tmp_path / "a.mp4", FRAMES[:3], codec="mjpeg", pixels="yuvj420p")
    data = path.read_bytes().replace(b"\0\x40\0\x30", b"\x3e\x80" * 2)  # the container's
    path.write_bytes(data.replace(b"\x08\0\x30\0\x40", b"\x08" + b"\x3e\x80" * 2))  # each frame's

    with pytest.raises(InputError, match="limit"):
        craftzoo.read(path)


@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_frames_come_upright(tmp_path, clean, name, quarters, mirrored):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -quarters) for frame in FRAMES]
    path = film(tmp_path / name, stored, turn=(90 * quarters, mirrored))

    episode = craftzoo.read(with_log(path))

    assert_clean(episode, clean)
    assert episode.frames.size == (48, 64)
    assert np.abs(episode.frames[45].astype(int) - clean.frames[45]).mean() < 12


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_upright_is_as_opencv_has_it(tmp_path, degrees):
    path = film(tmp_path / "a.mp4", FRAMES[:2], turn=(degrees,))

    expected = cv2.VideoCapture(str(path)).read()[1][..., ::-1]

    np.testing.assert_array_equal(craftzoo.read(path).frames[0], expected)


def captured(path, times, /, **options):
    """The game's frames as a screen recorder catches them at `times`."""
    return film(path, [FRAMES[int(time * 20 + 1e-6)] for time in times], **options)


UNEVEN = [*np.arange(0, 2, 1 / 60), *np.arange(2, 5, 1 / 20)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    "options",
    [{"fps": 30}, {"fps": 60}, {"fps": 60, "times": UNEVEN}],
    ids=["30", "60", "variable"],
)
def test_a_capture_at_another_rate_meets_its_log_by_time(tmp_path, clean, name, options):
    times = options.get("times") or np.arange(5 * options["fps"]) / options["fps"]
    path = captured(tmp_path / name, times, fps=options["fps"], times=options.get("times"))
    alone = craftzoo.read(path)
    assert (len(alone), alone.fps) == (len(times), pytest.approx(len(times) / 5, 0.01))
    np.testing.assert_allclose(alone.times[:-1], times, atol=0.0011)

    episode = craftzoo.read(with_log(path))

    assert_clean(episode, clean)
    assert "each line takes the frame of its time" in episode.warnings[0]


@pytest.mark.parametrize("fps", [24, Fraction(30000, 1001)], ids=str)
def test_a_video_that_ffmpeg_converted_meets_its_log_again(clean_video, tmp_path, clean, fps):
    with av.open(str(clean_video)) as container:
        graph = av.filter.Graph()
        source = graph.add_buffer(template=container.streams.video[0])
        graph.link_nodes(source, graph.add("fps", str(fps)), graph.add("buffersink")).configure()
        for frame in [*container.decode(video=0), None]:
            graph.vpush(frame)
        frames = [graph.vpull().to_ndarray(format="rgb24") for _ in range(round(5 * fps))]

    assert_clean(craftzoo.read(with_log(film(tmp_path / "a.mp4", frames, fps=fps))), clean)


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_dropped_frames_shift_no_later_ones(tmp_path, name):
    kept = [step for step in EVERY if not 20 < step < 26]
    path = film(tmp_path / name, [FRAMES[step] for step in kept], times=np.divide(kept, 20))

    episode = craftzoo.read(with_log(path))

    assert numbers(episode) == [*range(21), *[20] * 5, *range(26, STEPS)]
    assert "5 line(s) have the frame of the one before" in episode.warnings[0]


def test_dropped_frames_are_not_taken_for_a_trimmed_end(tmp_path):
    kept = [step for step in EVERY if not 20 < step < 36]
    path = film(tmp_path / "a.mp4", [FRAMES[step] for step in kept], times=np.divide(kept, 20))

    with pytest.raises(
        InputError, match=r"85 frames and its log 96 lines.*as if some were dropped"
    ):
        craftzoo.read(with_log(path, log_lines(96)))


@pytest.mark.parametrize(
    "options",
    [{"fps": 30}, {"fps": 60}, {"times": UNEVEN[70:170]}],
    ids=["30", "60", "variable"],
)
def test_a_frame_for_each_line_is_paired_by_place_at_any_rate(tmp_path, clean, options):
    episode = craftzoo.read(with_log(film(tmp_path / "a.mp4", **options)))

    assert_clean(episode, clean)
    assert episode.warnings == ()


def test_a_log_that_fits_neither_way_is_told_both_lengths(tmp_path):
    path = with_log(captured(tmp_path / "a.mp4", np.arange(300) / 60, fps=60), log_lines(90))

    with pytest.raises(
        InputError, match=r"300 frames and its log 90 lines.* 60 frames.* 100 lines"
    ):
        craftzoo.read(path)


def test_labelling_thins_a_burst_although_the_mean_rate_is_right(tmp_path):
    times = [*np.arange(0, 1, 1 / 60), *np.arange(1, 5, 1 / 10)]
    episode = craftzoo.read(captured(tmp_path / "a.mkv", times, times=times, fps=60))

    steps = choose_steps(episode, 20, resample=True)

    assert episode.fps == pytest.approx(20, 0.05)
    assert steps.frames.tolist() == [*range(0, 60, 3), *range(60, 100)]
