import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

STAND_INS = Path(__file__).with_name("stand_ins")


class Install:
    """The stand-in that the worker will find, and what it has been asked so far."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.fail_with()

    def fail_with(self, *faults):
        (self.folder / "faults.json").write_text(json.dumps(faults))

    def calls(self, wanted):
        path = self.folder / "calls.jsonl"
        rows = map(json.loads, path.read_text().splitlines() if path.exists() else ())
        return [value for call, value in rows if call == wanted]

    def survivors(self):
        """The workers and the games that still run, after a while for signals to arrive."""
        pids = [pid for launch in self.calls("launch") for pid in launch]
        deadline = time.monotonic() + 30
        while (pids := list(filter(_runs, pids))) and time.monotonic() < deadline:
            time.sleep(0.05)
        return pids


def _runs(pid):
    try:
        os.kill(pid, 0)
        if Path("/proc/self").exists():
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False
    return b"Z" not in subprocess.run(["ps", "-o", "stat=", str(pid)], capture_output=True).stdout


@pytest.fixture(params=["minerl", "minestudio"])
def install(request, tmp_path, monkeypatch):
    """Set CRAFTZOO_TEST_PYTHON to run the worker under another Python that has NumPy."""
    folder = tmp_path / "game"
    engine = folder / "engine/build/libs/mcprec-6.13.jar"
    engine.parent.mkdir(parents=True)
    engine.touch()
    (folder / "bin").mkdir()
    (folder / "bin/xvfb-run").write_text('#!/bin/sh\nshift\n"$@" 2>&1\n')  # as Fedora's does
    (folder / "bin/xvfb-run").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("MALMO_MINECRAFT_OUTPUT_LOGDIR", raising=False)
    paths = STAND_INS, STAND_INS / f"{request.param}_1"
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
    monkeypatch.setenv("CRAFTZOO_MINECRAFT_PYTHON", os.environ.get("CRAFTZOO_TEST_PYTHON", ""))
    monkeypatch.setenv("CRAFTZOO_MINECRAFT_BACKEND", request.param)
    for name in ("STAND_IN", "MINESTUDIO_DIR", "TMPDIR"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    found = Install(request.param, folder)
    yield found
    assert not found.survivors()
