"""Computing MineCLIP's embeddings of a corpus once, for the prior and for STEVE-1."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from craftzoo.checkpoints.loading import load
from craftzoo.corpus.inputs import Failure, write_failures
from craftzoo.corpus.process_group import joined
from craftzoo.datamodules import embeddings
from craftzoo.datamodules.embeddings import array_path, open_array, write_array
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.inference.devices import find_device
from craftzoo.io.files import owning, remove_partial_files
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Source
from craftzoo.recordings.frames import Frames
from craftzoo.segmentation.words.captions import NO_EVENT
from craftzoo.zoo.layers.batching import FittingBatches
from craftzoo.zoo.mineclip import MineCLIP

__all__ = ["Embedded", "embed"]


@dataclass(frozen=True)
class Embedded:
    """What `embed` did.

    Attributes:
        recordings: How many have embeddings now.
        reused: How many of those had them already.
        frames: Their frames.
        captions: The texts that were embedded, for each event.
        failures: The recordings that could not be read.
        warnings: Why some captions were left out.
    """

    recordings: int
    reused: int
    frames: int
    captions: dict[str, list[str]]
    failures: list[Failure]
    warnings: list[str]


def embed(
    shards: str | Path,
    out: str | Path,
    *,
    checkpoint: str | Path,
    device: str | None = None,
    batch_size: int = 128,
    distributed: bool = False,
    progress: Progress = silent,
) -> Embedded:
    """Keep the embedding of the clip that ends at each frame, and of each event's captions.

    Recordings that `out` already holds, for the same weights and frames, are not computed again.

    Args:
        shards: A folder of shards, or its URL.
        checkpoint: A MineCLIP, or a STEVE-1 that holds one.
        out: The folder to write to.
        device: Where the model runs. The default is a GPU if there is one.
        batch_size: The frames that are encoded at once. It is halved until they fit on a GPU.
        distributed: Whether to share the recordings among the ranks of the running process group.
            All of them must make this call, and see the same `out`.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: The shards, the checkpoint or a setting is unusable.
    """
    if batch_size < 1:
        raise InputError(f"batch_size is {batch_size}. Make it 1 or more.")
    corpus, folder, model = Shards(shards), Path(out).expanduser(), _load(checkpoint)
    key = model.fingerprint()
    model.to(find_device(device))
    with ExitStack() as stack, torch.inference_mode():
        team = stack.enter_context(joined(distributed))

        def is_kept(source: Source) -> bool:
            shape = corpus.entries[source.name].steps, model.width
            return open_array(array_path(folder, key, source.stamp), shape) is not None

        def claim() -> set[str]:
            stack.enter_context(owning(folder))
            remove_partial_files(folder / key)
            return {source.name for source in sources if is_kept(source)}

        sources = corpus.sources()
        kept = team.on_first(claim)
        # What is left is shared out on its own. The others are only opened, for their events.
        mine = team.mine([source for source in sources if source.name in kept])
        mine += team.mine([source for source in sources if source.name not in kept])
        done, total = 0, sum(source.weight for source in mine)
        events, failures, reused = {NO_EVENT}, [], 0
        for source in mine:
            path = array_path(folder, key, source.stamp)
            try:
                episode = source.open()
                if source.name not in kept:
                    write_array(path, embed_frames(model, episode.frames, batch_size))
                else:
                    reused += 1
                events.update(*episode.events.values())
            except InputError as error:
                failures.append(Failure(source.name, str(error)))
            done += source.weight
            progress("Embedding", done, total)
        events = events.union(*team.gather(events))
        failures = sorted((f for part in team.gather(failures) for f in part), key=lambda f: f.file)
        reused = sum(team.gather(reused))

        def finish() -> Embedded:
            write_failures(folder, failures)
            names = sorted(set(corpus.names) - {failure.file for failure in failures})
            if not names:
                cause = failures[0].error if failures else "There are none."
                raise InputError(f"{corpus.root}: no recording could be embedded. {cause}")
            captions, notes = _embed_captions(model, sorted(events), folder, key)
            sizes = {"width": model.width, "clip_length": model.clip_length}
            embeddings.write_index(folder, corpus, names, captions, mineclip=key, **sizes)
            frames = sum(corpus.entries[name].steps for name in names)
            return Embedded(len(names), reused, frames, captions, failures, notes)

        return team.on_first(finish)


def embed_frames(model: MineCLIP, frames: Frames, batch_size: int) -> NDArray[np.float32]:
    """The embedding of the clip that ends at each frame, `(T, G)`. Each frame is encoded once."""
    past, earlier, rows = model.clip_length - 1, None, []
    fitting = FittingBatches(batch_size)
    for batch in _batches(frames.read(size=model.encoder.size), batch_size):
        features = fitting.map(model.encoder, torch.from_numpy(batch).to(model.device))
        earlier = features[[0] * past] if earlier is None else earlier
        features = torch.cat([earlier, features])
        earlier = features[len(features) - past :]
        rows.append(model.pool(features.unfold(0, model.clip_length, 1).movedim(-1, 1)).cpu())
    return torch.cat(rows).float().numpy()


def _batches(frames: Iterator[NDArray[np.uint8]], size: int) -> Iterator[NDArray[np.uint8]]:
    while batch := list(islice(frames, size)):
        yield np.stack(batch)


def _embed_captions(
    model: MineCLIP, events: Iterable[str], folder: Path, key: str
) -> tuple[dict[str, list[str]], list[str]]:
    """Captions that cannot be had are left out with a note, since the policy needs none."""
    rows: dict[str, NDArray[np.float32]] = {}
    captions, notes, unknown = {}, [], []
    try:
        for event in events:
            texts = model.captions(event)
            if model.tokenizer.unknown(texts):
                unknown.append(event or "(no event)")
            elif texts:
                rows.update(zip(texts, model.encode_text(texts).cpu().numpy(), strict=True))
                captions[event] = texts
    except InputError as error:
        notes.append(f"The prior cannot be trained until captions are embedded too. {error}")
    if unknown:
        listed = ", ".join(unknown)
        notes.append(f"Left out, for words that the model never met, the captions of: {listed}.")
    texts = embeddings.distinct_texts(captions)
    if texts:
        write_array(array_path(folder, key, texts), np.stack([rows[text] for text in texts]))
    return captions, notes


def _load(checkpoint: str | Path) -> MineCLIP:
    loaded = load(checkpoint)
    model = getattr(loaded, "mineclip", loaded)
    if not isinstance(model, MineCLIP):
        raise InputError(
            f"{checkpoint}: this {type(loaded).__name__} is no MineCLIP, and holds none. Give one, "
            "such as mineclip-attn or the last.ckpt of `craftzoo fit --config mineclip/crafter`."
        )
    return model
