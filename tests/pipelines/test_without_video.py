"""From tables of state to skills, with no video at any step."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from craftzoo import read
from craftzoo.pipelines.skills import find_similar, open_library
from craftzoo.segmentation.table import read_table
from tests.reaching import write_labels, write_takes


@pytest.fixture
def people():
    if not (folder := os.environ.get("CRAFTZOO_HUMAN")):
        pytest.skip("needs people's demonstrations: set CRAFTZOO_HUMAN to their folder")
    return Path(folder)


def test_tables_are_cut_scored_grouped_searched_and_exported(tmp_path, craftzoo):
    takes, cuts, skills, out = (tmp_path / name for name in ("takes", "cuts", "skills", "out"))
    truth = write_labels(tmp_path / "truth.csv", write_takes(takes, range(3)))

    craftzoo("segment", takes, "--out", cuts)
    craftzoo("score", cuts, "--truth", truth, "--tolerance", 5, "--out", tmp_path / "score")
    craftzoo("skills", "build", takes, "--table", cuts, "--clusters", 6, "--out", skills)
    craftzoo("skills", "export", skills, "--prompts", 1, "--out", out)

    assert (
        json.loads((tmp_path / "score" / "metrics.json").read_text())["scores"]["f1"]["mean"] > 0.9
    )
    assert "The state and the actions by frame" in (cuts / "report.html").read_text()
    prompt = next(out.rglob("prompt-00.jsonl"))
    (match,) = find_similar(open_library(skills), prompt, count=1)
    whole = read(takes / match.file).state
    assert (read(prompt).state == whole[match.segment.first : match.segment.last + 2]).all()


def test_a_table_is_not_taken_for_another_of_its_name_and_length(tmp_path, craftzoo):
    write_takes(takes := tmp_path / "takes", [0])
    craftzoo("segment", takes, "--out", tmp_path / "cuts", "--report", "false")
    header, *rows = (takes / "take0.csv").read_text().splitlines()
    (takes / "take0.csv").write_text("\n".join([header, *rows[::-1]]))

    words = ("skills", "build", takes, "--table", tmp_path / "cuts", "--out", tmp_path / "skills")

    assert "another state" in craftzoo(*words, status=2)


@pytest.mark.slow
def test_cutting_tables_does_not_import_pytorch(tmp_path):
    write_takes(tmp_path, [0])
    program = "import craftzoo, sys; craftzoo.segment('.'); sys.exit('torch' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mocap", "pick_place", "overcooked", "pusht"])
def test_peoples_demonstrations_are_cut_and_scored_as_they_are(people, name, tmp_path, craftzoo):
    craftzoo("segment", people / name / "dev", "--out", tmp_path)

    printed = craftzoo("score", tmp_path, "--truth", people / name / "dev_truth.csv")

    assert read_table(tmp_path).keys() >= {
        (people / name / "dev_truth.csv").read_text().split()[1].split(",")[0]
    }
    assert "equal intervals" in printed
