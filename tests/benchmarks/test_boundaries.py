"""`python -m benchmarks.boundaries FOLDER`, on small made-up sets."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import craftzoo
from benchmarks.boundaries.__main__ import main
from craftzoo.recordings.video.writing import write_video
from craftzoo.segmentation.timings import read_sheet


def write_set(folder, suffix, recordings):
    """Three postures in each recording. Both splits use the same file names."""
    for split in ("dev", "test"):
        (folder / split).mkdir(parents=True)
        (folder / split / "game.yaml").write_text("name: poses\nfps: 20\nstate: [x]\n")
        truth = ["file,first,last,label"]
        for number in range(recordings):
            one, two = 8 + number, 40 + number
            state, path = np.digitize(range(60), [one, two]), folder / split / f"{number}{suffix}"
            np.savetxt(path.with_suffix(".csv"), state, header="x", comments="")
            if suffix == ".mp4":
                colours = (255 * np.eye(3, dtype=np.uint8))[state]
                write_video(path, (np.tile(colour, (16, 16, 1)) for colour in colours), 20)
            spans = {"a": (0, one - 1), "b": (one, two - 1), "c": (two, 59)}
            truth += [f"{path.name},{a},{b},{name}" for name, (a, b) in spans.items()]
        (folder / f"{split}_truth.csv").write_text("\n".join(truth))


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    write_set(folder / "plain", ".csv", 6)
    write_set(folder / "filmed", ".mp4", 2)
    return folder


@pytest.fixture
def benchmark(monkeypatch, capsys, tmp_path):
    def run(folder, words, status=0):
        monkeypatch.setattr(sys, "argv", ["", str(folder), "--out", str(tmp_path), *words.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def cells(printed):
    lines = (line.strip("|").split("|") for line in printed.splitlines() if line.startswith("| "))
    return {name.strip(): [cell.strip() for cell in rest] for name, *rest in lines}


def test_each_set_has_a_row_and_a_second_run_cuts_nothing(benchmark, sets, tmp_path, monkeypatch):
    words = (
        "--given length --methods equal buds ruptures-state --backbone pixels --tolerances plain=0"
    )

    printed = benchmark(sets, words)

    table, perfect = cells(printed), "1.00 (1.00 to 1.00)"
    assert table["F1, given the true mean length"] == ["equal", "buds", "ruptures-state"]
    assert table["filmed, within 5"] == ["0.50 (0.50 to 0.50)", perfect, perfect]
    assert table["filmed-video, within 5"] == ["0.50 (0.50 to 0.50)", perfect, ""]
    assert table["plain, within 0"][0].startswith("0.08 (0.00 to ")
    assert table["mean"][0].startswith("0.36 (")
    assert table["mean"][2] == f"{perfect}, 2 of 3 rows"
    assert (tmp_path / "dev.png").stat().st_size
    monkeypatch.setattr(craftzoo, "segment", None)
    assert benchmark(sets, words) == printed
    assert cells(benchmark(sets, words.replace("=0", "=20")))["plain, within 20"][0] == perfect


@pytest.mark.parametrize(("split", "scored"), [("dev", 1), ("test", 6)])
def test_examples_are_given_and_never_scored(benchmark, sets, split, scored, monkeypatch):
    calls, segment = [], craftzoo.segment

    def spy(inputs, examples, out, **options):
        marked = read_sheet(examples).table
        calls.append((inputs, marked, out))
        return segment(inputs, out=out, method="ruptures-state", gap=1, report=False)

    monkeypatch.setattr(craftzoo, "segment", spy)
    benchmark(sets, f"--split {split} --sets plain --given examples")

    ((inputs, marked, out),) = calls
    truth = craftzoo.score(out, out.with_name("truth"))["by_recording"]
    assert inputs[:5] == [sets / f"plain/dev/{number}.csv" for number in range(5)]
    assert (len(inputs), len(marked), len(truth)) == (5 + scored, 5, scored)
    assert not marked.keys() & truth.keys()


def test_a_failed_run_is_marked_and_the_others_go_on(benchmark, sets, tmp_path, monkeypatch):
    monkeypatch.setattr("craftzoo.segmentation.detectors.clasp.find_spec", lambda name: None)

    said = benchmark(sets, "--sets plain --given length --methods clasp equal", status=1)

    assert "craftzoo[clasp]" in said
    assert cells((tmp_path / "dev.md").read_text())["plain, within 5"][1] == "failed"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--tolerances plian=3", "Did you mean 'plain'"),
        ("--sets plain-video", "no videos"),
        ("--sets plain --methods uvd", "None of these methods applies"),
        ("--seeds 1", "only without FOLDER"),
    ],
)
def test_a_mistake_is_named(benchmark, sets, words, message):
    assert message in benchmark(sets, words, status=2)


@pytest.mark.slow
@pytest.mark.skipif("CRAFTZOO_HUMAN" not in os.environ, reason="CRAFTZOO_HUMAN is not set")
def test_change_points_beat_chance_on_peoples_motion(benchmark, tmp_path):
    words = "--sets mocap --tolerances mocap=15 --given length --methods equal ruptures-state"

    benchmark(Path(os.environ["CRAFTZOO_HUMAN"]), words)

    chance, found = (run["scores"]["f1"] for run in json.loads((tmp_path / "dev.json").read_text()))
    assert found["mean"] > chance["mean"] + 0.2
