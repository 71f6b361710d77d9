import numpy as np
import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.corpus.inputs import find_sources
from craftzoo.recordings.video.writing import write_video
from tests.reaching import write_labels, write_takes
from tests.synthetic import numbered_frames


def read(folder, game, table, frames=0):
    (folder / "game.yaml").write_text(game)
    (folder / "a.csv").write_text(table)
    if frames:
        write_video(folder / "a.mp4", numbered_frames(frames), 10)
    return craftzoo.read(folder / ("a.mp4" if frames else "a.csv"))


@pytest.mark.parametrize(
    "table",
    ["x,y\n1.5,2\n3,-4\n", "My take\n\nY;X\n2;1,5\n\n-4;3\n", "\ufeffx\ty\r\n1.5\t2\r\n3\t-4"],
)
def test_a_table_of_state_is_a_recording_however_it_was_saved(tmp_path, table):
    episode = read(tmp_path, "{fps: 30, state: [x, y]}", table)

    assert (episode.name, episode.fps, episode.action_space) == ("a.csv", 30, None)
    assert episode.state.tolist() == [[1.5, 2], [3, -4]]


def test_a_time_column_gives_a_table_its_clock(tmp_path):
    episode = read(tmp_path, "{state: [x], columns: {time: t}}", "t,x\n5,1\n5.5,2\n7,3\n")

    assert episode.times.tolist() == [0, 0.5, 2, 3]


def test_rows_that_share_a_frame_give_its_first_state_last_target_and_summed_motion(tmp_path):
    game = "{name: a, heads: {target: number, dx: number}, state: [x], columns: {frame: f}}"

    episode = read(tmp_path, game, "f,x,target,dx\n0,1,5,.5\n0,2,6,.25\n1,3,7,1\n", frames=2)

    assert episode.state.ravel().tolist() == [1, 3]
    assert {h: a.tolist() for h, a in episode.actions.items()} == {
        "target": [6, 7],
        "dx": [0.75, 1],
    }


@pytest.mark.parametrize(
    ("game", "table", "cause"),
    [
        ("{fps: 5, state: [x]}", "x\n1\nNaN\n2\n", "line 3, column 'x'.*not a finite number"),
        ("{fps: 5, state: [x]}", "x\n1\n-inf\n2\n", "line 3, column 'x'.*not a finite number"),
        ("{fps: 5, state: [x, y]}", "x,z\n1,2\n", "no column 'y'"),
        ("{fps: 5, state: [x]}", "u,v\n1,2\n", "no column 'x'"),
        ("{state: [x]}", "x\n1\n", "no video. Put a.mp4 beside it"),
        ("{fps: 0, state: [x]}", "x\n1\n", "`fps` is 0"),
        ("{fps: 5, state: [x, x]}", "x\n1\n", "names a column twice"),
        ("{title: other}", "x\n1\n", "needs a game.yaml"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, game, table, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, game, table)


def test_a_search_takes_neither_labels_nor_results_nor_a_videos_table_for_a_recording(tmp_path):
    truth = write_takes(tmp_path, [0, 1], count=2)
    write_labels(tmp_path / "labels.csv", truth)
    write_video(tmp_path / "take1.mp4", numbered_frames(truth["take1.csv"][-1].last + 1), 30)
    craftzoo.segment(tmp_path, out=tmp_path / "run", method="random", report=False)

    sources = find_sources(tmp_path)

    assert [source.name for source in sources] == ["take0.csv", "take1.mp4"]
    assert "no video, unlike others" in sources[0].open().warnings[0]
    assert all(source.open().state.dtype == np.float32 for source in sources)
