"""A short run of `python -m benchmarks.fuzz`, and proof that it finds what it looks for."""

import json
import os
import sys
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the fuzzer limits its processes as Linux does", allow_module_level=True)

from benchmarks.fuzz import targets
from benchmarks.fuzz.mutations import JSON
from benchmarks.fuzz.running import ACCEPTED, REFUSED, Target, fuzz
from craftzoo.datamodules.manifest import Entry
from craftzoo.io.documents import expecting

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.mark.parametrize("name", targets.TARGETS)
def test_damaged_input_is_read_or_refused_and_nothing_else(name):
    setup, share = targets.TARGETS[name]

    result = fuzz(setup, seed=0, cases=max(int(60 * share), 4))

    assert not result.findings
    assert result.outcomes[REFUSED]


def spin():
    while True:
        pass


def hide_a_huge_allocation():
    try:
        bytearray(2**40)
    except MemoryError as error:
        raise ValueError("too large") from error


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (spin, "hang"),
        (hide_a_huge_allocation, "runaway memory"),
        (lambda: os._exit(3), "crash with status 3"),
        (lambda: sys.audit("socket.connect", None, None), "_Forbidden"),
    ],
)
def test_a_planted_fault_is_found_with_its_input(fault, name):
    def read():
        with expecting("it", "a count", "Mend it."):
            if json.loads(Path("count.json").read_bytes())["count"] > 1000:
                fault()

    def setup(folder):
        (folder / "count.json").write_text('{"count": 3}')
        return Target(read, {"count.json": JSON})

    result = fuzz(setup, seed=0, cases=60, seconds=0.3 if name == "hang" else 5)

    found = next(found for fault, found in result.findings.items() if fault.startswith(name))
    assert json.loads(found.data)["count"] > 1000
    assert result.outcomes.total() == 60
    assert result.outcomes[ACCEPTED]


def test_a_manifest_reader_without_its_checks_is_caught(monkeypatch):
    monkeypatch.setattr(Entry, "_check", lambda entry: None)

    assert fuzz(targets.manifest, seed=0, cases=150).findings
