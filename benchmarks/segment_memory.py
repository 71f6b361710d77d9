"""Compare the peak memory of segmenting a recording of 6,000 frames and one of 60,000.

Each runs in a process of its own, report included. The predictor is narrow, so that its weights do
not hide growth elsewhere, but its features are as long as those of OpenAI's models.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import craftzoo
from benchmarks.common import looped, machine
from craftzoo.zoo.vpt import VPT


def peak_megabytes(video: Path) -> float:
    torch.manual_seed(0)
    policy = VPT(encoder={"kind": "impala", "channels": [4, 8, 8]}, width=64, heads=4, blocks=2)
    craftzoo.segment(video, checkpoint=policy, out=video.with_suffix(""))
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak too
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a contractor recording, which is looped")
    recording = parser.parse_args().recording
    print(machine())
    peaks = []
    for frames in (6_000, 60_000):
        spawn = multiprocessing.get_context("spawn")
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as process:
            video = looped(recording, frames, Path(folder, "long.mp4"))
            peaks.append(process.submit(peak_megabytes, video).result())
        print(f"{frames:>6,} frames: {peaks[-1]:,.0f} MB", flush=True)
    print(f"Growth: {peaks[1] / peaks[0] - 1:+.1%}")


if __name__ == "__main__":
    main()
