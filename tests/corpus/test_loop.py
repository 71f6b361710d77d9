import errno
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import CorpusJob, Outcome, Step
from craftzoo.errors import InputError
from craftzoo.io.files import write_json
from craftzoo.recordings.episode import Source


def source(name, stamp="1", weight=1):
    return Source(name, f"/corpus/{name}", stamp, weight, open=None)


class Echo(Step):
    """Stores each recording's name and stamp. A recording in `errors` raises that error."""

    phase = "Echoing"

    def __init__(self, folder, errors=None, workers=1):
        self.folder, self.errors, self.workers = folder, errors or {}, workers
        self.ran, self.prepared = [], []

    def key(self, source):
        return source.stamp

    def load(self, source, key):
        stored = json.loads((self.folder / source.name).read_text())
        return stored["result"] if stored["key"] == key else None

    def prepare(self, sources):
        self.prepared.append(len(sources))

    def run(self, source, advance):
        if source.name == "crash":
            os._exit(1)
        if source.name in self.errors:
            raise self.errors[source.name]
        self.ran.append(source.name)
        for _ in range(10):
            advance(source.name, 0.1)
        result = f"{source.name}@{source.stamp}"
        write_json(self.folder / source.name, {"key": source.stamp, "result": result}, cache=True)
        return result


def run(step, sources, **options):
    with CorpusJob(step.folder, **options) as job:
        outcome = job.run(step, sources)
        job.finish(outcome, "echoed")
    return outcome


NAMES = st.sampled_from("abcde")
RUNS = st.tuples(st.dictionaries(NAMES, st.sampled_from("12"), min_size=1), st.none() | NAMES)


@settings(max_examples=25)
@given(st.lists(RUNS, min_size=1, max_size=5))
def test_after_any_changes_and_interruptions_only_what_is_out_of_date_is_computed(runs):
    with TemporaryDirectory() as folder:
        stored = {}
        for stamps, interrupted_at in runs:
            sources = [source(*pair) for pair in stamps.items()]
            stale = [name for name, stamp in stamps.items() if stored.get(name) != stamp]
            step = Echo(Path(folder), {interrupted_at: KeyboardInterrupt()})
            if interrupted_at in stale:
                with pytest.raises(KeyboardInterrupt):
                    run(step, sources)
                stale = stale[: stale.index(interrupted_at)]
            else:
                outcome = run(step, sources)
                assert list(outcome.results.items()) == [(n, f"{n}@{s}") for n, s in stamps.items()]
                assert outcome.reused == stamps.keys() - stale
                assert step.prepared == [len(sources)] * bool(stale)
            assert step.ran == stale
            stored |= {name: stamps[name] for name in stale}


def test_bad_recordings_are_listed_without_secrets_until_they_are_mended(tmp_path):
    errors = {"a": InputError("https://me:SECRET@example.invalid/a: bad"), "c": KeyError("x")}
    sources = [*map(source, "abc")]

    outcome = run(Echo(tmp_path, errors), sources)

    assert list(outcome.results) == ["b"]
    rows = [json.loads(line) for line in (tmp_path / "failures.jsonl").read_text().splitlines()]
    assert rows == [vars(failure) for failure in outcome.failures]
    assert rows[0] == {"file": "a", "error": "https://example.invalid/a: bad"}
    assert rows[1]["error"].startswith("/corpus/c: cannot be read (KeyError")
    assert run(Echo(tmp_path), sources).reused == {"b"}
    assert not (tmp_path / "failures.jsonl").exists()


def test_a_job_in_which_everything_fails_is_an_error(tmp_path):
    step = Echo(tmp_path, dict.fromkeys("ab", InputError("It is empty.")))

    with pytest.raises(InputError, match=r"Nothing could be echoed\. It is empty\. See .*failures"):
        run(step, [*map(source, "ab")])


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space"), OSError(errno.EACCES, "Denied", "/out/a")]
)
def test_a_fault_of_the_output_ends_the_job_and_blames_no_recording(tmp_path, error):
    with pytest.raises(OSError, match=error.strerror):
        run(Echo(tmp_path, {"a": error}), [*map(source, "ab")])

    assert not (tmp_path / "failures.jsonl").exists()


def test_workers_keep_the_order_and_a_crash_fails_one_recording(tmp_path):
    sources = [source("a"), source("crash"), source("b", weight=9)]

    with pytest.warns(UserWarning, match="1 worker process"):
        outcome = run(Echo(tmp_path, workers=2), sources)

    assert list(outcome.results.values()) == ["a@1", "b@1"]
    assert [failure.file for failure in outcome.failures] == ["crash"]


def test_a_job_locks_its_folder_and_deletes_partial_files(tmp_path):
    (partial := tmp_path / f"cache/.{'0' * 32}.partial").parent.mkdir()
    partial.touch()

    with CorpusJob(tmp_path, tidy=[partial.parent]):
        assert not partial.exists()
        with pytest.raises(InputError, match="another run is writing here"):
            run(Echo(tmp_path), [source("a")])

    assert run(Echo(tmp_path), [source("a")]).results == {"a": "a@1"}


def test_progress_rises_within_a_recording_and_ends_at_the_total(tmp_path):
    calls = []

    run(Echo(tmp_path), [source("a", weight=5), source("b")], progress=lambda *c: calls.append(c))

    done = [done for _, done, _ in calls]
    assert (done, set(done), calls[-1]) == (sorted(done), set(range(7)), ("Echoing", 6, 6))


def test_the_later_of_two_outcomes_counts():
    first = Outcome({"a": 1, "b": 1, "c": 1}, {"a", "b", "c"}, [Failure("d", "")])
    later = Outcome({"a": 2, "d": 2}, set(), [Failure("b", "")])

    assert first | later == Outcome({"a": 2, "c": 1, "d": 2}, {"c"}, [Failure("b", "")])
