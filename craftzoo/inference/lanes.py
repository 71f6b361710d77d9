"""Answering the detectors of several recordings with one pass of the transformer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from craftzoo.inference.segmenting.job import Job
from craftzoo.segmentation.detector import Detection, OnlineDetector, Query, as_detection
from craftzoo.zoo.layers.heads import head_losses
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Policy


class _Lane:
    """One recording's search. `query` is what it waits for, or None once `found` is there."""

    def __init__(self, job: Job, detector: OnlineDetector) -> None:
        self.job = job
        self.actions = {head: a[job.signals.steps] for head, a in job.signals.actions.items()}
        self._search = detector.search(job.signals)
        self._losses = np.zeros((len(self.actions), len(job.discount)), np.float32)
        self.query: Query | None = None
        self._resume(None)

    def features(self, span: slice) -> NDArray[np.float32]:
        assert self.job.file is not None
        return self.job.file.read(span.start, span.stop)

    def state(self, span: slice, columns: Sequence[str]) -> NDArray[np.float32]:
        signals = self.job.signals
        assert signals.state is not None
        return signals.state[signals.steps[span]][:, list(map(signals.state_names.index, columns))]

    def taken(self, span: slice, head: str) -> NDArray[Any]:
        return self.actions[head][span]

    def answer(self, start: int, losses: NDArray[np.float32]) -> None:
        """Take each head's `(heads, T)` losses from step `start` on."""
        span = slice(start, start + losses.shape[1])
        self._losses[:, span] = losses
        self._resume((losses.sum(axis=0) * self.job.discount[span]).tolist())

    def _resume(self, losses: list[float] | None) -> None:
        try:
            self.query = next(self._search) if losses is None else self._search.send(losses)
        except StopIteration as ended:
            means = self._losses.sum(axis=1, dtype=np.float64) / max(self._losses.shape[1], 1)
            job = replace(self.job, head_loss=dict(zip(self.actions, means.tolist(), strict=True)))
            self.query, self.found = None, (job, as_detection(ended.value, job.signals))


def search_together(
    policy: Policy, jobs: Sequence[Job], detector: OnlineDetector
) -> Iterator[tuple[Job, Detection]]:
    """Run a search for each recording, with a row of the batch each, and yield them as they end."""
    lanes = [_Lane(job, detector) for job in jobs]
    memory: Memory | None = None
    while True:
        yield from (lane.found for lane in lanes if lane.query is None)
        rows = [row for row, lane in enumerate(lanes) if lane.query]
        if not rows:
            return
        if memory is not None and len(rows) < len(lanes):
            memory = memory.select(torch.tensor(rows, device=policy.device))
        lanes = [lanes[row] for row in rows]
        memory = _advance(policy, lanes, memory)


def chunk_length(device: torch.device, rows: int) -> int:
    """Steps for each pass. More use the matrix units better, but those after a cut are wasted."""
    return max(64, 128 // rows) if device.type == "cuda" else max(16, 64 // rows)


def _advance(policy: Policy, lanes: Sequence[_Lane], memory: Memory | None) -> Memory:
    """Answer each lane's query once. Padding spoils a row's memory, but it is then due a reset."""
    queries = [lane.query for lane in lanes if lane.query]
    chunk = chunk_length(policy.device, len(lanes))
    counts = [min(chunk, query.stop - query.start) for query in queries]
    heads = list(lanes[0].actions)
    spans = [slice(q.start, q.start + count) for q, count in zip(queries, counts, strict=True)]

    def batch(read: Callable[[_Lane, slice], NDArray[Any]]) -> Tensor:
        rows = [torch.from_numpy(read(*pair)) for pair in zip(lanes, spans, strict=True)]
        return pad_sequence(rows, batch_first=True).to(policy.device)

    encoder, frames, state = policy.encoder, None, None
    if encoder.frame_encoder:
        frames = batch(_Lane.features).to(next(policy.parameters()))
    if columns := encoder.observations.columns:
        state = batch(partial(_Lane.state, columns=columns))
    first = torch.zeros(len(lanes), max(counts), dtype=torch.bool)
    first[:, 0] = torch.tensor([query.fresh for query in queries])
    prediction = policy.predict(encoder.join(frames, state), first.to(policy.device), memory)
    taken = {head: batch(partial(_Lane.taken, head=head)) for head in heads}
    by_head = head_losses(prediction.log_probs, taken)
    losses = torch.stack([by_head[head] for head in heads], dim=1).cpu().numpy()  # (B, heads, T)
    for lane, query, count, answer in zip(lanes, queries, counts, losses, strict=True):
        lane.answer(query.start, answer[:, :count])
    return prediction.memory
