"""Two nodes on loopback finish what one rank began, and give what one rank alone gives."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from craftzoo.cli.main import main
from tests import conformance
from tests.paths import ROOT
from tests.synthetic import write_recording
from tests.training.tiny import trainer
from tests.zoo.mineclip import tiny

pytestmark = pytest.mark.slow

KEPT = {"segment": ".results/*", "label": "*.labels.json", "embed": "*/*.npy"}


@pytest.fixture
def commands(tmp_path, tmp_path_factory):
    for seed in range(4):
        write_recording(tmp_path / f"videos/{seed}.mp4", 30 + 10 * seed, seed)
    vpt, idm = (
        conformance.publish(conformance.manifest(f"{name}_tiny"), tmp_path_factory.mktemp(name))
        for name in ("vpt", "idm")
    )
    saver = trainer()
    saver.strategy.connect(tiny.mineclip())
    saver.save_checkpoint(tmp_path / "mineclip.ckpt")
    videos, shards = tmp_path / "videos", tiny.write_corpus(tmp_path / "shards")
    lines = [
        ["segment", videos, "--checkpoint", vpt, "--gap=1.5", "--report=false"],
        ["label", videos, "--checkpoint", idm],
        ["embed", shards, "--checkpoint", tmp_path / "mineclip.ckpt"],
    ]
    return [[*map(str, line), "--device=cpu", f"--out={tmp_path / line[0]}"] for line in lines]


def start(launcher, node, port, script):
    program, env = ["-m", "tests.inference.node", script], os.environ | {"OMP_NUM_THREADS": "1"}
    if launcher == "torchrun":
        place = f"--nnodes=2 --node-rank={node} --master-addr=127.0.0.1 --master-port={port}"
        program = ["-m", "torch.distributed.run", *place.split(), *program]
    else:
        slurm = {"NTASKS": 2, "NTASKS_PER_NODE": 1, "NNODES": 2, "NODELIST": "127.0.0.1"}
        slurm |= {"PROCID": node, "NODEID": node, "LOCALID": 0}
        env |= {f"SLURM_{name}": str(value) for name, value in slurm.items()}
        env |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    return subprocess.Popen([sys.executable, *program], env=env, cwd=ROOT)


@pytest.mark.parametrize("launcher", ["srun", pytest.param("torchrun", marks=pytest.mark.slow)])
def test_two_nodes_resume_the_work_of_one_rank(commands, launcher, tmp_path, capfd):
    assert [main(words) for words in commands] == [0, 0, 0]
    kept = [sorted((tmp_path / name).glob(pattern)) for name, pattern in KEPT.items()]
    done = {paths[0]: paths[0].stat().st_mtime_ns for paths in kept}
    undone = [path for paths in kept[1:] for path in paths[1:]]
    undone += [tmp_path / "segment/boundaries.jsonl", tmp_path / "embed/embeddings.json"]
    expected = {path: path.read_bytes() for path in undone}
    for path in [*undone, *kept[0][1:], *tmp_path.glob("segment/features/*")]:
        path.unlink()
    script = tmp_path / "commands.json"
    script.write_text(json.dumps([[*words, "--num_nodes=2"] for words in commands]))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    capfd.readouterr()

    with ExitStack() as stack:
        nodes = [start(launcher, node, port, script) for node in range(2)]
        for node in nodes:
            stack.callback(node.terminate)
        assert [node.wait(600) for node in nodes] == [0, 0]

    assert {path: path.read_bytes() for path in undone} == expected
    assert {path: path.stat().st_mtime_ns for path in done} == done
    printed = capfd.readouterr().out
    assert printed.count("4 done") == printed.count("4 recording(s) (1 from an earlier run)") == 1


@pytest.mark.parametrize(
    ("environment", "flag", "message"),
    [
        ({"SLURM_NTASKS": 4, "SLURM_NTASKS_PER_NODE": 4}, "--devices=2", "do not match"),
        ({"SLURM_NTASKS": 2}, "--devices=2", "--ntasks-per-node=2"),
        ({"WORLD_SIZE": 2, "LOCAL_RANK": 0}, "--devices=1", "Under torchrun"),
        ({}, "--num_nodes=2", "with torchrun or srun"),
    ],
)
def test_counts_that_do_not_fit_the_job_are_refused(
    environment, flag, message, monkeypatch, tmp_path, capsys
):
    place = {"SLURM_PROCID": 0, "SLURM_LOCALID": 0, "SLURM_NODEID": 0}
    monkeypatch.setattr(os, "environ", {k: str(v) for k, v in (place | environment).items()})

    assert main(["segment", str(tmp_path), f"--out={tmp_path}", "--device=cpu", flag]) == 2
    assert message in capsys.readouterr().err
