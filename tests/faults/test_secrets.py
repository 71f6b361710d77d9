"""With shards behind a password and a signed query, no file and no message holds either."""

import shlex
from pathlib import Path

import pytest
import yaml

from craftzoo.cli.main import main
from craftzoo.stages import sequence
from tests.datamodules.shard_server import serving

SECRET = "hunter2"
FIT = "--config {config} --data.root {root} --trainer.default_root_dir {here}"
STAGES = {
    "model": f"fit {FIT}",
    "scores": f"validate {FIT} --ckpt_path {{model}}/last.ckpt",
    "predictions": f"predict {FIT} --ckpt_path {{model}}/last.ckpt",
    "cuts": "segment {root} --checkpoint {model}/last.ckpt --mean_length 10 --out {here}",
    "skills": "skills build {root} --table {cuts} --backbone pixels --clusters 2 --out {here}",
    "clips": "skills export {skills} --recordings {root} --out {here}",
    "copy": "pack {root} --workers 1 --out {here}",
    "exported": "export {model}/last.ckpt --out {here}",
}


@pytest.fixture
def server(home):
    with serving(home / "shards") as server:
        yield server


def signed(server, version):
    return server.protected(f"{SECRET}-{version}", f"se={version}&sig={SECRET}%2B{version}")


def leaks(folder, printed):
    """The files and the printed lines that hold the secret."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    found = [path for path in files if SECRET.encode() in bytes(path) + path.read_bytes()]
    return found + [line for line in "".join(printed).splitlines() if SECRET in line]


@pytest.mark.slow
def test_a_whole_pipeline_leaks_nothing_and_outlasts_its_signature(
    server, home, tmp_path, monkeypatch, capfd, caplog
):
    ran = []
    monkeypatch.setattr(sequence, "run_stage", lambda words, _: ran.append(words) or main(words))
    values = {"root": None, "config": str(home / "vpt.yaml")}
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text(yaml.safe_dump({"values": values, "stages": STAGES}, sort_keys=False))
    command = ["run", str(pipeline), "--out", str(tmp_path / "out"), "--set"]

    assert main([*command, f"root={signed(server, 1)}"]) == 0
    assert main([*command, f"root={signed(server, 2)}"]) == 0

    assert len(ran) == len(STAGES)
    assert leaks(tmp_path, [*capfd.readouterr(), caplog.text]) == []


@pytest.mark.parametrize(
    "line",
    [
        f"fit {FIT}",
        f"fit {FIT} --data.rot {{root}}",
        "fit --config {config} --data.batch_size {root} --trainer.default_root_dir {here}",
        "segment {root} --method fixed --mean_length 10 --out {here}",
        "segment {root} --method fixed --out {here} {root}",
        "score {root} --truth {root} --out {here}",
        "pack {root} --out {here}",
        "download {root} --out {here}",
    ],
)
def test_a_refusal_leaks_nothing(server, home, tmp_path, capfd, caplog, line):
    expired = signed(server, 1)
    signed(server, 2)
    fields = {"root": expired, "config": home / "vpt.yaml", "here": Path(tmp_path, "out")}

    try:
        status = main([word.format(**fields) for word in shlex.split(line)])
    except SystemExit as stopped:
        status = stopped.code

    assert status == 2
    assert leaks(tmp_path, [*capfd.readouterr(), caplog.text]) == []
