import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo import InputError
from tests.recordings.encoding import with_sound
from tests.recordings.game import toy
from tests.recordings.variants.forms import film, log_lines, with_log

STEPS = 60
ROWS = toy.play(STEPS, 0)[1]
NO_CLOCK = toy.GAME.replace("frame: frame, ", "")
TIMED = toy.GAME.replace("frame: frame", "time: t")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    video = tmp_path_factory.mktemp("original") / "run.mp4"
    toy.write_run(video, STEPS)
    return video


@pytest.fixture
def read(original, tmp_path):
    """Reads the video with these rows, or these bytes, as its table."""
    shutil.copy(original, tmp_path)

    def read(table=ROWS, game=toy.GAME, name="run.csv"):
        (tmp_path / "game.yaml").write_text(game)
        if isinstance(table, list):
            toy.write_table(tmp_path / name, table)
        else:
            (tmp_path / name).write_bytes(table.encode() if isinstance(table, str) else table)
        return craftzoo.read(tmp_path / "run.mp4")

    return read


@pytest.fixture
def text(original):
    return original.with_suffix(".csv").read_text()


def actions(episode):
    return {head: indices.tolist() for head, indices in episode.actions.items()}


def idling(frames):
    still = {"move": "stay", "forward": 0, "mouse.dx": 0}
    return toy.indices([row | still if row["frame"] in frames else row for row in ROWS])


def assert_is_the_run(episode):
    assert actions(episode) == toy.indices(ROWS)
    assert episode.events == {r["frame"] + 1: (r["event"],) for r in ROWS[:-1] if r["event"]}
    assert episode.rewards.tolist() == [row["reward"] for row in ROWS]
    assert episode.gui.tolist() == episode.idle.tolist() == [row["paused"] for row in ROWS]
    assert (len(episode), episode.fps, episode.warnings) == (STEPS, toy.FPS, ())


def cells(text, change):
    header, *lines = (line.split(",") for line in text.splitlines())
    lines = [[change(*pair) for pair in zip(header, line, strict=True)] for line in lines]
    return "\n".join(map(",".join, [header, *lines]))


def european(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";"))


def spelt(no, yes):
    return lambda text: cells(text, lambda name, x: (no, yes)[int(x)] if name == "forward" else x)


SPELLINGS = {
    "as it is": lambda text: text,
    "CRLF and a byte-order mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": european,
    "Excel's sep line": lambda text: "sep=;\n" + european(text),
    "a title": lambda text: "Run 1, by frame\n\n" + text,
    "NumPy's header": lambda text: "# " + text,
    "blank rows": lambda text: text.replace("\n1", "\n\n,,,,,,\n1"),
    "a repeated header": lambda text: text.replace("\n30,", f"\n{text.splitlines()[0]}\n30,"),
    "quotes": lambda text: cells(text, lambda _, cell: f'"{cell}"'),
    "quoted decimal commas": lambda text: cells(text, lambda _, x: f'"{x.replace(".", ",")}"'),
    "spaces": lambda text: text.replace(",", " , "),
    "capitals": lambda text: cells(text, lambda n, x: x.upper() if n == "move" else x).replace(
        "frame,move", "Frame,MOVE"
    ),
    "a note over two lines": lambda text: text.replace("\n", ',"a\nb"\n').replace('"a\nb"', "c", 1),
    "commas at the ends": lambda text: text.replace("\n", ",,\n"),
    "TRUE and FALSE": spelt("FALSE", "TRUE"),
    "1.0 and 0.0": spelt("0.0", "1.0"),
    "blanks for idle": lambda text: spelt("", "yes")(text).replace("stay", "NA"),
    "wide letters": lambda text: text.replace("stay", "\uff53tay").replace("move", "\uff4dove"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_csv_reads_the_same_however_it_was_saved(read, text, spelling):
    name = "run.csv.gz" if spelling == "gzip" else "run.csv"

    assert_is_the_run(read(SPELLINGS[spelling](text), name=name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_jsonl_may_be_nested_and_leave_out_what_is_idle(read, encoding):
    rows = [
        {key: value for key, value in row.items() if value and key != "mouse.dx"}
        | {"frame": row["frame"], "mouse": {"dx": row["mouse.dx"]}}
        | ({"event": [row["event"]], "forward": True} if row["event"] else {})
        for row in ROWS
    ]

    assert_is_the_run(
        read("\r\n\r\n".join(map(json.dumps, rows)).encode(encoding), name="run.jsonl")
    )


@given(lost=st.sets(st.integers(1, STEPS - 1), min_size=1, max_size=3), cut=st.integers(0, 9))
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_missing_and_damaged_rows_never_shift_later_ones(read, text, lost, cut):
    lines = text.splitlines()
    for frame in lost:
        lines[frame + 1] = lines[frame + 1][:cut]

    episode = read("\n".join(lines))

    assert actions(episode) == idling(lost)
    assert episode.idle[list(lost)].all()
    assert f"the first of them frame {min(lost)}" in episode.warnings[-1]


def test_without_a_frame_column_a_damaged_row_keeps_its_place(read):
    lines = [json.dumps(row) for row in ROWS]
    lines[20], lines[-1] = lines[20][:30], lines[-1][:50]

    episode = read("\n".join(lines), NO_CLOCK, "run.jsonl")

    assert actions(episode) == idling({20, STEPS - 1})
    assert "2 damaged line(s), the first at line 21" in episode.warnings[0]


def test_without_a_frame_column_a_missing_row_is_refused(read):
    with pytest.raises(InputError, match=r"59 rows, and the video 60 frames.*extra_frames: 1"):
        read(ROWS[:20] + ROWS[21:], NO_CLOCK)

    episode = read(ROWS[:-1], NO_CLOCK + "extra_frames: 1")
    assert (actions(episode), episode.warnings) == (idling({STEPS - 1}), ())


@pytest.mark.parametrize("title", ["# run 1", '{"seed": 3}'])
def test_a_title_above_json_lines_is_no_step(read, title):
    lines = [title, *map(json.dumps, ROWS)]

    assert_is_the_run(read("\n".join(lines), NO_CLOCK, "run.jsonl"))
    with pytest.raises(InputError, match="59 rows"):
        read("\n".join(lines[:-1]), NO_CLOCK, "run.jsonl")


def test_json_lines_without_events_only_warn(read):
    rows = [{key: row[key] for key in row if key != "event"} | {"level": 1} for row in ROWS]

    (warning,) = read(rows, name="run.jsonl").warnings

    assert warning.endswith("no line has 'event'.")


def test_frames_from_1_are_not_guessed_at(read):
    rows = [row | {"frame": row["frame"] + 1} for row in ROWS]

    for given_rows in (rows, rows[1:]):
        with pytest.raises(InputError, match="start: 1"):
            read(given_rows)
    assert_is_the_run(read(rows, toy.GAME + "start: 1"))


def test_rows_are_not_placed_by_a_damaged_first_one(read, text):
    with pytest.raises(InputError, match=r"line 2 .* is damaged"):
        read(text.replace("\n0,", "\n", 1), toy.GAME + "start: first")


def test_a_row_for_each_frame_keeps_its_frame_if_stamped_a_little_early(read):
    late = np.random.default_rng(0).integers(-40, 40, STEPS).tolist()
    rows = [r | {"t": 1_700_000_000_000 + 100 * t + late[t] * (t > 0)} for t, r in enumerate(ROWS)]

    with pytest.raises(InputError, match=r"60 of its 60 rows lie outside.*`start` and `time_unit`"):
        read(rows, TIMED)
    assert_is_the_run(read(rows, TIMED + "start: first\ntime_unit: ms"))


def test_rows_of_one_frame_pool_their_rewards_and_events(read):
    rows = [row | {"t": row["frame"] / toy.FPS} for row in ROWS]
    late = rows[10] | {"t": 1.08, "move": "stay", "mouse.dx": 0, "reward": 2, "event": "b|a"}

    episode = read([*rows[:11], late, *rows[11:]], TIMED)

    assert actions(episode) == toy.indices(ROWS)
    assert episode.rewards[10] == 2 + ROWS[10]["reward"]
    assert episode.events[11][:2] == ("a", "b")
    assert episode.warnings == ()


@pytest.mark.parametrize("phase", [0, 0.2, 0.5, 0.6, 0.9])
@pytest.mark.parametrize("late", [{30: 0.95}, {0: 0.5}, {10: 0.5, 30: 0.7, 50: 0.9}], ids=str)
def test_late_rows_do_not_shift_a_table_with_a_row_for_each_frame(read, phase, late):
    rows = [row | {"t": (t + phase + late.get(t, 0)) / toy.FPS} for t, row in enumerate(ROWS)]

    assert_is_the_run(read(rows, TIMED))


def test_a_late_row_among_early_ones_moves_no_other(read):
    errors = np.resize([0, -0.1, 0.1, -0.2], STEPS)
    errors[29] = 0.95
    rows = [row | {"t": (t + errors[t]) / toy.FPS} for t, row in enumerate(ROWS)]

    found, expected = actions(read(rows, TIMED)), toy.indices(ROWS)

    for head in expected:
        assert found[head][:29] + found[head][31:] == expected[head][:29] + expected[head][31:]


def fast_log(head, values, rate=100):
    """A logger's rows, which are idle but for `values` of `head` from 2 seconds on."""
    cells = [""] * 2 * rate + values + [""] * (4 * rate - len(values))
    return f"t,{head}\n" + "".join(f"{row / rate},{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("key}", [0, 1, 0], [1, 0]),
        ("key}", [0] * 9 + [1], [1, 0]),
        ("key}\nidle: {x: 1}", [1, 0, 1], [0, 1]),
        ("[a, b, c]}\nidle: {x: a}", ["a", "c", "a"], [2, 0]),
        ("[a, b, c]}\nidle: {x: a}", ["b"] * 13 + ["c"] + ["b"] * 6, [1, 2]),
        ("{edges: [-0.5, 0.5]}}\npositions: []", [0.05] * 10 + [3, -3], [2, 1]),
        ("{edges: [-0.5, 0.5]}}\npositions: [x]", [0.2] * 10 + [0, -1, 0], [1, 0]),
    ],
    ids=["tap", "late tap", "held at rest", "choice", "tap over a hold", "motion", "stick"],
)
def test_every_row_of_a_fast_logger_counts(read, kind, values, expected):
    episode = read(fast_log("x", values), f"name: g\ncolumns: {{time: t}}\nheads: {{x: {kind}")

    assert episode.actions["x"][20:22].tolist() == expected
    assert episode.idle[:20].all()
    assert episode.idle[22:].all()
    assert episode.warnings == ()


def binned(head, edges="[-0.5, 0.5]"):
    return f"name: g\ncolumns: {{time: t}}\nheads: {{{head}: {{edges: {edges}}}}}"


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        *((head, 1) for head in ("stick", "leftStickX", "joy_axis_0", "lx", "pointer.x", "pos_y")),
        *((head, 2) for head in ("dx", "mouse.dy", "mouseDeltaX", "pointer_dx", "mouseDX")),
    ],
)
def test_motion_adds_up_and_a_position_does_not(read, head, expected):
    episode = read(fast_log(head, [0.2] * 10), binned(head))

    assert (episode.actions[head][20], episode.warnings) == (expected, ())


def test_a_head_with_edges_above_zero_is_a_position(read):
    episode = read(fast_log("mouse_x", [150] * 10), binned("mouse_x", "[100, 200]"))

    assert episode.actions["mouse_x"][20] == 1


def test_a_head_that_could_be_either_is_refused_only_if_that_matters(read):
    with pytest.raises(InputError, match=r"'turn' could be motion.*`positions: \[turn\]`"):
        read(fast_log("turn", [0.2] * 10), binned("turn"))

    assert read(fast_log("turn", [0.9] * 10), binned("turn")).actions["turn"][20] == 2


def test_a_tap_counts_in_a_head_with_no_idle_choice(read):
    text = fast_log("x", [0, 2, 0]).replace(",\n", ",0\n")

    episode = read(text, "name: g\ncolumns: {time: t}\nheads: {x: 3}")

    assert episode.actions["x"].tolist() == [0] * 20 + [2] + [0] * 39


TAPS = "name: g\ncolumns: {time: t}\nheads: {jump: key}\ngaps: "


def test_a_gap_repeats_the_last_row_and_not_the_tap_before_it(read):
    episode = read("t,jump\n0,0\n2.01,1\n2.05,0\n", TAPS + "repeat")

    assert np.flatnonzero(episode.actions["jump"]).tolist() == [20]


@pytest.mark.parametrize(("release", "last"), [(2.58, 25), (2.52, 25), (2.5, 24)])
def test_a_hold_lasts_into_the_frame_in_which_it_is_released(read, release, last):
    changes = read(f"t,jump\n0,0\n2.01,1\n{release},0\n", TAPS + "repeat")
    every_row = read(fast_log("jump", [0] + [1] * round(100 * release - 201)), TAPS + "idle")

    assert np.flatnonzero(changes.actions["jump"]).tolist() == list(range(20, last + 1))
    assert actions(changes) == actions(every_row)


def test_repeating_gaps_does_not_lengthen_the_holds_of_a_table_with_none(read):
    rows = [row | {"t": (row["frame"] + 0.3) / toy.FPS} for row in ROWS]

    assert_is_the_run(read(rows, TIMED + "gaps: repeat"))


@pytest.mark.parametrize(("start", "frame"), [("", 25), ("\nstart: first", 75)])
def test_times_are_a_players_where_the_picture_starts_after_the_sound(read, tmp_path, start, frame):
    with_sound(tmp_path / "run.mp4", delay=2)

    episode = read("t,jump\n0,0\n3.01,1\n", TAPS + "idle" + start)

    assert np.flatnonzero(episode.actions["jump"]).tolist() == [frame]


def test_rows_count_where_the_loggers_clock_is_coarse_but_finer_than_the_frames(read):
    rows = "".join(f"{row // 16 * 0.016:.3f},{int(row == 2050)}\n" for row in range(6000))

    assert np.flatnonzero(read("t,jump\n" + rows, TAPS + "idle").actions["jump"]).tolist() == [20]


@pytest.mark.parametrize(
    ("times", "pressed", "frame"),
    [
        ([*np.arange(40) / 10, *np.arange(80, 140) / 10], 7.5, 39),
        (np.arange(100) / 30, 0.033, 1),
        (np.arange(100) / 30, 0.065, 1),
    ],
    ids=["still screen", "rounded down", "just before the next"],
)
def test_a_row_belongs_to_the_frame_on_the_screen(read, tmp_path, times, pressed, frame):
    film(tmp_path / "run.mp4", times=times, fps=30)

    episode = read(f"t,jump\n0,0\n{pressed},1\n", TAPS + "idle")

    assert np.flatnonzero(episode.actions["jump"]).tolist() == [frame]


def test_a_table_placed_by_its_first_row_may_not_be_short(read):
    game = toy.GAME + "start: first\n"

    with pytest.raises(InputError, match=r"end 2 frame.*first rows may be lost.*extra_frames: 2"):
        read(ROWS[2:], game)
    assert actions(read(ROWS[:-2], game + "extra_frames: 2")) == idling({STEPS - 2, STEPS - 1})
    assert actions(read(ROWS[2:], toy.GAME + "start: 0")) == idling({0, 1})


@pytest.mark.parametrize("name", ["run.csv", "run.jsonl"])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1252", "épée èpée"), ("latin-1", "épée èpée"), ("cp1251", "меч щит"), ("cp932", "剣① 盾")],
)
def test_names_in_a_windows_encoding_are_read_as_stated_or_refused(read, name, encoding, names):
    red, blue = names.split()
    rows = [row | {"event": {58: blue, 9: red}.get(row["frame"], "")} for row in ROWS]
    lines = [",".join(map(str, row)) for row in (rows[0], *(row.values() for row in rows))]
    if name == "run.jsonl":
        lines = ["", *(json.dumps(row, ensure_ascii=False) for row in rows)]
    text, game = "\r\n".join(lines), f"{toy.GAME}encoding: {encoding}"

    with pytest.raises(InputError, match=rf"{name}: line 11: .*CSV UTF-8.*`encoding: "):
        read(text.encode(encoding), name=name)
    for saved in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        assert read(text.encode(saved), game, name).events == {10: (red,), 59: (blue,)}


def test_no_other_encoding_is_guessed_than_the_one_that_is_named(read, text):
    with pytest.raises(InputError, match="neither UTF-8 nor cp1252"):
        read(text.encode().replace(b"got", b"\x81\xe9"), toy.GAME + "encoding: cp1252")


def test_a_windows_encoding_matters_only_in_the_columns_that_are_read(read, text):
    assert_is_the_run(read(text.replace("\n", ",café\n").encode("cp1252")))
    with pytest.raises(InputError, match=r"line 1: .*CSV UTF-8"):
        read(text.replace("event", "été").encode("cp1252"), toy.GAME.replace("event,", "été,"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("encoding: ansi", "`encoding` is 'ansi'"),
        ("encoding: zip", "`encoding` is 'zip'"),
        ("positions: [mouse.dy]", "Did you mean 'mouse.dx'"),
        ("longest_idle: -1", "`longest_idle` is -1"),
    ],
)
def test_a_wrong_setting_for_tables_is_named(read, line, message):
    with pytest.raises(InputError, match=message):
        read(ROWS, toy.GAME + line)


def test_a_table_may_leave_rows_out_on_purpose(read):
    with pytest.raises(InputError, match=r"40 of the video's 60 frames have no row.*gaps: repeat"):
        read(ROWS[::3])

    repeated, idle = (read(ROWS[::3], f"{toy.GAME}gaps: {gaps}") for gaps in ("repeat", "idle"))

    assert actions(repeated) == toy.indices([ROWS[t - t % 3] for t in range(STEPS)])
    assert actions(idle) == idling({t for t in range(STEPS) if t % 3})
    assert repeated.rewards.sum() == sum(row["reward"] for row in ROWS[::3])
    assert repeated.warnings == idle.warnings == ()


@pytest.mark.parametrize(
    ("rows", "frames"), [(ROWS[:20:2], "19 to 59"), (ROWS[:10:2] + ROWS[40::2], "9 to 39")]
)
def test_gaps_do_not_hide_lost_rows(read, rows, frames):
    (warning,) = read(rows, toy.GAME + "gaps: repeat").warnings

    assert f"frames {frames} have no row" in warning


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (lambda frame: frame / toy.FPS / 1000, "None is past frame 0 of 60. Check `time_unit`"),
        (lambda frame: frame // toy.FPS, "60 rows have only 6 different t value"),
    ],
    ids=["another unit", "whole seconds"],
)
def test_gaps_do_not_hide_times_that_place_nothing(read, time, message):
    with pytest.raises(InputError, match=message):
        read([row | {"t": time(row["frame"])} for row in ROWS], TIMED + "gaps: repeat")


@pytest.mark.parametrize("write", [json.dumps, str])
def test_a_cell_may_hold_a_list_of_events(read, write):
    assert_is_the_run(read([r | {"event": write([r["event"]] * bool(r["event"]))} for r in ROWS]))


def test_an_open_quote_does_not_swallow_rows(read, text):
    notes = text.replace("\n", ",ok\n").replace("ok\n21,", '"oops\n21,')

    with pytest.raises(InputError, match=r"a quote opens in the row after line 21.*line 61"):
        read(notes, toy.GAME + "gaps: repeat")


def test_json_lines_that_leave_out_idle_keys_may_never_have_one(read):
    whole = [{key: row[key] for key in row if key != "forward"} for row in ROWS]
    terse = [{key: value for key, value in row.items() if value != "stay"} for row in whole]

    episode = read(terse, name="run.jsonl")

    assert actions(episode) == toy.indices(ROWS) | {"forward": [0] * STEPS}
    assert episode.warnings[0].endswith("no line has 'forward'.")
    with pytest.raises(InputError, match="no column 'forward'"):
        read(whole, name="run.jsonl")


def test_a_game_with_no_idle_action_hides_only_its_lost_frames(read):
    game = toy.GAME.replace("idle: {move: stay}", "")

    assert read(ROWS, game).idle is None
    assert np.flatnonzero(read(ROWS[:20] + ROWS[21:], game).idle).tolist() == [20]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"move": "lefft"}, "line 22, column 'move': 'lefft' is not a choice. Did you mean 'left'"),
        ({"forward": 2}, "line 22, column 'forward': '2' is neither 0 nor 1"),
        ({"mouse.dx": "fast"}, "line 22, column 'mouse.dx': 'fast' is not a number"),
        ({"reward": "1,234"}, "line 22, column 'reward': '1,234' could be 1.234 or 1234"),
        ({"frame": 3}, "line 22, column 'frame': '3' comes after 19"),
        ({"frame": 20.5}, "'20.5' is no frame's number"),
    ],
)
def test_a_wrong_value_is_named_with_its_line(read, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read([*ROWS[:20], ROWS[20] | change, *ROWS[21:]])


@pytest.mark.parametrize("name", ["run.csv", "run.jsonl"])
@pytest.mark.parametrize(("right", "wrong"), [("forward", "forwrd"), ("reward}", "rewrd}")])
def test_a_misspelt_column_gets_the_nearest(read, name, right, wrong):
    game = toy.GAME.replace(", menu: paused", "").replace(right, wrong)

    with pytest.raises(InputError, match=f"no column.*Did you mean '{right.strip('}')}'"):
        read(ROWS, game, name)


@pytest.mark.parametrize("name", ["run.csv", "run.jsonl"])
@pytest.mark.parametrize("content", [b"", b"\x00\xff\x01" * 99, b"[" * 10**5, b'"' + b"a" * 10**6])
def test_what_is_no_table_is_refused(read, name, content):
    with pytest.raises(InputError, match=name):
        read(content, name=name)


def test_the_nearest_game_file_counts_and_may_say_where_tables_are(original, tmp_path):
    (folder := tmp_path / "fetch/day 1/videos").mkdir(parents=True)
    video = shutil.copy(original, folder)
    (tmp_path / "game.yaml").write_text("not: ours")
    (tmp_path / "fetch/game.yaml").write_text(toy.GAME + "table: ../NAME_actions.csv")

    plain = craftzoo.read(video)
    toy.write_table(folder.parent / "run_actions.csv", ROWS)

    assert plain.action_space is None
    assert "../run_actions.csv" in plain.warnings[0]
    assert_is_the_run(craftzoo.read(video))


@pytest.mark.parametrize("other", ["headless: true", "model:\n  heads: 8", "- !u!1 &a\n\tb"])
def test_another_programs_game_file_is_passed_over(original, tmp_path, other):
    (folder := tmp_path / "recordings").mkdir()
    (folder / "game.yaml").write_text(other)
    video = Path(shutil.copy(original, folder))

    assert craftzoo.read(video).warnings == ()
    assert craftzoo.read(with_log(video, log_lines(STEPS))).action_space.name == "minecraft"

    video.with_suffix(".jsonl").unlink()
    toy.write_table(video.with_suffix(".csv"), ROWS)
    with pytest.raises(InputError, match=r"game\.yaml"):
        craftzoo.read(video)

    (tmp_path / "game.yaml").write_text(toy.GAME)
    assert_is_the_run(craftzoo.read(video))


@pytest.mark.parametrize(("right", "wrong"), [("heads", "haeds"), ("  forward", "\tforward")])
def test_a_game_file_with_a_slip_is_not_passed_over(read, right, wrong):
    with pytest.raises(InputError, match=r"^\S*game\.yaml"):
        read(game=toy.GAME.replace(right, wrong), name="run.jsonl")


def test_two_tables_for_a_video_are_refused(read):
    read()

    with pytest.raises(InputError, match=r"both run\.csv and run\.jsonl"):
        read(name="run.jsonl")
