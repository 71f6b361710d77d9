"""A contractor log as people have it gives the clean one's steps, or names its fault."""

import gzip
import json
import re
import shutil
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import craftzoo
from craftzoo import InputError, limits
from craftzoo.recordings.contractor.log import read_log
from tests.recordings.variants.forms import STEPS, log_lines, steps_of

LINES = log_lines()
TICKLESS = log_lines(ticks=False)
TEXT = "".join(LINES)


@pytest.fixture
def read(clean_video, tmp_path):
    def read(data, name="play.jsonl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        (tmp_path / "videos").mkdir(exist_ok=True)
        folder = tmp_path / "videos" if "/" in name else tmp_path
        return craftzoo.read(shutil.copy(clean_video, folder))

    return read


def rewritten(change):
    return "".join(json.dumps(change(json.loads(line))) + "\n" for line in LINES)


def when_idle(change):
    return rewritten(lambda row: row if row["mouse"]["dy"] else change(row))


SAME = {
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": f"\ufeff{TEXT}".encode("utf-16-be"),
    "blank lines": "\n" + TEXT.replace("\n", "\n \r\n"),
    "no last newline": TEXT.rstrip(),
    "not UTF-8": TEXT.encode().replace(b'"chars": ""', b'"chars": "\xe9\x81\x16"'),
    "a typed return": TEXT.replace('"chars": ""', '"chars": "a\rb"'),
    "a typed newline": TEXT.replace('"chars": ""', '"chars": "a\nb"'),
    "null mouse and keyboard": when_idle(lambda row: row | {"mouse": None, "keyboard": None}),
    "missing fields": when_idle(lambda row: {"mouse": {}}),
    "no ticks": "".join(log_lines(ticks=False)),
    "ticks of another clock": rewritten(lambda row: row | {"tick": 500 + 3 * row["tick"]}),
    "ticks that jitter": rewritten(
        lambda row: row | {"tick": row["tick"] - (row["tick"] % 9 == 8)}
    ),
    "keys in another order": rewritten(lambda row: dict(reversed(row.items()))),
    "lines run together": TEXT.replace("}\n", "}", 9),
    "gzip under the plain name": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_a_log_saved_another_way_gives_the_same_steps(read, clean, form):
    episode = read(SAME[form])

    assert (steps_of(episode), episode.warnings) == (steps_of(clean), ())


@pytest.mark.parametrize("name", ["play.jsonl.gz", "play.JSONL", "jsonl/play.jsonl.gz"])
def test_a_log_is_found_under_its_other_names(read, clean, name):
    data = gzip.compress(TEXT.encode("utf-16")) if name.endswith(".gz") else TEXT

    assert steps_of(read(data, name)) == steps_of(clean)


def test_a_last_line_cut_short_costs_only_its_own_step(read, clean):
    episode = read(TEXT[:-40])

    assert steps_of(episode) == steps_of(clean)[:-1]
    assert "line 100" in episode.warnings[0]


@pytest.mark.parametrize("ticks", [True, False])
@pytest.mark.parametrize("title", ["# a title\n", '{"recorder": "mine", "fps": 20}\n'])
def test_a_title_is_no_step(read, clean, title, ticks):
    assert steps_of(read(title + "".join(log_lines(ticks=ticks)))) == steps_of(clean)


@pytest.mark.parametrize(
    ("lines", "lost", "warning"),
    [
        ([*LINES[:10], '{"mouse": {"x\n', *LINES[11:]], [10], "line 11"),
        ([*LINES[:10], "[" * 9999 + "\n", *LINES[11:]], [10], "nested deeper"),
        ([*LINES[:10], '{"mouse": {"dx": NaN}}\n', *LINES[11:]], [10], "not a usable number"),
        ([*LINES[:10], '{"keyboard": {"keys": "w"}}\n', *LINES[11:]], [10], "not a list"),
        ([*LINES[:10], '{"isGuiOpen": "false"}\n', *LINES[11:]], [10], "not true or false"),
        ([*LINES[:10], LINES[10][:60], *LINES[11:]], [10, 11], "2 lost step"),
        ([*LINES[:10], "\n", *LINES[12:]], [10, 11], "ticks jump.*line 12"),
        ([*LINES[:11], *LINES[10:]], [], "ticks jump or repeat.*line 12"),
        ([*LINES[:10], *LINES[11:21], *LINES[20:]], [10], "ticks jump or repeat.*line 11"),
        ([*LINES[:20], *LINES[10:]], [], "ticks jump or repeat.*line 21"),
        ([*LINES[:10], LINES[11], LINES[10], *LINES[12:]], [], "ticks jump or repeat.*line 11"),
        (LINES[3:], [0, 1, 2], "ticks jump or repeat.*line 1\\."),
        ([*LINES[:10], "Saving...\n", *LINES[10:]], [], "0 lost step"),
        (["\0" * 500 + "\n", *LINES[3:]], [0, 1, 2], "3 lost step"),
    ],
)
def test_lost_steps_are_idle_and_the_others_keep_their_frames(read, clean, lines, lost, warning):
    episode = read("".join(lines))

    pairs = zip(steps_of(episode), steps_of(clean), strict=True)
    assert [step for step, (got, wanted) in enumerate(pairs) if got != wanted] == lost
    assert episode.idle[lost].all()
    assert re.search(warning, " ".join(episode.warnings))


LONGER = log_lines(STEPS + 1)


def ticking_from(start, lines):
    return "".join(
        json.dumps(json.loads(x) | {"tick": start + n}) + "\n" for n, x in enumerate(lines)
    )


@pytest.mark.parametrize("spare", [-1, 0, 1])
@pytest.mark.parametrize("lost", [[10], [10, 11], [0, 1], [0, 1, 50], list(range(20))], ids=str)
def test_ticks_place_the_lines_of_a_log_of_any_normal_length(read, clean, spare, lost):
    lines = LONGER[: STEPS + spare]

    episode = read("".join(line for step, line in enumerate(lines) if step not in lost))

    assert len(episode) == min(STEPS, len(lines))
    pairs = enumerate(zip(steps_of(episode), steps_of(clean), strict=False))
    assert {step for step, (got, wanted) in pairs if got != wanted} <= set(lost)
    assert episode.idle[lost].all()


def test_a_log_that_lost_its_end_is_placed_by_its_ticks(read, clean):
    episode = read("".join(LINES[:10] + LINES[11:80]))

    assert steps_of(episode)[11:] == steps_of(clean)[11:80]
    assert "the last 20 frames are left out" in episode.warnings[-1]


@pytest.mark.parametrize(
    "text",
    [ticking_from(40, LINES), ticking_from(1, LONGER), "".join(log_lines(STEPS + 1, ticks=False))],
    ids=["a trimmed pair", "from 1 and a line longer", "no ticks and a line longer"],
)
def test_a_log_that_covers_its_video_moves_no_line(read, clean, text):
    assert steps_of(read(text)) == steps_of(clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(TICKLESS[:10] + TICKLESS[11:]), "99 lines. Nothing shows where the lines"),
        ("".join(LINES[5:90]), "85 lines. Nothing shows where the lines"),
        ("".join(log_lines(STEPS + 9)), "109 lines. Nothing shows where the frames"),
        ("".join(LONGER[1:]), "its first tick is 1"),
        ("".join(LINES[:50]) + ticking_from(52, LINES[50:]), "line 51. They span 102 steps"),
        ("".join(LINES[30:]), "30 line.s. are missing.*too many"),
    ],
    ids=[
        "no ticks",
        "both ends",
        "lost frames",
        "first line",
        "cut from both",
        "much of the start",
    ],
)
def test_lines_that_nothing_places_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_remedies_for_a_lost_line_work(read, clean):
    for text in (['{"tick": 0}\n', *LONGER[1:]], [*TICKLESS[:10], "{}\n", *TICKLESS[11:]]):
        assert steps_of(read("".join(text)))[11:] == steps_of(clean)[11:]


def test_a_log_that_opens_with_its_click_may_count_from_1(read, clean):
    first = json.loads(LINES[0])
    first["mouse"] |= {"buttons": [0], "newButtons": [0]}

    assert steps_of(read(ticking_from(1, [json.dumps(first), *LINES[1:]]))) == steps_of(clean)


@pytest.mark.parametrize(
    "lost",
    [range(10, 11), range(1), range(40), range(100), range(56, 57), range(430, 446)],
    ids=str,
)
def test_wood_keeps_every_action_whose_line_is_left(samples, tmp_path, lost):
    whole = craftzoo.read(samples / "recordings/wood.mp4")
    lines = (samples / "recordings/wood.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "wood.mp4").symlink_to(samples / "recordings/wood.mp4")
    (tmp_path / "wood.jsonl").write_bytes(b"".join(lines[: lost.start] + lines[lost.stop :]))

    episode = craftzoo.read(tmp_path / "wood.mp4")

    assert len(episode) == (430 if lost.stop == 446 else 445)
    pairs = enumerate(zip(steps_of(episode), steps_of(whole), strict=False))
    assert {step for step, (got, wanted) in pairs if got != wanted} <= set(lost)


def test_ticks_that_count_anew_move_no_line(read, clean):
    assert steps_of(read(rewritten(lambda row: row | {"tick": row["tick"] % 50}))) == steps_of(
        clean
    )


def test_a_jump_is_refused_if_the_video_neither_confirms_nor_denies_it(read):
    longer = log_lines(STEPS + 10)

    with pytest.raises(InputError, match=r"line 11. They span 110 steps"):
        read("".join(longer[:10] + longer[11:]))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "log.jsonl"


@given(
    ticks=st.booleans(),
    line=st.integers(1, 90),
    column=st.integers(0, 260),
    removed=st.integers(0, 700),
    inserted=st.sampled_from(["", "\n", "\r\n", "\0" * 50, "junk\n", "}", "\n{", "\nx\ny\n"]),
)
@example(ticks=False, line=10, column=0, removed=0, inserted="junk\n")
@example(ticks=False, line=10, column=30, removed=600, inserted="\0" * 50)
@example(ticks=True, line=10, column=10, removed=0, inserted="\n")
@example(ticks=True, line=10, column=0, removed=len(LINES[10]), inserted="")
def test_damage_never_shifts_later_actions(scratch, ticks, line, column, removed, inserted):
    lines = LINES if ticks else TICKLESS
    text, start = "".join(lines), len("".join(lines[:line])) + column
    scratch.write_text(text[:start] + inserted + text[start + removed :], newline="")
    after = text[: start + removed].count("\n") + 1

    try:
        log = read_log(scratch, [STEPS])
    except InputError as error:
        outcome = "Neither its ticks nor the video's length" in str(error)
    else:
        turns = [0.15 * json.loads(text)["mouse"]["dy"] for text in lines[after:]]
        # Text can be cut out so neatly that only the count shows it, which pairing reports.
        unseen = not (ticks or log.warnings) and len(log) < STEPS
        outcome = unseen or log.camera[after:, 0].tolist() == turns
    assert outcome


def test_without_ticks_the_video_confirms_one_lost_line_but_not_a_longer_hole(read, clean):
    lines = log_lines(ticks=False)

    episode = read("".join([*lines[:10], lines[10][:60] + "\n", *lines[11:]]))

    assert steps_of(episode)[11:] == steps_of(clean)[11:]
    with pytest.raises(InputError, match=r"line 11.*later actions could miss their frames"):
        read("".join([*lines[:10], lines[10][:60] + "\n", *lines[13:]]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(TEXT.encode())[:-200], "gzip file is damaged or cut short"),
        (TEXT[: len(TEXT) // 2], "100 frames and its log 5. lines.*cut short"),
        (json.dumps([json.loads(line) for line in LINES], indent=1), "a JSON object on each line"),
        ("".join(LINES[:40] + LINES[50:]), "10 line.s. are missing.*too many"),
    ],
    ids=["gzip cut short", "half", "one JSON list", "many missing"],
)
def test_what_cannot_be_mended_is_named(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data, "play.jsonl.gz")


@pytest.mark.parametrize(
    ("unit", "message"),
    [
        (b"x", f"longer than the limit of {limits.LINE_CHARACTERS:,}"),
        (b'{"mouse": null}\n', "far more than its video has frames"),
        (b"junk\n", "no line is usable"),
        (b" " * 65_535 + b"\n", "limit"),
    ],
    ids=["one line", "good lines", "bad lines", "blank lines"],
)
def test_a_gzip_bomb_is_refused_long_before_its_end(read, unit, message):
    megabyte = gzip.compress(unit * (2**20 // len(unit)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(megabyte * 200 + b"Reading this far would give another message.", "play.jsonl.gz")
        assert tracemalloc.get_traced_memory()[1] < 4 * limits.LINE_CHARACTERS
    finally:
        tracemalloc.stop()


def test_a_real_log_with_a_hole_keeps_its_later_steps(samples, tmp_path):
    path = samples / "logs/diamond.jsonl"
    data = bytearray(path.read_bytes())
    data[1_003_520:1_019_904] = bytes(16_384)
    (tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(data.replace(b"\n", b"\r\n"), 1))

    whole, holed = read_log(path), read_log(tmp_path / "log.jsonl.gz")

    after = data[:1_019_904].count(b"\n") + 8
    assert (whole.actions["buttons"][after:] == holed.actions["buttons"][after:]).all()
    assert (whole.camera[after:] == holed.camera[after:]).all()
