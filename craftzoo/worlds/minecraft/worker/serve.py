"""Answer craftzoo's requests until its end of the pipe closes, and then take the game down."""

from __future__ import annotations

import os
import sys
import time
import traceback
from contextlib import suppress
from queue import Queue
from threading import Thread
from typing import IO, Any

from .process_tree import ProcessTree  # noqa: TID252
from .wire import GREETING, receive, send  # noqa: TID252


def main(grace: float, log: str) -> None:
    """Serve on standard input and output, and send all that the game prints to the file `log`.

    `grace` is the seconds that the game has to close in, once craftzoo has gone.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A prompt must not eat a request.
    # Some versions of xvfb-run merge standard error into the replies, so it cannot be left as is.
    with suppress(OSError):  # In a container, the log's folder may not exist.
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    os.dup2(2, 1)
    replies.write(b"\n" + GREETING)
    replies.flush()
    processes = ProcessTree(os.getpid())
    waiting: Queue[dict[str, Any] | None] = Queue()
    Thread(target=_listen, args=(requests, waiting, processes, grace), daemon=True).start()
    try:
        _serve(waiting, replies, processes)
    finally:
        processes.kill()


def _listen(requests: IO[bytes], waiting: Queue[Any], processes: ProcessTree, grace: float) -> None:
    """This notices craftzoo's end even if it was killed while the game hangs."""
    with suppress(EOFError, OSError, ValueError):
        while True:
            waiting.put(receive(requests)[0])
    waiting.put(None)
    time.sleep(grace)
    processes.kill()
    os._exit(1)


def _serve(waiting: Queue[Any], replies: IO[bytes], processes: ProcessTree) -> None:
    try:
        import numpy as np

        from .backends import Lost, Unusable, open_backend  # noqa: TID252
    except ImportError as error:
        advice = "Name the Python that has the game in CRAFTZOO_MINECRAFT_PYTHON."
        send(replies, {"unusable": f"{sys.executable} cannot run the game ({error}). {advice}"})
        waiting.get()
        return
    backend: Any = None
    try:
        for request in iter(waiting.get, None):
            try:
                if "open" in request:
                    backend, reply = open_backend(request["backend"], request["open"])
                    pixels = b""
                else:
                    stepping = "step" in request
                    reply, frame = (
                        backend.step(request["step"])
                        if stepping
                        else backend.reset(request["reset"])
                    )
                    reply = {**reply, "shape": np.shape(frame)}
                    pixels = np.asarray(frame, np.uint8).tobytes()
            except Unusable as error:
                reply, pixels = {"unusable": str(error)}, b""
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                cause = (
                    str(error) if isinstance(error, Lost) else f"{type(error).__name__}: {error}"
                )
                reply, pixels = {"lost": cause}, b""
            send(replies, reply, pixels)
    finally:
        processes.refresh()  # Closing may orphan some.
        if backend is not None:
            backend.close()
