import json
from threading import Barrier

import pytest

from craftzoo.cli.main import main
from craftzoo.corpus.download import read_index
from craftzoo.corpus.inputs import find_sources
from craftzoo.recordings.contractor.recording import find_log


@pytest.fixture
def out(tmp_path):
    return tmp_path / "deep/out"


@pytest.fixture
def fetch(host, tmp_path, out):
    """Runs the command on an index of `paths`, with the test's server as its base."""

    def fetch(paths, *flags):
        index = tmp_path / "index.json"
        index.write_text(json.dumps({"basedir": f"{host.url}/", "relpaths": paths}))
        return main(["download", str(index), "--out", str(out), *map(str, flags)])

    return fetch


def offer(host, *stems):
    for name in (stem + suffix for stem in stems for suffix in (".mp4", ".jsonl")):
        host.files[name] = name.encode() * 50


def videos(out):
    return sorted(path.relative_to(out).as_posix() for path in out.rglob("*.mp4"))


def failures(out):
    rows = map(json.loads, (out / "failures.jsonl").read_text().splitlines())
    return {row["file"]: row["error"] for row in rows}


def test_recordings_arrive_whole_through_drops_and_outages(host, fetch, out):
    offer(host, "data/10.0/a", "data/10.0/b c")
    host.faults |= {"data/10.0/a.mp4": ["drop", 503, "drop"], "data/10.0/b c.jsonl": ["hang up"]}

    assert fetch(["data/10.0/a.mp4", "data/10.0/b c", "data/10.0/a"]) == 0

    assert {name: (out / name).read_bytes() for name in host.files} == host.files
    assert [source.name for source in find_sources(out)] == ["a.mp4", "b c.mp4"]
    assert find_log(out / "data/10.0/a.mp4") == out / "data/10.0/a.jsonl"
    assert host.starts("data/10.0/a.jsonl") == [0]


def test_bad_entries_are_listed_and_a_second_run_fetches_only_those(host, fetch, out, capsys):
    stems = ["good", "gone", "empty", "logless", "busy", "wrong"]
    offer(host, *stems)
    host.checksums, host.files["empty.mp4"] = "azure", b""
    host.faults |= {"gone.mp4": [404], "logless.jsonl": [404], "wrong.mp4": ["wrong"] * 2}
    host.faults["busy.mp4"] = ["drop", 503, 503]

    assert fetch(stems, "--retries", 1) == 1

    assert videos(out) == ["good.mp4"]
    causes = ["404", "is empty", "404", "503", "other bytes"]
    assert list(failures(out)) == stems[1:]
    assert all(cause in error for cause, error in zip(causes, failures(out).values(), strict=True))
    assert "1 of the 6" in capsys.readouterr().out

    offer(host, "empty")
    host.requests.clear()
    assert fetch(stems) == 0
    assert {name: (out / name).read_bytes() for name in host.files} == host.files
    assert (host.starts("good.mp4"), host.starts("busy.mp4")) == ([], [200])
    assert not (out / "failures.jsonl").exists()


@pytest.mark.parametrize("workers", [1, 8])
def test_the_limit_counts_whole_recordings_in_the_order_of_the_index(host, fetch, out, workers):
    offer(host, *"acdef")

    assert fetch(list("abcdef"), "--limit", 3, "--workers", workers) == 1

    assert videos(out) == ["a.mp4", "c.mp4", "d.mp4"]
    assert not host.starts("e.jsonl")


def test_downloads_run_at_once(host, fetch):
    offer(host, *"abc")
    barrier = Barrier(3, timeout=10)

    def meet():
        barrier.wait()

    host.faults |= {f"{stem}.mp4": [meet] for stem in "abc"}

    assert fetch(list("abc"), "--workers", 3) == 0
    assert not barrier.broken


def test_no_entry_writes_outside_the_folder(host, fetch, out, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    out.mkdir(parents=True)
    (out / "link").symlink_to(elsewhere)
    bad = ["../up", "a/../../up", f"{elsewhere}/x", "link/x", "..\\up", "C:x", "", "a\0", "x" * 300]
    offer(host, "good", *bad)

    assert fetch([*bad, "good"]) == 1

    assert list(failures(out)) == bad
    assert videos(tmp_path) == ["deep/out/good.mp4"]
    assert {name for name, _ in host.requests} == {"good.mp4", "good.jsonl"}


def test_a_host_that_is_down_ends_the_run_early(host, fetch, out, capsys):
    stems = [f"r{number}" for number in range(50)]
    host.faults |= {f"{stem}.jsonl": [503, 503] for stem in stems}

    assert fetch(stems, "--retries", 1) == 2

    assert "in a row" in capsys.readouterr().err
    assert len(failures(out)) == 8


def test_the_index_can_be_an_address(host, out):
    offer(host, "a")
    host.files["index.json"] = json.dumps({"basedir": host.url, "relpaths": ["a"]}).encode()

    assert main(["download", f"{host.url}/index.json", "--out", str(out)]) == 0
    assert videos(out) == ["a.mp4"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ('{"basedir": "', "not an index"),
        ("[]", "not an index"),
        ('{"basedir": "x"}', "no 'relpaths'"),
        ('{"basedir": "x", "relpaths": "a"}', "a list of texts"),
        ('{"basedir": "x", "relpaths": []}', "no recordings"),
        ('{"basedir": "file:///", "relpaths": ["a"]}', "not an http"),
    ],
)
def test_a_bad_index_is_explained(tmp_path, out, capsys, text, cause):
    if text:
        (tmp_path / "index.json").write_text(text)

    assert main(["download", str(tmp_path / "index.json"), "--out", str(out)]) == 2
    assert cause in capsys.readouterr().err
    assert not out.exists()


def test_the_entries_of_a_real_index_are_fetched_from_our_own_host(samples, host, fetch, out):
    real = samples / "index/all_10xx_Jun_29.json"
    paths, stems = json.loads(real.read_text())["relpaths"], read_index(real).stems
    offer(host, *stems[1:4])

    assert fetch(paths, "--limit", 2) == 1

    assert len(stems) == len(set(paths))
    assert videos(out) == paths[1:3]


def test_a_host_that_refuses_everything_is_soon_left_alone(host, fetch):
    stems = [f"{number}" for number in range(50)]
    host.faults |= {f"{stem}.jsonl": [403] for stem in stems}

    assert fetch(stems, "--workers", 1) == 2

    assert len(host.requests) == 8
