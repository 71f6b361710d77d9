import os
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import pytest

from craftzoo.segmentation.table import read_table
from tests.recordings.datasets.made import lerobot


def edit(address, number=0, **values):
    revision = httpx.get(f"{address}api/segments", params={"number": number}).json()["revision"]
    return httpx.post(f"{address}api/edit", json={"number": number, "revision": revision, **values})


def job(address, name):
    httpx.post(f"{address}api/job", json={"name": name}).raise_for_status()
    while (status := httpx.get(f"{address}api/status").json()["job"])["running"]:
        time.sleep(0.05)
    return status


def test_only_the_printed_address_on_this_machine_is_answered(run_of, serve):
    address = serve(run_of("videos"))
    parts = urlsplit(address)
    root = f"http://{parts.netloc}"

    def status(url, **headers):
        return httpx.get(url, headers=headers).status_code

    assert parts.hostname == "127.0.0.1"
    assert status(address) == status(f"{address}api/overview", Origin=root) == 200
    assert status(address, Host="localhost:9", Origin="http://localhost:9") == 200  # a tunnel
    assert {status(f"{root}/"), status(f"{root}/api/overview"), status(f"{root}/é/")} == {403}
    assert (
        status(address, Host="example.test") == status(address, Origin="http://example.test") == 403
    )
    for path in ("segments.jsonl", "..%2Fserver.py", "%2Fetc%2Fhostname", "api/_file"):
        assert status(address + path) == 404


@pytest.mark.parametrize(
    ("values", "status", "cause"),
    [
        ({"action": "move", "frame": 20, "to": 40}, 422, "at least one frame"),
        ({"action": "merge", "frame": 0}, 422, "no cut at its start"),
        ({"action": "split", "frame": 99}, 422, "No segment has frame 99"),
        ({"action": "name", "frame": 0, "value": "a" * 201}, 422, "at most 200"),
        ({"action": "split"}, 400, "malformed"),
        ({"action": "discard", "frame": 0, "revision": "old"}, 409, "changed elsewhere"),
    ],
)
def test_a_bad_edit_is_refused_and_saves_nothing(run_of, serve, values, status, cause):
    answer = edit(serve(run := run_of("videos")), **values)

    assert (answer.status_code, cause in answer.text) == (status, True)
    assert not (run / "corrections.jsonl").exists()


def test_what_stops_it_from_starting_is_said_plainly(made, run_of, serve, craftzoo, monkeypatch):
    run = run_of("videos")

    def refusal(*words):
        return craftzoo("review", *words, "--open", "false", status=2)

    assert "it has no segments.jsonl" in refusal(made)
    assert "as --recordings" in refusal(run, "--recordings", made / "takes")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in refusal(run, "--port", taken.getsockname()[1])
    with monkeypatch.context() as patch:  # Tests may run as root, who can write anywhere.
        patch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
        assert "it is read-only" in refusal(run)
    serve(run)
    assert "already has it open" in refusal(run)
    (run / "library.json").touch()
    assert "this is a skill library" in refusal(run)


def test_a_skill_cannot_be_renamed_to_nothing(run_of, serve):
    address = serve(run := run_of("videos"))
    revision = edit(address, action="name", frame=0, value="mine").json()["history"]["revision"]

    values = {"old": "mine", "new": " ", "revision": revision}

    assert httpx.post(f"{address}api/rename", json=values).status_code == 422
    assert read_table(run)["even.mp4"][0].label == "mine"


def test_grouping_spreads_a_name_and_can_be_undone(run_of, serve):
    address = serve(run := run_of("takes"))
    edit(address, action="name", frame=0, value="reach")

    assert "Found" in job(address, "group")["message"]

    labels = [s.label for segments in read_table(run).values() for s in segments]
    assert None not in labels
    assert 1 < labels.count("reach") < len(labels)
    revision = httpx.get(f"{address}api/status").json()["revision"]
    httpx.post(f"{address}api/undo", json={"redo": False, "revision": revision})
    assert sum(bool(s.label) for segments in read_table(run).values() for s in segments) == 1


def test_a_dataset_is_exported_in_its_own_terms(tmp_path, serve, craftzoo):
    lerobot(tmp_path / "blocks")
    craftzoo("segment", tmp_path / "blocks", "--report", "false", "--out", tmp_path / "run")
    address = serve(tmp_path / "run")
    edit(address, 1, action="name", frame=0, value="@lift")

    text = httpx.get(f"{address}api/export", params={"kind": "ranges"}).text

    row = next(line for line in text.splitlines() if "lift" in line).split(",")
    assert (row[2], row[3], row[5], row[7]) == ("1", "0", "26", "'@lift")


@pytest.mark.slow
def test_a_killed_server_has_lost_nothing_that_it_answered(run_of):
    command = [
        sys.executable,
        "-m",
        "craftzoo",
        "review",
        run := run_of("videos"),
        "--open",
        "false",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        answer = edit(server.stdout.readline().strip(), action="name", frame=0, value="kept")
        server.send_signal(signal.SIGKILL)

    assert answer.is_success
    assert read_table(run)["even.mp4"][0].label == "kept"
