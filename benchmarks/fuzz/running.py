"""Running cases in a forked process that can neither run away nor reach out. Linux only."""

import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.fuzz.mutations import Codec, mutated
from craftzoo.errors import InputError

SECONDS = 5.0  # of processor time for a case
MEMORY = 2**29  # bytes that a case may add to the process
_IDLE_SECONDS = 600  # on the clock, for a case that waits and does not work
_OUTSIDE = ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system", "os.exec")
ACCEPTED, REFUSED = "accepted", "refused"


class Target(NamedTuple):
    """`read` takes the files of a folder. `files` are those to damage, each with its format."""

    read: Callable[[], object]
    files: Mapping[str, Codec | None]


Setup = Callable[[Path], Target]
"""Fills a folder with valid files."""


class Finding(NamedTuple):
    case: int
    file: str
    data: bytes
    detail: str


@dataclass
class Result:
    """How many cases had each outcome, and the shortest input for each that is a fault."""

    outcomes: Counter[str] = field(default_factory=Counter)
    findings: dict[str, Finding] = field(default_factory=dict)


class _Forbidden(BaseException):
    """No `except Exception` in a reader can hide it."""


def fuzz(setup: Setup, seed: int, cases: int, *, seconds: float = SECONDS) -> Result:
    """A case depends only on `seed` and its number."""
    result, context = Result(), multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        target = setup(Path(folder))
        target.read()  # The valid files must pass, and whatever they import is then loaded.
        valid = {name: Path(name).read_bytes() for name in target.files}

        def case(number: int) -> tuple[str, bytes]:
            random = Random(f"{seed}/{number}")
            name = random.choice(list(valid))
            return name, mutated(valid[name], target.files[name], random)

        def note(outcome: str, detail: str) -> None:
            if outcome not in (ACCEPTED, REFUSED):
                found = Finding(number := result.outcomes.total(), *case(number), detail)
                if len(found.data) <= len(result.findings.get(outcome, found).data):
                    result.findings[outcome] = found
            result.outcomes[outcome] += 1

        def work(first: int, pipe: Connection) -> None:
            _confine()
            for number in range(first, cases):
                name, data = case(number)
                for other, content in (valid | {name: data}).items():
                    Path(other).write_bytes(content)
                pipe.send(_outcome(target.read, seconds))

        while result.outcomes.total() < cases:
            reader, writer = context.Pipe(duplex=False)
            worker = context.Process(target=work, args=(result.outcomes.total(), writer))
            worker.start()
            writer.close()
            try:
                while True:
                    note(*reader.recv())
            except EOFError:
                worker.join()
            finally:
                worker.kill()
            if worker.exitcode:
                hung = -worker.exitcode in (signal.SIGPROF, signal.SIGALRM)
                note("hang" if hung else f"crash with status {worker.exitcode}", "")
    return result


def _confine() -> None:
    def forbid(event: str, _: object) -> None:
        if event in _OUTSIDE:
            raise _Forbidden(event)

    sys.addaudithook(forbid)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # Its threads do not survive a fork.
    for timer in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timer, signal.SIG_DFL)  # which ends the process, even inside a C library
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 4 * MEMORY, hard))


def _outcome(read: Callable[[], object], seconds: float) -> tuple[str, str]:
    """A name that is the same for cases with the same fault, and the details."""
    before, error = _peak(), None
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.alarm(_IDLE_SECONDS)
    try:
        read()
    except BaseException as raised:
        error = raised
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.alarm(0)
    if _peak() - before > MEMORY or _was_denied_memory(error):
        return "runaway memory", "".join(traceback.format_exception(error))
    if error is None or isinstance(error, InputError):
        return ACCEPTED if error is None else REFUSED, ""
    frames = traceback.extract_tb(error.__traceback__)
    last = next((f for f in reversed(frames) if "site-packages" not in f.filename), frames[-1])
    name = f"{type(error).__name__} in {Path(last.filename).name}:{last.name}"
    return name, "".join(traceback.format_exception(error))


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _was_denied_memory(error: BaseException | None) -> bool:
    """A reader may have made a polite refusal of it. Without our limit, it would have run on."""
    while error and not (isinstance(error, MemoryError) or "t allocate memory" in str(error)):
        error = error.__cause__ or error.__context__
    return error is not None
