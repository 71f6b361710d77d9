"""Frame n is the n-th picture that a player shows, at the time that it shows it."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo import InputError
from craftzoo.corpus.inputs import find_sources
from craftzoo.recordings.video import VideoFrames, timeline
from craftzoo.recordings.video.decoding import Track
from tests.recordings.encoding import (
    FPS,
    STILL,
    encode,
    from_keyframe,
    hiding,
    moving_frames,
    played,
    shown,
    with_sound,
)

EVERY = list(range(120))
EVEN = np.arange(121) / FPS
UNEVEN = np.cumsum([0, *[5] * 20, *[1] * 60, 40, *[2] * 38]) / FPS
KINDS = [
    *(("libx264", suffix) for suffix in (".mp4", ".mkv", ".ts", ".flv", ".avi")),
    *(("libx265", suffix) for suffix in (".mp4", ".mkv", ".ts")),
    *(("mpeg4", suffix) for suffix in (".mp4", ".avi")),
    *(("mpeg2video", suffix) for suffix in (".ts", ".mpg")),
    ("libvpx", ".webm"),
    ("libvpx-vp9", ".webm"),
    ("wmv2", ".wmv"),
    ("mjpeg", ".avi"),
]


def assert_seeking_is_exact(frames):
    whole = frames[:]
    for step in range(len(frames) - 1, 60, -7):
        np.testing.assert_array_equal(frames[step : step + 3], whole[step : step + 3])


@settings(max_examples=24, derandomize=True, deadline=None)
@given(
    kind=st.sampled_from(KINDS),
    b_frames=st.sampled_from([0, 1, 3]),
    open_gop=st.booleans(),
    varying=st.booleans(),
    trim=st.sampled_from([iter, from_keyframe, hiding(7), lambda packets: packets[9:]]),
    starts=st.lists(st.integers(0, 190), min_size=1, max_size=3),
)
def test_any_range_equals_decoding_from_the_start(
    tmp_path_factory, kind, b_frames, open_gop, varying, trim, starts
):
    times = np.cumsum([0, *np.resize([1, 1, 4, 2, 1], 199)]) / FPS if varying else None
    path = tmp_path_factory.mktemp("video") / f"a{kind[1]}"
    encode(path, 200, kind[0], b_frames=b_frames, open_gop=open_gop, times=times, edit=trim)
    pictures, _ = played(path)

    frames = VideoFrames(path)

    np.testing.assert_array_equal(frames[:], pictures)
    for start in [*starts, len(frames) - 30]:
        np.testing.assert_array_equal(frames[start : start + 12], pictures[start : start + 12])
    np.testing.assert_array_equal(frames[3::70], pictures[3::70])


@pytest.mark.parametrize(("codec", "suffix"), [kind for kind in KINDS if kind[1] != ".mpg"])
@pytest.mark.parametrize("b_frames", [0, 2])
def test_frames_keep_their_times_when_the_rate_varies(tmp_path, codec, suffix, b_frames):
    path = encode(tmp_path / f"a{suffix}", 120, codec, b_frames=b_frames, times=UNEVEN)

    episode = craftzoo.read(path)

    assert shown(episode.frames) == EVERY
    np.testing.assert_allclose(episode.times, [*UNEVEN, UNEVEN[-1] + 2 / FPS], atol=1e-3)
    assert episode.warnings == ()


@pytest.mark.parametrize(
    ("name", "codec", "container"),
    [
        ("a.m4v", "libx264", "mp4"),
        ("raw H.264.m4v", "libx264", "h264"),
        ("raw H.264.mp4", "libx264", "h264"),
        ("raw H.265.m4v", "libx265", "hevc"),
        ("raw MPEG-4.m4v", "mpeg4", "m4v"),
        ("a.3gp", "libx264", None),
        ("a.MTS", "libx264", "mpegts"),
        ("a.m2ts", "libx264", None),
        ("a.ts", "libx265", None),
        ("a.flv", "flv", None),
        ("a.wmv", "wmv2", None),
        ("a.mpg", "mpeg2video", None),
        ("a.vob", "mpeg2video", None),
        ("a.m2v", "mpeg2video", None),
        ("a.mxf", "mpeg2video", None),
        ("a.ogv", "libvpx", None),
        ("transport stream.mp4", "libx264", "mpegts"),
        ("flash.mp4", "libx264", "flv"),
        ("matroska.avi", "libx264", "matroska"),
    ],
)
def test_a_folder_gives_videos_of_every_container_but_no_typescript(
    tmp_path, name, codec, container
):
    encode(tmp_path / name, 120, codec, container=container, b_frames=2)
    (tmp_path / "game.ts").write_text("Game.start();\n" * 40)
    (tmp_path / "module.mts").write_text("export const é = 1;\n", "utf-16")

    (source,) = find_sources(tmp_path)

    episode = source.open()
    assert shown(episode.frames) == EVERY
    np.testing.assert_array_equal(episode.times, EVEN)
    assert_seeking_is_exact(episode.frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", 2), ("mpeg4", 0)])
def test_an_ordinary_video_is_opened_and_sought_with_little_decoding(
    tmp_path, monkeypatch, name, codec, b_frames
):
    def counted(*arguments, decode=Track.decode):
        for frame in decode(*arguments):
            decoded.append(frame.pts)
            yield frame

    path, decoded = encode(tmp_path / name, 300, codec, b_frames=b_frames, open_gop=True), []
    monkeypatch.setattr(Track, "decode", counted)
    if name == "a.mp4":
        with monkeypatch.context() as patch:
            patch.delattr(timeline, "_list_packets")
            assert len(VideoFrames(path)) == 300

    assert shown(VideoFrames(path)[250:252]) == [250, 251]
    assert len(decoded) < 30


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("codec", ["mjpeg", "libx264"])
def test_a_thumbnail_before_the_video_is_passed_over(tmp_path, name, codec):
    parts = encode(tmp_path / "still.mp4", [STILL], codec), encode(tmp_path / "film.mp4")
    still, film = (av.open(str(part)) for part in parts)
    with still, film, av.open(str(tmp_path / name), "w") as both:
        streams = [both.add_stream_from_template(old.streams[0]) for old in (still, film)]
        for old, stream in zip((still, film), streams, strict=True):
            for packet in filter(lambda packet: packet.size, old.demux()):
                packet.stream = stream
                both.mux(packet)

    assert shown(VideoFrames(tmp_path / name)) == EVERY


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("trim", [iter, from_keyframe])
def test_a_stream_with_intra_refresh_is_sought_exactly(tmp_path, name, trim):
    path = encode(tmp_path / name, 160, params=":intra-refresh=1", edit=trim)

    frames = VideoFrames(path)

    assert shown(frames[-30:-29]) == [130]
    np.testing.assert_array_equal(frames[:], played(path)[0])
    assert_seeking_is_exact(frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_a_trimmed_open_gop_starts_at_its_first_whole_picture(tmp_path, name, codec):
    path = encode(tmp_path / name, 120, codec, b_frames=4, open_gop=True, edit=from_keyframe)

    episode = craftzoo.read(path)

    first = 120 - len(episode)
    assert 20 <= first <= 25
    assert shown(episode.frames) == EVERY[first:]
    np.testing.assert_array_equal(episode.times, EVEN[:-first])


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    episode = craftzoo.read(encode(tmp_path / "a.mp4", b_frames=2, edit=hiding(31)))

    assert shown(episode.frames) == EVERY[31:]
    np.testing.assert_array_equal(episode.times, EVEN[:-31])
    assert_seeking_is_exact(episode.frames)


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_timestamp_that_repeats_costs_no_other_its_time(tmp_path, b_frames):
    def repeat(packets):
        late = next(packet for packet in packets if packet.pts == round(1000 * UNEVEN[96]))
        late.pts = round(1000 * UNEVEN[95])
        late.dts = min(late.dts, late.pts)
        return packets

    path = encode(tmp_path / "a.mkv", b_frames=b_frames, times=UNEVEN, edit=repeat)

    episode = craftzoo.read(path)

    assert shown(episode.frames) == EVERY
    np.testing.assert_allclose(episode.times[:-1], UNEVEN[[*range(96), 95, *range(97, 120)]])
    assert_seeking_is_exact(episode.frames)


def test_b_frames_without_times_of_showing_come_in_the_decoders_order(tmp_path):
    def forget(packets):
        for place, packet in enumerate(packets):
            packet.pts = packet.dts = place
        return packets

    frames = VideoFrames(encode(tmp_path / "a.mp4", b_frames=2, open_gop=True, edit=forget))

    assert shown(frames) == EVERY
    assert_seeking_is_exact(frames)


def test_an_mpeg4_packet_without_a_picture_is_no_frame(tmp_path):
    def drop(packets):
        stream, time = packets[47].stream, packets[47].pts
        packets[47] = av.Packet(b"\0\0\1\xb6\x5b\xcf")  # a frame that is marked as not coded
        packets[47].stream, packets[47].time_base = stream, packets[46].time_base
        packets[47].pts = packets[47].dts = time
        return packets

    episode = craftzoo.read(encode(tmp_path / "a.avi", 120, "mpeg4", edit=drop))

    assert shown(episode.frames) == np.delete(EVERY, 47).tolist()
    np.testing.assert_allclose(episode.times, np.delete(EVEN, 47))
    assert_seeking_is_exact(episode.frames)


@pytest.mark.parametrize("name", ["a.mpg", "a.vob"])
@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("cut", ["between packets", "anywhere"])
def test_a_program_stream_that_starts_mid_gop_starts_at_a_keyframe(tmp_path, name, b_frames, cut):
    edit = iter if cut == "anywhere" else lambda packets: packets[9:]
    path = encode(tmp_path / name, 200, "mpeg2video", b_frames=b_frames, edit=edit)
    path.write_bytes(path.read_bytes()[path.stat().st_size // 3 * (cut == "anywhere") :])

    episode = craftzoo.read(path)

    first = 200 - len(episode)
    assert first in (24, 72, 96)  # Frames this small share a timestamp, so one may be a frame off.
    assert shown(episode.frames) == list(range(first, 200))
    np.testing.assert_allclose(episode.times, np.arange(201 - first) / FPS, atol=1.01 / FPS)
    assert_seeking_is_exact(episode.frames)


@pytest.mark.parametrize(
    ("name", "seconds", "b_frames"),
    [("a.ts", 12, 0), ("a.ts", 12, 2), ("a.m2ts", 300, 0), ("a.mpg", 12, 0)],
)
def test_a_long_still_screen_keeps_its_time(tmp_path, name, seconds, b_frames):
    times = EVEN + seconds * (np.arange(121) >= 48)
    frames = moving_frames(120, size=(240, 320) if name == "a.mpg" else (48, 64))
    codec = "mpeg2video" if name == "a.mpg" else "libx264"

    episode = craftzoo.read(encode(tmp_path / name, frames, codec, times=times, b_frames=b_frames))

    np.testing.assert_allclose(episode.times, times, atol=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
@pytest.mark.parametrize(("delay", "b_frames"), [(0, 2), (2, 0), (2, 2), (12, 0)])
def test_a_picture_that_starts_after_its_sound_has_the_players_times(
    tmp_path, name, delay, b_frames
):
    episode = craftzoo.read(with_sound(tmp_path / name, delay, b_frames=b_frames))

    assert (shown(episode.frames), episode.fps) == (EVERY, FPS)
    np.testing.assert_allclose(episode.times, delay + EVEN, atol=0.025 * bool(delay))


@pytest.mark.parametrize("later", [0, 500])
def test_transport_streams_that_were_joined_play_on(tmp_path, later):
    parts = [
        encode(tmp_path / f"{n}.ts", moving_frames(60, n), b_frames=2, times=start + EVEN)
        for n, start in ((0, 0), (60, later))
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))

    episode = craftzoo.read(tmp_path / "a.ts")

    assert shown(episode.frames) == EVERY
    np.testing.assert_array_equal(episode.times, EVEN)
    assert_seeking_is_exact(episode.frames)


def hdr(path, transfer, *signals):
    """A frame of each colour, given as R, G and B from 0 to 1."""
    frames = [np.full((48, 64, 3), np.multiply(signal, 65535), np.uint16) for signal in signals]
    tags = {"pix_fmt": "yuv420p10le", "color_trc": transfer, "color_primaries": 9}
    return VideoFrames(encode(path, frames, settings=tags))[:][:, 24, 32].astype(int)


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)], ids=["PQ", "HLG"])
def test_hdr_is_brought_to_the_range_of_an_ordinary_screen(tmp_path, transfer, white):
    greys = hdr(tmp_path / "a.mp4", transfer, 0, 0.38, white, 0.9)  # 0.38 is an 18% grey card.

    np.testing.assert_allclose(greys[:3], [[0] * 3, [109] * 3, [232] * 3], atol=4)
    assert (greys[3] > 242).all()


def test_hdr_colours_are_brought_to_ordinary_primaries(tmp_path):
    (red,) = hdr(tmp_path / "a.mp4", 16, (0.5326, 0.3270, 0.2201))  # BT.709's red at 203 nits

    assert red[0] > 225
    assert red[1:].max() < 35


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_pixels_that_are_not_square_keep_their_shape(tmp_path, name):
    path = encode(tmp_path / name, 3, settings={"sample_aspect_ratio": Fraction(4, 3)})

    frames = VideoFrames(path)

    assert (frames.size, frames.pixel_aspect) == ((48, 64), Fraction(4, 3))


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("chunk", [0, 17, 39])
@pytest.mark.parametrize(
    ("offset", "patch"),
    [(0, bytes(8)), (0, b"01wb"), (4, bytes(4)), (5, b"\x7f"), (8, bytes(200))],
    ids=["header", "name", "no size", "wrong size", "picture"],
)
def test_a_damaged_mjpeg_avi_is_never_read_short(tmp_path, indexed, chunk, offset, patch):
    path = encode(tmp_path / "a.avi", 40, "mjpeg")
    data = bytearray(path.read_bytes())
    place = data.index(b"movi")
    for _ in range(chunk + 1):
        place = data.index(b"00dc", place + 1)
    data[place + offset : place + offset + len(patch)] = patch
    path.write_bytes(data if indexed else data.replace(b"idx1", b"JUNK"))

    with pytest.raises(InputError, match=r"a\.avi: .*damaged"):
        VideoFrames(path)[:]


@pytest.mark.parametrize("codec", ["libx264", "mpeg4", "mpeg2video"])
def test_an_avi_that_lost_its_start_is_not_read_as_a_raw_stream(tmp_path, codec):
    data = np.fromfile(encode(tmp_path / "a.avi", 120, codec), np.uint8)
    data[: len(data) // 3] = 0
    data.tofile(tmp_path / "a.avi")

    with pytest.raises(InputError, match="damaged"):
        VideoFrames(tmp_path / "a.avi")


def test_zeros_in_a_jpeg_picture_are_told_from_a_plain_area(tmp_path):
    frames = np.stack(list(moving_frames(3, size=(480, 640))))
    frames[:, :420] = 128
    path = encode(tmp_path / "a.avi", frames, "mjpeg")
    assert len(VideoFrames(path)[:]) == 3
    data = bytearray(path.read_bytes())
    end = data.rindex(b"\xff\xd9")
    data[end - 1500 : end - 988] = bytes(512)
    path.write_bytes(data)

    with pytest.raises(InputError, match="frame 2 has a hole"):
        VideoFrames(path)[:]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_lost_first_keyframe_is_not_taken_for_a_trimmed_start(tmp_path, name):
    def blank(packets):
        data = bytes(packets[0])
        packets[0].update(data.replace(b"\0\0\1\x65", b"\0\0\1\x0c"))  # to filler
        return packets

    with pytest.raises(InputError, match="damaged"):
        VideoFrames(encode(tmp_path / name, edit=blank))


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.flv", "libx264"), ("a.wmv", "wmv2"), ("a.ts", "libx264"), ("a.m2ts", "libx264")],
)
def test_truncation_is_named_in_other_containers_too(tmp_path, name, codec):
    path = encode(tmp_path / name, 120, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 50])

    with pytest.raises(InputError, match="truncated"):
        VideoFrames(path)


@pytest.mark.parametrize("name", ["a.flv", "a.ts"])
def test_a_hole_is_named_in_other_containers_too(tmp_path, name):
    data = np.fromfile(encode(tmp_path / name), np.uint8)
    data[len(data) // 2 :][:1000] = 0
    data.tofile(tmp_path / name)

    with pytest.raises(InputError, match="a hole at byte"):
        VideoFrames(tmp_path / name)
