"""Starting and resuming on 20,000 recordings, beside 2,000.

They are links to one file, so only that is segmented, and its result is kept under every name. It
has about 7 segments, as the recordings of the paper's corpus would if there were 20,000.
"""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import craftzoo
from benchmarks.speed.shared import alone, compared, make_corpus, narrow
from craftzoo.corpus.inputs import find_sources
from craftzoo.corpus.loop import CorpusJob
from craftzoo.inference.segmenting import results
from craftzoo.inference.segmenting.cutter import Cutter
from craftzoo.inference.segmenting.models import Models
from craftzoo.inference.segmenting.signal_reader import SignalReader
from craftzoo.segmentation.methods import make_detector

COUNTS = (20_000, 2_000)
FRAMES, SEGMENTS = 445, 7


class _StartedError(Exception):
    pass


def seconds_to_start(folder: Path) -> float:
    """Until the first frames have been encoded."""

    def stop(phase: str, done: float, total: float) -> None:
        if done:
            raise _StartedError

    start = time.process_time()
    with suppress(_StartedError):
        craftzoo.segment(folder / "in", checkpoint=narrow(), device="cpu", progress=stop)
    return time.process_time() - start


def keep_results(folder: Path) -> float:
    """Fill `folder/out` as a run would that was killed after its last recording. Gives the gap."""
    policy, sources, out = narrow().eval(), find_sources(folder / "in"), folder / "out"
    one = craftzoo.segment(
        sources[0].location, checkpoint=policy, mean_length=FRAMES / SEGMENTS, out=out, report=False
    )
    gap, timeline = one.summary["method"]["gap"], results.load_timeline(out, sources[0].name)
    models, job = (
        Models(policy, None, None, None, "cpu", "float32", False, False, 0),
        CorpusJob(out),
    )
    with models.serving(SignalReader(make_detector("sbd", gap=gap)), out, job.group) as reader:
        cutter = Cutter(reader, sources, job, inferred=False)
    for source in sources:
        results.save(
            out, cutter.key(source), replace(one.recordings[0], file=source.name), *timeline
        )
    return float(gap)


def resume(folder: Path, gap: float) -> None:
    def refuse(phase: str, done: float, total: float) -> None:
        raise SystemExit(f"The kept results were not used ({phase}).")

    options = {"gap": gap, "out": folder / "out", "device": "cpu", "progress": refuse}
    craftzoo.segment(folder / "in", checkpoint=narrow(), **options)


def measure(args: Namespace) -> Iterator[str]:
    figures = []
    for count in COUNTS:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            make_corpus(args.recording, FRAMES, count, folder / "in")
            gap = keep_results(folder)
            start, resuming = seconds_to_start(folder), alone(resume, folder, gap)
            figures.append((start, *resuming, (folder / "out/report.html").stat().st_size / 2**20))
    yield f"{COUNTS[0]:,} recordings, against {COUNTS[1]:,}"
    names = "Starting, core-seconds", "Resuming, core-seconds", "Resuming, peak MB", "Report, MB"
    for name, many, few in zip(names, *figures, strict=True):
        yield compared(name, [many], [few])
