import json

import numpy as np
import pytest

from craftzoo.actions.minecraft import KEYS, MINECRAFT
from craftzoo.errors import InputError
from craftzoo.recordings.contractor.log import read_log
from craftzoo.segmentation.detectors import upstream
from tests.synthetic import counter, line, write_log


@pytest.mark.parametrize(
    "name", ["logs/basalt", "logs/diamond", "logs/table", "recordings/homemade"]
)
def test_real_logs_read_as_upstream_reads_them(samples, name):
    path = samples / f"{name}.jsonl"
    expected = json.loads((samples / "expected/logs.json").read_text())[path.name]

    log = read_log(path)

    assert (len(log), log.warnings) == (expected["lines"], ())
    assert np.flatnonzero(~log.idle).tolist() == expected["frames"]
    for head in ("buttons", "camera"):
        assert log.actions[head][~log.idle].tolist() == expected[head]
    events = upstream.renumbered(log.events)
    marked = {str(frame): list(events[frame]) for frame in upstream.event_frames(log.events)}
    assert marked == expected["upstream_events"]


@pytest.fixture
def read(tmp_path):
    return lambda *lines: read_log(write_log(tmp_path / "log.jsonl", lines))


def pressed(log):
    action = MINECRAFT.decode(log.actions)
    return [[key for key in KEYS if action[key][step]] for step in range(len(log))]


def test_keys_and_buttons_that_the_policy_lacks_leave_a_step_idle(read):
    log = read(line(["w", "left.shift"], [1]), line(["f", "escape", "f3"], [2]))

    assert pressed(log) == [["forward", "sneak", "use"], []]
    assert log.idle.tolist() == [False, True]


def test_a_click_on_the_first_line_is_stuck_until_the_next_click(read):
    log = read(line(buttons=[0], new=[0]), line(buttons=[0, 1]), line(buttons=[0], new=[0, 1]))

    assert pressed(log) == [[], ["use"], ["attack"]]
    assert log.idle.tolist() == [True, False, False]


def test_without_its_first_line_a_held_attack_is_taken_to_be_stuck(read):
    log = read("damaged", {"mouse": None}, line(buttons=[0]), line(buttons=[0], new=[0]))

    assert pressed(log)[-2:] == [[], ["attack"]]


@pytest.mark.parametrize("lost", [{0}, {0, 1, 2, 3}, {3}, {1, 3}], ids=str)
def test_lost_lines_change_no_other_lines_keys(tmp_path, lost):
    click, hold = line(buttons=[0], new=[0], slot=2), line(buttons=[0], slot=2)
    lines = [click, hold, hold, click, hold, hold, *[line(slot=2)] * 34]
    kept = [row | {"tick": tick} for tick, row in enumerate(lines) if tick not in lost]

    log = read_log(write_log(tmp_path / "log.jsonl", kept), [len(lines)])

    whole = [["hotbar.3"], [], [], *[["attack"]] * 3, *[[]] * 34]
    assert pressed(log) == [[] if step in lost else keys for step, keys in enumerate(whole)]


def test_the_scroll_wheel_presses_a_slot_but_is_idle(read):
    log = read(line(slot=2), line(slot=2), line(slot=0))

    assert pressed(log) == [["hotbar.3"], [], ["hotbar.1"]]
    assert log.idle.all()


def test_camera_motion_is_truncated_towards_zero_but_is_not_idle(read):
    log = read(line(dx=-6.0), line(dy=13.0))

    np.testing.assert_allclose(log.camera, [[0, -0.9], [1.95, 0]])
    assert log.actions["camera"].tolist() == [60, 71]
    assert not log.idle.any()


def test_an_event_is_a_counter_that_rose_after_stats_first_arrived(read):
    mined, air, walk = map(counter, ["mine_block:dirt", "craft_item:air", "custom:walk"])
    history = [{}, {mined: 4}, {mined: 4, air: 0, walk: 9}, {}, {mined: 4}, {mined: 7, air: 1}]

    log = read(*(line(stats=stats) for stats in history))

    assert log.events == {5: ("craft_item:air", "mine_block:dirt")}


def test_null_and_missing_fields_are_no_input(read):
    log = read(line(["w"], slot=4), {"mouse": None, "keyboard": None}, {"mouse": {"dx": 20}})

    assert pressed(log)[1:] == [[], []]
    assert (log.idle.tolist(), log.warnings) == ([False, True, False], ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ('{"mouse": {}, "hotbar": "1"}\n', "line 1 .hotbar slot '1'"),
        ('{"reward": 1}\n' * 9, "line 1 .it has no `mouse`"),
        ('{"tick": 1}\n', "no line has `mouse`"),
        ('{"mouse": null}\n' + "<html>\n" * 9, "9 damaged line.*line 2.*too many"),
    ],
)
def test_a_file_that_is_no_log_is_refused(tmp_path, text, message):
    (tmp_path / "log.jsonl").write_text(text)

    with pytest.raises(InputError, match=f"log.jsonl: .*{message}"):
        read_log(tmp_path / "log.jsonl")
