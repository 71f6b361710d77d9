"""From recordings to cached frame features. Frames are decoded ahead while the encoder works."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import BinaryIO, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import Advance, failure_of
from craftzoo.corpus.process_group import share
from craftzoo.datamodules.workers import load_in_workers
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.devices import count_workers, weights_key
from craftzoo.inference.encoding import CPU_PIXELS
from craftzoo.inference.features import FeatureFile, FeatureStore
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode, Source
from craftzoo.zoo.layers.encoder import FrameEncoder

J = TypeVar("J")

Plan = Callable[[Source, Episode], tuple[J, NDArray[np.int64]]]
"""Gives what the caller needs from an opened recording, and the steps whose frames to encode.

It may run in a worker process, so both it and its result must be picklable.
"""

_BATCHES_AHEAD = 8  # for each worker


class Pixels(NamedTuple):
    """The next `(N, H, W, 3)` frames of the recording `name`, whose features go to `file`."""

    name: str
    file: FeatureFile
    frames: Tensor


@dataclass(frozen=True)
class Ready(Generic[J]):
    """A recording whose features are in `file`, if it has frames. `job` came from the `Plan`."""

    name: str
    job: J
    file: FeatureFile | None
    warnings: tuple[str, ...] = ()


class FeatureExtractor:
    """Runs a frame encoder over recordings, and caches each one's features in a file.

    Args:
        encoder: It is copied, so the caller's own is left as it was.
        backend: Where and how it runs.
        cache: The folder for the features. Other encoders and runs may share it.
        workers: Processes that decode. By default, none on a CPU and the spare cores on a GPU.
        settings: Any JSON value that changes the features but does not show in the weights.
        cpu_pixels: About how many pixels a batch has on a CPU.
        weights: The encoder's `weights_key`, if it is known.

    Attributes:
        weights: A digest of the encoder's weights.
        key: Changes with anything that changes the features.
    """

    def __init__(
        self,
        encoder: FrameEncoder,
        backend: EncoderBackend,
        cache: Path,
        workers: int | None = None,
        settings: object = None,
        cpu_pixels: int = CPU_PIXELS,
        weights: str | None = None,
    ) -> None:
        self.weights = weights or weights_key(encoder)
        self.key = digest(self.weights, backend.key, settings)
        self._store = FeatureStore(cache, self.key, encoder.size, encoder.shape)
        self._encoder = backend.batch_encoder(encoder, cpu_pixels)
        self._workers, self._on_gpu = count_workers(workers, backend.device), backend.on_gpu

    def encode(
        self, sources: Sequence[Source], plan: Plan[J], advance: Advance
    ) -> Generator[Ready[J] | Failure]:
        """Yield each recording, in any order, once its features are cached or it has failed."""
        decoder = Decoder(sources, plan, self._store, self._encoder.batch, self._on_gpu)
        messages = decoder.in_background(self._workers, pin=self._on_gpu)
        with closing(messages):
            yield from self._write(messages, advance)

    def _write(
        self, messages: Iterable[Pixels | Ready[J] | Failure], advance: Advance
    ) -> Iterator[Ready[J] | Failure]:
        open_files: dict[str, tuple[ExitStack, BinaryIO]] = {}
        running: list[tuple[BinaryIO, Callable[[], Tensor]]] = []

        def write_all_but(count: int) -> None:
            while len(running) > count:
                file, wait = running.pop(0)
                file.write(wait().numpy().tobytes())

        def abandon(name: str) -> None:
            with suppress(_AbandonedError, OSError), open_files.pop(name)[0]:
                raise _AbandonedError

        try:
            for message in messages:
                if isinstance(message, Pixels):
                    name, file, frames = message
                    if name not in open_files:
                        stack = ExitStack()
                        open_files[name] = stack, stack.enter_context(file.writing())
                    running.append((open_files[name][1], self._encoder.start(frames)))
                    write_all_but(self._encoder.ahead)
                    advance(name, len(frames) / file.shape[0])
                    continue
                write_all_but(0)
                if isinstance(message, Ready) and message.name in open_files:
                    open_files.pop(message.name)[0].close()
                elif isinstance(message, Failure) and message.file in open_files:
                    abandon(message.file)
                yield message
        finally:
            for name in list(open_files):
                abandon(name)


class _AbandonedError(Exception):
    """Raised inside the writing of a failed recording's features, to discard the partial file."""


class Decoder(IterableDataset[Pixels | Ready[J] | Failure]):
    """Yields each recording's `Pixels` if they are not cached, then a `Ready` or a `Failure`.

    For a GPU, frames that are smaller than the encoder's stay small, and the GPU enlarges them.
    Larger ones shrink here, which takes less time than sending them whole.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        plan: Plan[J],
        store: FeatureStore,
        batch: int,
        for_gpu: bool = False,
    ) -> None:
        self._sources, self._plan, self._store, self._batch = sources, plan, store, batch
        self._for_gpu = for_gpu

    def __iter__(self) -> Generator[Pixels | Ready[J] | Failure]:
        worker = get_worker_info()
        sources = share(self._sources, worker.num_workers)[worker.id] if worker else self._sources
        for source in sources:
            try:
                yield from self._recording(source)
            except Exception as error:
                yield failure_of(source, error)

    def _recording(self, source: Source) -> Iterator[Pixels | Ready[J]]:
        episode = source.open()
        job, steps = self._plan(source, episode)
        if not episode.has_frames:
            yield Ready(source.name, job, None)
            return
        file, size = self._store.file(episode.frames, steps), self._store.size
        if not file.is_whole():
            sent = min(size, episode.frames.size, key=prod) if self._for_gpu else size
            frames = episode.frames.read(steps.tolist(), sent)
            for start in range(0, len(steps), self._batch):
                count = min(self._batch, len(steps) - start)
                batch = torch.empty(count, *sent, 3, dtype=torch.uint8)
                for row in batch.numpy():
                    row[...] = next(frames)
                yield Pixels(source.name, file, batch)
        stored, warnings = episode.frames.size, []
        if getattr(episode.frames, "original_size", stored) != stored != size:
            warnings.append(
                f"{source.name}: its frames were resized when packed and again for this model, so "
                'results can differ from the original file\'s. Pack with `size="native"` to avoid '
                "this."
            )
        yield Ready(source.name, job, file, tuple(warnings))

    def in_background(self, workers: int, pin: bool) -> Generator[Pixels | Ready[J] | Failure]:
        """Decode in one thread, or in `workers` processes that each take whole recordings.

        One thread is faster than an encoder on a CPU. Keeping a GPU busy takes processes.
        """
        if workers and len(self._sources) > 1:
            workers = min(workers, len(self._sources))
            yield from load_in_workers(
                self, workers, prefetch_factor=_BATCHES_AHEAD, pin_memory=pin, in_order=False
            )
            return
        messages = iter(self)
        with ThreadPoolExecutor(1) as thread:
            ahead = [thread.submit(next, messages, None) for _ in range(_BATCHES_AHEAD)]
            while (message := ahead.pop(0).result()) is not None:
                ahead.append(thread.submit(next, messages, None))
                yield message
