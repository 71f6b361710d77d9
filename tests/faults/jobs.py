"""Commands as processes that a test can hold, signal and starve of disk.

They are forked from a server that has done the imports, so that one starts in milliseconds.
"""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 600  # seconds; only a hang takes this long
HELD = "The job is held."

_server = multiprocessing.get_context("forkserver")
_server.set_forkserver_preload(
    [
        "pytest",
        "craftzoo.training.running",
        "craftzoo.stages.report",
        "craftzoo.inference.predictor",
        "matplotlib.backends.backend_agg",
        "torch._dynamo",
        "webdataset",
        "torch.utils.tensorboard",
    ]
)


class Job:
    """`craftzoo` with `words`, in a process group of its own, after calling each of `faults`.

    With `anew` it is a new interpreter, as Lightning needs to start further ranks.
    """

    def __init__(self, words, *faults, anew=False):
        reader, writer = _server.Pipe(duplex=False)
        arguments = [str(word) for word in words], faults, anew, writer, dict(os.environ)
        self._process = _server.Process(target=_enter, args=arguments)
        with writer:
            self._process.start()
        self.said = ""
        self._listener = threading.Thread(target=self._listen, args=[reader], daemon=True)
        self._listener.start()

    def _listen(self, reader):
        with reader:
            while text := os.read(reader.fileno(), 65536):
                self.said += text.decode(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._listener.is_alive():
            self.send(signal.SIGKILL, group=True)

    def wait_until(self, condition):
        """Returns false if the command ends first."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if not self._process.is_alive():
                return False
            assert time.monotonic() < deadline, self.said
            time.sleep(0.005)
        return True

    def wait_until_held(self):
        assert self.wait_until(lambda: HELD in self.said), self.said

    def send(self, number, *, group):
        with suppress(ProcessLookupError):
            (os.killpg if group else os.kill)(self._process.pid, number)

    def status(self):
        """Waits for the command's own process."""
        self._process.join(PATIENCE)
        assert self._process.exitcode is not None, f"It hangs: {self.said}"
        return self._process.exitcode

    def finish(self, status, message=None):
        """Waits for all its processes, which share the pipe, and checks how it ended."""
        found = self.status()
        self._listener.join(PATIENCE)
        assert not self._listener.is_alive(), f"A process outlives it: {self.said}"
        assert found == status, self.said
        assert "Traceback" not in self.said, self.said
        assert message is None or self.said.count(message) == 1, self.said
        return self.said


def run(words, *faults, status=0, message=None, anew=False):
    with Job(words, *faults, anew=anew) as job:
        return job.finish(status, message)


def _enter(words, faults, anew, pipe, environment):
    os.setpgid(0, 0)
    for descriptor in (1, 2):
        os.dup2(pipe.fileno(), descriptor)
    pipe.close()
    os.environ.clear()
    os.environ.update(environment, OMP_NUM_THREADS="1")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.set_start_method("fork", force=True)  # so that workers have the faults too
    for fault in faults:
        fault()
    if anew:
        os.execv(sys.executable, [sys.executable, "-m", "craftzoo", *words])

    import torch

    from craftzoo.cli.main import main

    torch.set_num_threads(1)
    sys.exit(main(words))


def limit_files(size):
    """A disk that is full for any file of more than `size` bytes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def at_write(number, action):
    """Call `action` when a process has written its file `number`, and has yet to rename it."""
    counter, sync = itertools.count(1), os.fsync

    def counted(descriptor):
        if next(counter) == number:
            action()
        sync(descriptor)

    os.fsync = counted


def hold(until):
    """Say so, and wait for the file `until`."""
    print(HELD, file=sys.stderr, flush=True)
    while not Path(until).exists():
        time.sleep(0.01)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def results(folder):
    """The contents of the files in `folder` that a user sees, by name. None may be partial."""
    assert not list(folder.rglob("*.partial"))
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (path for path in paths if not any(part.startswith(".") for part in path.parts))
    return {path.as_posix(): _contents(folder / path) for path in shown}


def _contents(path):
    return bytes(path.readlink())[-20:] if path.is_symlink() else path.read_bytes()
