"""Finding and ending the processes that one started. Java may run in a session of its own."""

from __future__ import annotations

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path


class ProcessTree:
    """A process and all that descend from it, including those orphaned since they were seen.

    Each is known by its id and the time that it started, so that an id used again is left alone.
    """

    def __init__(self, pid: int) -> None:
        self._members = {known: started for known, _, started in _processes() if known == pid}

    def refresh(self) -> None:
        """Add new descendants, and forget those that have ended."""
        table = _processes()
        members = {pid: started for pid, _, started in table if self._members.get(pid) == started}
        while True:
            born = {
                pid: at for pid, parent, at in table if parent in members and pid not in members
            }
            if not born:
                break
            members.update(born)
        self._members = members

    def kill(self) -> None:
        """Kill every process in the tree, except for the caller."""
        self.refresh()
        for pid in self._members.keys() - {os.getpid()}:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def _processes() -> list[tuple[int, int, str]]:
    """The id, the parent's id and the start time of every process."""
    if not Path("/proc/self/stat").exists():
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,lstart="], text=True)
        rows = [line.split(None, 2) for line in listing.splitlines()]
        return [(int(pid), int(parent), started) for pid, parent, started in rows]
    table = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # It has just ended.
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            table.append((int(folder.name), int(fields[1]), fields[19].decode()))
    return table
