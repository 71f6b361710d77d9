"""Shards behind a web server on the loopback address, and in an object store in memory."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import numpy as np
import pytest

from craftzoo.datamodules import Shards, WindowDataModule
from craftzoo.errors import InputError
from craftzoo.pipelines.inputs import find_sources
from tests.data.corpus import all_steps, episode, steps_in, write_corpus


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path = Path(self.translate_path(self.path))
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if self.server.outages:
            self.server.outages -= 1
            return self.send_error(503)
        if not (wanted and self.server.ranges and path.exists()):
            return super().do_GET()
        data = path.read_bytes()[int(wanted[1]) : int(wanted[2]) + 1]
        self.server.sent.append(len(data))
        self.send_response(206 if data else 416)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    write_corpus(tmp_path, [250, 20])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.ranges, server.outages, server.sent = True, 0, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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


def test_a_passing_outage_is_survived(server):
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
