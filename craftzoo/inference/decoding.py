"""Opening and decoding recordings in the background, while the model works."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from craftzoo.actions import ActionSpace
from craftzoo.child_processes import tie_worker
from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.process_group import share
from craftzoo.datamodules.handover import handed_over
from craftzoo.errors import InputError
from craftzoo.inference.features import FeatureFile, FeatureStore
from craftzoo.inference.segmenting.job import Job, make_job
from craftzoo.inference.segmenting.results import failure_of
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.method import Method

_BATCHES_AHEAD = 8  # for each worker


class Pixels(NamedTuple):
    """The next `(N, H, W, 3)` frames of the recording `name`, whose features go to `file`."""

    name: str
    file: FeatureFile
    frames: Tensor


@dataclass(frozen=True)
class Ready:
    """A recording whose frames have all been sent, or whose features were already kept."""

    job: Job
    file: FeatureFile


Message = Pixels | Ready | Failure


class Decoder(IterableDataset[Message]):
    """Yields each recording's `Pixels`, then one `Ready` or one `Failure`."""

    def __init__(
        self,
        sources: Sequence[Source],
        method: Method,
        action_space: ActionSpace | None,
        store: FeatureStore,
        batch: int,
    ) -> None:
        self._sources, self._method, self._action_space = sources, method, action_space
        self._store, self._batch = store, batch

    def __iter__(self) -> Generator[Message]:
        worker = get_worker_info()
        sources = share(self._sources, worker.num_workers)[worker.id] if worker else self._sources
        for source in sources:
            try:
                yield from self._recording(source)
            except Exception as error:
                yield failure_of(source, error)

    def _recording(self, source: Source) -> Iterator[Message]:
        episode = source.open()
        job = make_job(source, episode, self._method, self._action_space)
        steps = job.signals.steps
        file = self._store.file(episode.frames, steps)
        stored = episode.frames.size
        if getattr(episode.frames, "original_size", stored) != stored != self._store.size:
            warning = (
                f"{source.name}: its frames were resized when packed and again for this predictor, "
                "so its boundaries can differ from the file's. Pack with --size native to avoid it."
            )
            job = replace(job, warnings=(*job.warnings, warning))
        if not file.is_whole():
            frames = episode.frames.read(steps.tolist(), self._store.size)
            for start in range(0, len(steps), self._batch):
                count = min(self._batch, len(steps) - start)
                batch = torch.empty(count, *self._store.size, 3, dtype=torch.uint8)
                for row in batch.numpy():
                    row[...] = next(frames)
                yield Pixels(source.name, file, batch)
        yield Ready(job, file)

    def in_background(self, workers: int, pin: bool) -> Generator[Message]:
        """Decode in one thread, or in `workers` processes that each take whole recordings.

        One thread outruns a CPU's encoder and works wherever Python does. A GPU needs processes.
        """
        if workers and len(self._sources) > 1:
            for sent in DataLoader(
                self,
                batch_size=None,
                collate_fn=handed_over,
                num_workers=min(workers, len(self._sources)),
                prefetch_factor=_BATCHES_AHEAD,
                pin_memory=pin,
                in_order=False,
                worker_init_fn=tie_worker,
                generator=torch.Generator(),  # leaves the caller's random state alone
            ):
                if isinstance(sent, InputError):
                    raise sent
                yield sent
            return
        messages = iter(self)
        with ThreadPoolExecutor(1) as thread:
            ahead = [thread.submit(next, messages, None) for _ in range(_BATCHES_AHEAD)]
            while (message := ahead.pop(0).result()) is not None:
                ahead.append(thread.submit(next, messages, None))
                yield message
