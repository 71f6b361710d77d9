import av
import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.recordings.contractor.cursor import draw_cursor, load_cursor
from craftzoo.recordings.contractor.recording import with_exact_camera
from craftzoo.recordings.resize import resize
from craftzoo.recordings.video import VideoFrames
from craftzoo.recordings.video.writing import write_video
from tests.synthetic import line, number_of, numbered_frames, write_log, write_recording

SIDES = st.tuples(st.integers(1, 150), st.integers(1, 150))


@given(SIDES | st.just((360, 640)), SIDES | st.just((128, 128)))
def test_resize_equals_opencv_bit_for_bit(source, target):
    image = np.random.default_rng(0).integers(0, 256, (*source, 3), dtype=np.uint8)

    np.testing.assert_array_equal(resize(image, target), cv2.resize(image, target[::-1]))


def remux(source, target):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "a b#é.1.mp4"
    write_video(path, numbered_frames(700), 20)
    return path


@pytest.fixture(scope="module", params=[".mp4", ".mkv"])
def frames(long_video, request):
    return VideoFrames(remux(long_video, long_video.with_name(f"copy{request.param}")))


@settings(max_examples=20)
@given(st.lists(st.integers(0, 699), max_size=6))
def test_any_frames_can_be_read_exactly(frames, steps):
    assert len(frames) == 700
    assert [number_of(frame) for frame in frames.stack(steps)] == steps


def test_frames_index_like_a_sequence(long_video):
    frames = craftzoo.read(long_video).frames

    assert number_of(frames[-1]) == 699
    assert frames[3:9:2].shape == (3, 48, 64, 3)
    with pytest.raises(IndexError):
        frames[700]


def test_a_playlist_named_as_a_video_is_not_followed(long_video, tmp_path):
    remux(long_video, tmp_path / "other.mkv")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")

    with pytest.raises(craftzoo.InputError, match=r"list\.mp4"):
        craftzoo.read(tmp_path / "list.mp4")


def test_a_log_is_found_in_a_sibling_folder(tmp_path):
    video = write_recording(tmp_path / "videos/v1.2-x.mp4", 30)
    (tmp_path / "jsonl").mkdir()
    video.with_suffix(".jsonl").rename(tmp_path / "jsonl/v1.2-x.jsonl")

    assert craftzoo.read(video).actions["buttons"].shape == (30,)


def test_the_cursor_is_drawn_only_in_menus_at_the_scaled_position(tmp_path):
    write_video(tmp_path / "a.mp4", np.zeros((3, 72, 128, 3), np.uint8), 30)
    write_log(tmp_path / "a.jsonl", [line(x=209, y=101, gui=gui) for gui in (False, True, False)])
    PIL.Image.new("RGBA", (40, 40), (255, 0, 0, 255)).save(tmp_path / "red.png")

    episode = craftzoo.read(tmp_path / "a.mp4", cursor=tmp_path / "red.png")

    red = np.argwhere(episode.frames[:][..., 0] == 255)
    assert (red.min(axis=0).tolist(), red.max(axis=0).tolist()) == ([1, 10, 20], [1, 25, 35])
    assert episode.fps == 20  # not the video's tag


@given(st.integers(-30, 50), st.integers(-30, 50))
def test_a_cursor_at_the_edge_is_clipped(x, y):
    canvas = np.full((130, 130, 3), 90, np.uint8)

    drawn = draw_cursor(canvas[40:60, 40:70], load_cursor(), x, y)

    whole = draw_cursor(canvas, load_cursor(), x + 40, y + 40)
    np.testing.assert_array_equal(drawn, whole[40:60, 40:70])
    assert load_cursor().shape == (16, 11, 4)


def test_the_exact_camera_keeps_motion_under_a_degree(tmp_path):
    write_video(tmp_path / "a.mp4", numbered_frames(2), 20)
    write_log(tmp_path / "a.jsonl", [line(["w"], dx=4.0), line(["e"], dx=4.0)])
    episode = craftzoo.read(tmp_path / "a.mp4")

    exact = with_exact_camera(episode)

    np.testing.assert_equal(episode.actions, {"buttons": [288, 8640], "camera": [60, 60]})
    np.testing.assert_equal(exact.actions, {"buttons": [289, 8640], "camera": [61, 60]})


def test_real_frames_equal_those_that_opencv_gives_upstream(samples):
    path = samples / "videos/river.mp4"
    capture = cv2.VideoCapture(str(path))

    for frame in craftzoo.read(path).frames.read(range(30), (128, 128)):
        np.testing.assert_array_equal(frame, cv2.resize(capture.read()[1], (128, 128))[..., ::-1])


def test_a_frame_that_the_decoder_had_to_patch_is_named(samples, tmp_path):
    data = bytearray((samples / "recordings/wood.mp4").read_bytes())
    data[1_500_000:1_503_000] = bytes(3000)
    (tmp_path / "wood.mp4").write_bytes(data)

    with pytest.raises(craftzoo.InputError, match="frame 64 does not decode"):
        craftzoo.read(tmp_path / "wood.mp4").frames[:100]


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = tmp_path / "tagged.mp4"
    write_video(path, np.zeros((3, 16, 16, 3), np.uint8), 20)
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))

    assert len(list(VideoFrames(path))) == 3
