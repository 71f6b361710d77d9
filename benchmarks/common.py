"""What the benchmarks share: long recordings made from a short real one, and the machine's name."""

import platform
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import TypeVar

import av
import torch

import craftzoo
from craftzoo.recordings.contractor.recording import find_log
from craftzoo.recordings.video import VideoFrames
from craftzoo.recordings.video.writing import write_video

T = TypeVar("T")


def looped(recording: Path, frames: int, video: Path) -> Path:
    """Write `recording` over and over for `frames` frames, in H.264 like the contractors' files."""
    length = len(craftzoo.read(recording))
    log = find_log(recording)
    if log is None:
        raise SystemExit(f"{recording} has no log. Give a contractor recording.")
    pieces = {count: video.with_name(f".{count}.mp4") for count in {length, frames % length} - {0}}
    for count, piece in pieces.items():
        write_video(piece, VideoFrames(recording).read(range(count)), 20)
    with av.open(str(video), "w") as output:
        for start in range(0, frames, length):
            with av.open(str(pieces[min(length, frames - start)])) as source:
                template = source.streams.video[0]
                if start == 0:
                    stream = output.add_stream_from_template(template)
                shift = round(start / 20 / float(template.time_base or 1))
                for packet in source.demux(template):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        output.mux(packet)
    lines = log.read_bytes().splitlines()[:length]
    with video.with_suffix(".jsonl").open("wb") as file:
        file.writelines(line + b"\n" for line in islice(cycle(lines), frames))
    return video


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def spread(values: list[float], digits: int = 1) -> str:
    """The median, with the range if there is more than one value."""
    middle, low, high = (f"{pick(values):,.{digits}f}" for pick in (median, min, max))
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"


def machine(device: str = "cpu") -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    gpu = f"{torch.cuda.get_device_name()}, " if device == "cuda" else ""
    threads = f"{torch.get_num_threads()} threads"
    return f"{gpu}{next(names, platform.processor())}, {threads}, torch {torch.__version__}"
