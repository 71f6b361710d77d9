"""The models and corpora that the parts share, and the form of their lines."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from benchmarks.common import looped, spread
from craftzoo.zoo.vpt import VPT


def compared(name: str, ours: list[float], baseline: list[float], digits: int = 1) -> str:
    """A line of the table. Each ratio is between two values of one round."""
    ratios = [value / base for value, base in zip(ours, baseline, strict=True)]
    return (
        f"  {name:<48}{spread(ours, digits):<26}{spread(baseline, digits):<26}{spread(ratios, 2)}"
    )


def build(size: int, device: str = "cpu") -> VPT:
    """OpenAI's architecture. Its weights are random, as they do not change the arithmetic."""
    torch.manual_seed(0)
    encoder = {"kind": "impala", "channels": [64 * size, 128 * size, 128 * size]}
    with torch.device(device):
        return VPT(encoder=encoder, width=1024 * size, heads=8 * size).eval()


def make_corpus(recording: Path, frames: int, copies: int, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    first = looped(recording, frames, folder / "0.mp4")
    for number in range(1, copies):
        for suffix in (".mp4", ".jsonl"):
            os.link(first.with_suffix(suffix), folder / f"{number}{suffix}")
    return [folder / f"{number}.mp4" for number in range(copies)]


def narrow() -> VPT:
    """So small that it hides no growth elsewhere, with features as long as OpenAI's."""
    torch.manual_seed(0)
    return VPT(encoder={"kind": "impala", "channels": [4, 8, 8]}, width=64, heads=4, blocks=2)


def alone(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """The processor seconds of `work` on one thread in a new process, and that one's peak MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measured, work, *arguments).result()


def _measured(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    torch.set_num_threads(1)
    start = time.process_time()
    work(*arguments)
    seconds = time.process_time() - start
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak too
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024
