"""Starting, asking and ending the worker process that runs the game."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import IO, Any

from craftzoo.errors import InputError
from craftzoo.worlds.minecraft.worker.backends import INSTALL
from craftzoo.worlds.minecraft.worker.process_tree import ProcessTree
from craftzoo.worlds.minecraft.worker.wire import GREETING, receive, send
from craftzoo.worlds.world import WorldLost

PYTHON, BACKEND = "CRAFTZOO_MINECRAFT_PYTHON", "CRAFTZOO_MINECRAFT_BACKEND"
STARTING, STEPPING, CLOSING = 900.0, 120.0, 20.0  # seconds; MineRL itself waits 600 for a reset
_POLL = 0.25
_JAVA_LOGS = "MALMO_MINECRAFT_OUTPUT_LOGDIR"  # Both back ends write logs/mc_*.log under it.
# The folder is on the path only while `worker` is found, so that it shadows nothing of the game's.
_BOOT = (
    "import sys; sys.path[:] = [sys.argv[1], *filter(None, sys.path)]; import worker; "
    "del sys.path[0]; from worker.serve import main; main(float(sys.argv[2]), sys.argv[3])"
)
Reply = tuple[dict[str, Any], bytes]


class Game:
    """One worker, with the back end opened in it. After any failure it is closed, for good.

    Attributes:
        about: The back end's name and version, and its Python's.
    """

    def __init__(self, setup: dict[str, Any]) -> None:
        command, backend = _python(), os.environ.get(BACKEND) or None
        if backend not in (None, *INSTALL):
            raise InputError(f"{BACKEND} is {backend!r}. Set it to {' or '.join(INSTALL)}.")
        # An environment's own Java lies beside its Python.
        path = os.pathsep.join([str(Path(command[-1]).parent), os.environ.get("PATH", os.defpath)])
        descriptor, name = tempfile.mkstemp(prefix="craftzoo-minecraft-", suffix=".log")
        self._log, self._failed = Path(name), False
        os.close(descriptor)
        self._java_logs = Path(os.environ.get(_JAVA_LOGS) or self._log.with_suffix(""))
        self._started = self._log.stat().st_mtime
        environment = os.environ | {_JAVA_LOGS: str(self._java_logs)}
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [*command, "-u", "-c", _BOOT, str(Path(__file__).parent), str(CLOSING), name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment | {"PATH": path} if os.sep in command[-1] else environment,
                start_new_session=True,  # Ctrl-C reaches us alone, and we close the game in order.
            )
        self._processes = ProcessTree(self._process.pid)
        self._end = weakref.finalize(self, _end, self._process, self._processes)
        self._replies: Queue[Reply | None] = Queue()
        listening = (self._process.stdout, self._replies, self._log)
        Thread(target=_listen, args=listening, daemon=True).start()
        try:
            self.about, _ = self._ask({"open": setup, "backend": backend}, STARTING)
        except WorldLost as error:  # No game has run yet, so another try would end alike.
            raise InputError(f"{error} Check {PYTHON}, which needs Python 3.8 or later.") from None

    @property
    def closed(self) -> bool:
        return not self._end.alive

    def reset(self, seed: int) -> Reply:
        reply = self._ask({"reset": seed}, STARTING)
        self._processes.refresh()
        return reply

    def step(self, action: dict[str, Any]) -> Reply:
        return self._ask({"step": action}, STEPPING)

    def close(self) -> None:
        """End the worker and all that it started. The logs are kept only if the game failed."""
        self._end()
        if not self._failed:
            self._log.unlink(missing_ok=True)
            shutil.rmtree(self._log.with_suffix(""), ignore_errors=True)

    def _ask(self, request: dict[str, Any], seconds: float) -> Reply:
        assert self._process.stdin
        try:
            with suppress(BrokenPipeError):
                send(self._process.stdin, request)
            reply = self._wait(seconds)
        except BaseException:  # An answer may still come, and would be taken for the next one.
            self.close()
            raise
        if "unusable" in reply[0]:
            self.close()
            raise InputError(f"Minecraft cannot be played: {reply[0]['unusable']}")
        if "lost" in reply[0]:
            self._failed = True
            self.close()
            cause = " ".join(reply[0]["lost"].split())[:300].rstrip(".")
            raise WorldLost(f"Minecraft failed: {cause}. Its output is in {self._logs()}.")
        return reply

    def _logs(self) -> str:
        """The worker's log, and Java's if it got as far as writing one. Only that shows a crash."""
        written = [(log.stat().st_mtime, log) for log in self._java_logs.glob("logs/mc_*.log")]
        if written and max(written)[0] >= self._started:
            return f"{self._log}, and the game's own log is {max(written)[1].absolute()}"
        return str(self._log)

    def _wait(self, seconds: float) -> Reply:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                if reply := self._replies.get(timeout=_POLL):
                    return reply
            except Empty:
                self._processes.refresh()
                if self._process.poll() is None:
                    continue
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL)
            return {"lost": f"its process ended with status {self._process.returncode}"}, b""
        self._processes.kill()
        return {"lost": f"it did not answer within {seconds:g} s"}, b""


def _python() -> list[str]:
    """The interpreter, after any wrapper such as `xvfb-run -a`."""
    if sys.platform == "win32":
        raise InputError("The Minecraft worker needs Linux or macOS. On Windows, use WSL.")
    text = os.environ.get(PYTHON, "").strip() or sys.executable
    try:
        words = [text] if os.path.isfile(text) else shlex.split(text)  # noqa: PTH113
    except ValueError:
        words = [text]
    words = [os.path.expanduser(word) for word in words]  # noqa: PTH111
    if not shutil.which(words[0]):
        raise InputError(
            f"{words[0]}: no such program. Set {PYTHON} to the Python that has the game."
        )
    return words


def _listen(stream: IO[bytes], replies: Queue[Reply | None], log: Path) -> None:
    with stream, suppress(EOFError, OSError, ValueError):
        with log.open("ab") as file:  # A wrapper's output, which may say why Python did not start.
            file.writelines(takewhile(lambda line: line != GREETING, stream))
        while True:
            replies.put(receive(stream))
    replies.put(None)


def _end(process: subprocess.Popen[bytes], processes: ProcessTree) -> None:
    assert process.stdin
    try:
        processes.refresh()
        with suppress(OSError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(CLOSING)
    finally:
        processes.kill()
        process.wait()
