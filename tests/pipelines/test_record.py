from dataclasses import replace
from itertools import pairwise

import pytest

from craftzoo.cli.main import main
from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.pipelines.prompts import skill_clips
from craftzoo.pipelines.record import record
from craftzoo.segmentation.table import read_table

SMALL = {"episodes": 4, "steps": 40}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    command = f"record crafter --episodes 4 --steps 40 --workers 2 --out {folder}"
    assert main(command.split()) == 0
    return folder


def contents(folder):
    paths = [*folder.rglob("*.tar"), folder / "manifest.json", folder / "truth.jsonl"]
    return {path.name: path.read_bytes() for path in paths}


def test_true_segments_cover_each_recording_and_stay_out_of_the_shards(recorded):
    truth, shards = read_table(recorded / "truth.jsonl"), Shards(recorded)

    assert list(truth) == list(shards.names)
    for name, segments in truth.items():
        episode = shards.read(name)
        steps = [step for s in segments for step in range(s.first, s.last + 1)]
        assert steps == list(range(len(episode)))
        assert all(one.label != other.label for one, other in pairwise(segments))
        events = [event for names in episode.events.values() for event in names]
        assert [event for segment in segments for event in segment.events] == events
    assert not any(b"label" in path.read_bytes() for path in recorded.rglob("*.tar"))


def test_one_worker_stopped_and_resumed_writes_the_same_bytes(recorded, tmp_path):
    def stop(phase, done, total):
        if done >= total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record("crafter", tmp_path, workers=1, progress=stop, **SMALL)
    resumed = record("crafter", tmp_path, workers=1, **SMALL)

    assert resumed.reused == 2
    assert contents(tmp_path) == contents(recorded)


@pytest.mark.parametrize(
    "change", [{"episodes": 1}, {"seed": 1}, {"noise": 0.9}, {"steps": 6, "episodes": 3}], ids=str
)
def test_earlier_episodes_are_never_replaced_or_deleted(tmp_path, change):
    settings = {"episodes": 2, "steps": 5, "workers": 1}
    record("crafter", tmp_path, **settings)
    before = contents(tmp_path)

    with pytest.raises(InputError, match="Record into another folder"):
        record("crafter", tmp_path, **settings | change)

    assert contents(tmp_path) == before


def test_more_episodes_are_added_to_the_earlier_ones(recorded, tmp_path):
    record("crafter", tmp_path, episodes=2, steps=40, workers=1)

    assert record("crafter", tmp_path, workers=1, **SMALL).reused == 2
    assert contents(tmp_path) == contents(recorded)


def test_packed_recordings_are_never_replaced(recorded, tmp_path):
    write_shards([replace(Shards(recorded).sources()[0], name="mine.npz")], tmp_path, workers=1)

    with pytest.raises(InputError, match=r"such as mine\.npz"):
        record("crafter", tmp_path, **SMALL)
    assert list(Shards(tmp_path).names) == ["mine.npz"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mars", "Unknown world"),
        ("crafter --noise 2", "share from 0 to 1"),
        ("crafter --climb nan", "share from 0 to 1"),
        ("crafter --skills fly", "Unknown skill 'fly'"),
        ("crafter --seed -1", "seed must be"),
    ],
)
def test_bad_settings_write_nothing(tmp_path, capsys, arguments, message):
    assert main(["record", *arguments.split(), "--out", str(tmp_path / "out")]) == 2

    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_clip_is_a_segment_that_succeeded_and_the_frame_after_it(recorded):
    shards, skill = Shards(recorded), "collect_wood"
    expected = [
        shards.read(name).frames[segment.first : segment.last + 2].tobytes()
        for name, segments in read_table(recorded / "truth.jsonl").items()
        for segment in segments
        if segment.label == skill and skill in segment.events
    ]

    clips = skill_clips(recorded, [skill], count=99)[skill]

    assert sorted(clip.tobytes() for clip in clips) == sorted(expected)
    with pytest.raises(InputError, match="no recording shows eat_plant"):
        skill_clips(recorded, ["eat_plant"])
