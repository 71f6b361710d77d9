"""Every command, run into a folder of foreign or edited files, leaves each of their bytes there."""

import os
import shutil
from contextlib import suppress

import pytest

from tests.faults.jobs import Job, results, run

QUICK = ["pack", "segment", "fit", "download", "score"]
SLOW = ["record", "label", "embed", "validate", "test", "predict", "run", "play", "craft", "matrix"]
SLOW += ["compare", "trial", "table", "skills", "skills export", "export"]
COMMANDS = [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
CACHES = ("features/", "results/")  # Their files are named by hashes, and are never edited.


def run_until_accepted(line, out, theirs, restore):
    """A command may refuse a file. `restore` takes that one away, so that the rest are tried."""
    while True:
        with Job(line) as job:
            said = job.finish(status := job.status())
        found = list(results(out).values())
        # A log that was appended to, such as the curves, still starts with what it held.
        lost = [name for name, data in theirs.items() if not any(f.startswith(data) for f in found)]
        assert lost == [], said
        if status == 0:
            return
        refused = [name for name in theirs if name.rpartition("/")[2] in said]
        refused = refused or [name for name in theirs if f"{out / name.split('/')[0]} " in said]
        assert refused, f"The refusal names none of the files: {said}"
        for name in refused:
            restore(name)
            del theirs[name]


def take(path):
    path.unlink()
    with suppress(OSError):
        os.removedirs(path.parent)


@pytest.mark.parametrize("command", COMMANDS)
def test_foreign_and_edited_files_survive(command, words, tmp_path):
    edited, foreign = tmp_path / "edited/out", tmp_path / "foreign/out"
    run(words(command, edited))
    clean = shutil.copytree(edited, tmp_path / "clean", symlinks=True)
    names = [name for name in results(edited) if not name.startswith(CACHES)]
    assert names

    theirs = {name: f"my own {name}\n".encode() for name in [*names, "notes.txt"]}
    for name, data in theirs.items():
        (foreign / name).parent.mkdir(parents=True, exist_ok=True)
        (foreign / name).write_bytes(data)
    run_until_accepted(words(command, foreign), foreign, theirs, lambda name: take(foreign / name))

    files = [name for name in names if not (edited / name).is_symlink()]
    theirs = {name: (edited / name).read_bytes() + b" \n" for name in files}
    for name, data in theirs.items():
        (edited / name).write_bytes(data)
    run_until_accepted(
        words(command, edited),
        edited,
        theirs,
        lambda name: shutil.copy(clean / name, edited / name),
    )
