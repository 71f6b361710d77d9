"""Sharing a job's recordings among the processes that Lightning or torchrun started."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Source

T = TypeVar("T")

# A rank that is done waits for the slowest, which can take far more than the default 30 minutes.
_TIMEOUT = timedelta(days=14)


def share(sources: Sequence[Source], parts: int) -> list[list[Source]]:
    """Split `sources` into `parts` of about equal weight, each in the order given."""
    loads = [(0, part) for part in range(parts)]
    owner = {}
    for source in sorted(sources, key=lambda source: -source.weight):
        load, owner[source.name] = loads[0]
        heapq.heapreplace(loads, (load + max(source.weight, 1), owner[source.name]))
    shares: list[list[Source]] = [[] for _ in range(parts)]
    for source in sources:
        shares[owner[source.name]].append(source)
    return shares


class ProcessGroup:
    """The processes of one job, all of which make the same calls. By default there is one."""

    def __init__(self, group: Any = None) -> None:
        self._group = group
        self.rank: int = 0 if group is None else group.rank()
        self.size: int = 1 if group is None else group.size()

    def mine(self, sources: Sequence[Source]) -> list[Source]:
        """This rank's share of `sources`."""
        return share(sources, self.size)[self.rank]

    def gather(self, value: T) -> list[T]:
        """Every rank's `value`, in rank order."""
        values = [value] * self.size
        if self.size > 1:
            from torch import distributed

            distributed.all_gather_object(values, value, group=self._group)
        return values

    def on_first(self, work: Callable[[], T]) -> T:
        """Do `work` on rank 0. Every rank gets its result, or raises its input or file error."""
        result: Any = None
        if self.rank == 0:
            try:
                result = work()
            except (InputError, OSError) as error:
                result = error
        first: T | InputError | OSError = self.gather(result)[0]
        if isinstance(first, InputError | OSError):
            raise first
        return first


@contextmanager
def joined(distributed: bool) -> Iterator[ProcessGroup]:
    """All ranks of the default process group if `distributed` and there is one, else this alone."""
    if distributed:
        import torch.distributed as dist

        if dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1:
            group = dist.new_group(backend="gloo", timeout=_TIMEOUT)
            try:
                yield ProcessGroup(group)
            finally:
                dist.destroy_process_group(group)
            return
    yield ProcessGroup()
