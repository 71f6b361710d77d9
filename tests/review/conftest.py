import shutil
from contextlib import ExitStack
from threading import Thread

import numpy as np
import pytest

import craftzoo
from craftzoo.recordings.video.writing import video_writer
from craftzoo.review.server import serving
from tests.reaching import write_takes


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """`videos` are cut every 20 frames, and the red of frame n is 4n. `takes` are tables."""
    folder = tmp_path_factory.mktemp("review")
    times = np.cumsum([0, *[0.2] * 20, *[0.025] * 40])
    for name, green in (("varying.mp4", 0), ("even.mp4", 200)):
        own = times if name == "varying.mp4" else None
        with video_writer(folder / "videos" / name, 20, exact=True, times=own) as add:
            for frame in range(60):
                add(np.full((32, 48, 3), (4 * frame, green, 0), np.uint8))
    fixed = {"method": "fixed", "mean_length": 20, "events": False, "report": False}
    craftzoo.segment(folder / "videos", out=folder / "videos-run", **fixed)
    write_takes(folder / "takes", range(3))
    craftzoo.segment(folder / "takes", out=folder / "takes-run", report=False)
    return folder


@pytest.fixture
def run_of(made, tmp_path):
    """A copy of the run of `videos` or `takes`."""
    return lambda name: shutil.copytree(made / f"{name}-run", tmp_path / name)


@pytest.fixture
def serve():
    """Serves a run until the test ends, and returns its address."""
    with ExitStack() as stack:

        def start(folder, **options):
            server = stack.enter_context(serving(folder, **options))
            (thread := Thread(target=server.serve)).start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server.address

        yield start
