"""Shards behind a web server on the loopback address, and in an object store in memory."""

import os
import subprocess
import sys
import traceback
import zipfile
from collections import Counter

import fsspec
import numpy as np
import pytest

from craftzoo.corpus.inputs import find_sources
from craftzoo.datamodules import Shards, WindowDataModule
from craftzoo.errors import InputError
from tests.datamodules.corpus import all_steps, episode, steps_in, write_corpus
from tests.datamodules.shard_server import serving


@pytest.fixture
def server(tmp_path):
    with serving(write_corpus(tmp_path, [250, 20])) as server:
        yield server


@pytest.mark.parametrize("ranges", [True, False])
def test_forked_workers_read_over_http(server, ranges):
    server.ranges = ranges
    data = WindowDataModule(server.url, window=40, batch_size=2, num_workers=2, val_fraction=0)
    data.setup("fit")

    seen = [step for batch in data.train_dataloader() for step in steps_in(batch)]
    assert sorted(seen) == all_steps(data, "train")


def test_a_segment_is_one_small_request(server):
    opened = find_sources(server.url)[0].open()
    server.sent.clear()

    np.testing.assert_array_equal(opened.frames[120:135], episode(0, 250).frames[120:135])
    [sent] = server.sent
    assert sent < Shards(server.url).entries[opened.name].bytes / 3


def test_a_passing_outage_is_survived(server, monkeypatch):
    monkeypatch.setattr("craftzoo.io.downloads.retries.FIRST_WAIT", 0.0)
    server.outages = 1

    assert len(Shards(server.url).names) == 2


@pytest.mark.parametrize("ranges", [True, False])
def test_truncated_and_missing_shards_are_named_over_http(server, tmp_path, ranges):
    server.ranges = ranges
    shard = min(tmp_path.glob("**/*.tar"))

    shard.write_bytes(shard.read_bytes()[:2048])
    with pytest.raises(InputError, match=f"{server.url}shards/{shard.name}.*truncated"):
        Shards(server.url).check()
    shard.unlink()
    with pytest.raises(InputError, match=f"{shard.name}.*missing"):
        Shards(server.url).check()


def test_an_object_store_works_as_a_folder(tmp_path):
    store = fsspec.filesystem("memory")
    store.put(str(write_corpus(tmp_path, [9])), f"/{tmp_path.name}", recursive=True)

    frames = find_sources(f"memory://{tmp_path.name}")[0].open().frames
    np.testing.assert_array_equal(frames[:], episode(0, 9).frames[:])


def test_an_unknown_kind_of_url_is_refused():
    with pytest.raises(InputError, match="cannot open this kind of URL"):
        Shards("nonesuch://shards")


@pytest.mark.parametrize("cache", ["", "filecache::", "simplecache::"])
def test_a_password_and_a_signed_query_are_sent_exactly_and_never_shown(server, cache):
    root = server.protected("SECRET", "se=2030-01-01T00%3A00%3A00Z&sig=SECRET%2F%2B%3D/")

    shards = Shards(cache + root)
    shards.check()
    source = shards.sources()[0]

    np.testing.assert_array_equal(source.open().frames[:9], episode(0, 250).frames[:9])
    assert shards.root == cache + server.url.rstrip("/")
    assert source.location == f"{shards.root}/{shards.entries[source.name].shard}"


@pytest.mark.parametrize("query", ["", "sig=SE%20CRET"])
@pytest.mark.parametrize("password", ["SE@CRET", "SE/C?R#ET", "SE 'CR\"ET", "[SE::CR\\ET*"])
def test_odd_passwords_and_spaces_are_sent_and_never_shown(tmp_path, password, query):
    write_corpus(tmp_path / "my data", [3])
    with serving(tmp_path) as server:
        login = server.protected(password, query).rpartition("/")[0]
        shards = Shards(f"{login}/my data{'?' * bool(query)}{query.replace('%20', ' ')}")

        assert len(shards.read(shards.names[0]).frames[:]) == 3
    assert shards.root == f"{server.url}my data"


@pytest.mark.parametrize("cache", ["", "filecache::"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("expired", "current password"), ("down", "503"), ("empty", "no manifest.json")],
)
def test_no_error_repeats_a_secret(server, tmp_path, monkeypatch, cache, fault, cause):
    monkeypatch.setattr("craftzoo.io.downloads.retries.FIRST_WAIT", 0.0)
    secret = "hunter2"
    root = cache + server.protected(secret, f"sig={secret}")
    server.query += "new" * (fault == "expired")
    server.outages = 9 * (fault == "down")
    (tmp_path / "manifest.json").unlink()

    with pytest.raises(InputError, match=cause) as caught:
        Shards(root)

    assert secret not in "".join(traceback.format_exception(caught.value))


TWO_EPOCHS = """
import sys
from craftzoo.datamodules import WindowDataModule

for root in sys.argv[1:]:
    data = WindowDataModule(root, window=40, batch_size=2, num_workers=2, val_fraction=0)
    data.setup("fit")
    print([len(list(data.train_dataloader())) for _ in range(2)])
"""


@pytest.mark.slow
def test_workers_and_epochs_share_one_copy_which_goes_with_the_job(tmp_path):
    served, temporary = tmp_path / "served", tmp_path / ("temporary" * 12)  # too long for a socket
    for name in "ab":
        write_corpus(served / name, [250, 20])
    with zipfile.ZipFile(served / "c.zip", "w") as archive:
        for path in (served / "a").rglob("*"):
            archive.write(path, path.relative_to(served))
    killed = temporary / "craftzoo-shards-of-a-killed-job"
    killed.mkdir(parents=True)
    for name in ("owner.lock", "a-copy"):
        (killed / name).touch()
    environment = {name: value for name, value in os.environ.items() if "LOCAL_COPIES" not in name}

    with serving(served) as server:
        roots = [f"filecache::{server.url}a", f"simplecache::{server.url}b"]
        roots.append(f"zip://a::simplecache::{server.url}c.zip")
        command = [sys.executable, "-c", TWO_EPOCHS, *roots]
        subprocess.run(
            command, env=environment | {"TMPDIR": str(temporary)}, check=True, timeout=300
        )

    downloads = Counter(name for name in server.downloads if name.endswith(".tar"))
    assert downloads == Counter(path.name for path in served.rglob("*.tar"))
    assert server.downloads.count("c.zip") <= 2  # fsspec first asks whether it exists.
    assert not [path for path in temporary.rglob("*") if path.is_file()]
