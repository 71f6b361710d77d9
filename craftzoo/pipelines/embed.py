"""`embed`: MineCLIP's embeddings of a corpus, computed once for the prior and for STEVE-1."""

from dataclasses import dataclass
from pathlib import Path

from craftzoo.checkpoints.loading import load
from craftzoo.checkpoints.locating import remembering
from craftzoo.checkpoints.native import ModelClass
from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import CorpusJob
from craftzoo.corpus.process_group import joined
from craftzoo.datamodules.embeddings import write_index
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.devices import find_device
from craftzoo.inference.embedding import EmbedStep
from craftzoo.progress import Progress, silent
from craftzoo.segmentation.names import given_name
from craftzoo.segmentation.table import read_table
from craftzoo.segmentation.words.captions import NO_EVENT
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
    model_class: ModelClass = None,
    table: str | Path | None = None,
    device: str | None = None,
    batch_size: int = 128,
    distributed: bool = False,
    progress: Progress = silent,
) -> Embedded:
    """Store the embedding of the clip that ends at each frame, and of each event's captions.

    Recordings that `out` already holds, for the same weights and frames, are not computed again.

    Args:
        shards: A folder of shards, or its URL.
        checkpoint: A MineCLIP, or a STEVE-1 that holds one.
        model_class: For a model of your own class, that class or its path.
        out: The folder to write to.
        table: A segment table whose names are embedded as captions too.
        device: Where the model runs. The default is a GPU if there is one.
        batch_size: The frames that are encoded at once. It is halved until they fit on a GPU.
        distributed: Whether to share the recordings among the ranks of the running process group.
            All of them must make this call, and see the same `out`.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: The shards, the checkpoint or a setting is unusable.
    """
    corpus, folder = Shards(shards), Path(out).expanduser()
    if not corpus.names:
        raise InputError(f"{corpus.root}: these shards hold no recordings. Pack some first.")
    segments = (s for found in (read_table(table) if table else {}).values() for s in found)
    given = {*filter(None, map(given_name, segments))}
    recall = remembering(checkpoint, model_class)
    model = _load(checkpoint, model_class)
    step = EmbedStep(model, recall("mineclip", model.fingerprint), folder, batch_size)
    EncoderBackend(find_device(device)).place(model)
    with (
        joined(distributed) as group,
        CorpusJob(folder, group, progress, tidy=[folder / step.weights]) as job,
    ):
        outcome = job.run(step, corpus.sources())
        job.finish(outcome, "embedded")
        names, events = list(outcome.results), {NO_EVENT}.union(given, *outcome.results.values())
        captions, warnings = group.on_first(lambda: step.embed_captions(sorted(events)))
        about = {"mineclip": step.weights, "width": model.width, "clip_length": model.clip_length}
        group.on_first(lambda: write_index(folder, corpus, names, captions, **about))
    frames = sum(corpus.entries[name].steps for name in names)
    return Embedded(len(names), len(outcome.reused), frames, captions, outcome.failures, warnings)


def _load(checkpoint: str | Path, model_class: ModelClass) -> MineCLIP:
    loaded = load(checkpoint, model_class=model_class)
    model = getattr(loaded, "mineclip", loaded)
    if not isinstance(model, MineCLIP):
        raise InputError(
            f"{checkpoint}: this {type(loaded).__name__} is no MineCLIP, and holds none. Give one, "
            "such as mineclip-attn or the last.ckpt of `craftzoo fit --config mineclip/crafter`."
        )
    return model
