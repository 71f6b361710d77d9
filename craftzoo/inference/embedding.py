"""MineCLIP's embeddings of the clips in a recording, and of the captions of its events."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from craftzoo.corpus.loop import Advance, Step
from craftzoo.datamodules.embeddings import array_path, distinct_texts, open_array, write_array
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.observations import each
from craftzoo.zoo.layers.batching import FittingBatches
from craftzoo.zoo.mineclip import MineCLIP


class EmbedStep(Step[set[str]]):
    """Stores each recording's clip embeddings in `folder`. Its result is the events that it has.

    Attributes:
        weights: The model's fingerprint, which names the subfolder that holds its embeddings.
    """

    phase = "Embedding"

    def __init__(self, model: MineCLIP, weights: str, folder: Path, batch_size: int) -> None:
        if batch_size < 1:
            raise InputError(f"`batch_size` is {batch_size}. Make it 1 or more.")
        self._model, self._folder, self._batch_size = model, folder, batch_size
        self.weights = weights

    def key(self, source: Source) -> str:
        return source.stamp  # The weights are in the file's path.

    def load(self, source: Source, key: str) -> set[str] | None:
        if not (path := self._path(key)).exists():
            return None
        episode = source.open()
        is_whole = open_array(path, (len(episode), self._model.width)) is not None
        return _events(episode) if is_whole else None

    def run(self, source: Source, advance: Advance) -> set[str]:
        episode = source.open()
        rows = embed_clips(self._model, episode, self._batch_size)
        write_array(self._path(self.key(source)), rows)
        return _events(episode)

    @torch.inference_mode()
    def embed_captions(self, events: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
        """Store the embeddings of each event's captions.

        Returns:
            The captions by event, and warnings about any that could not be embedded. Those are
            not errors, because only the prior needs captions.
        """
        model, rows = self._model, dict[str, NDArray[np.float32]]()
        captions, warnings, unknown = {}, [], []
        try:
            for event in events:
                texts = model.captions(event)
                if model.tokenizer.unknown(texts):
                    unknown.append(event or "(no event)")
                elif texts:
                    rows.update(zip(texts, model.encode_text(texts).cpu().numpy(), strict=True))
                    captions[event] = texts
        except InputError as error:
            warnings.append(f"The prior cannot be trained until captions are embedded too. {error}")
        if unknown:
            warnings.append(
                "Captions with words that the model was not trained on were left out. They are "
                f"the captions of: {', '.join(unknown)}."
            )
        if texts := distinct_texts(captions):
            write_array(self._path(texts), np.stack([rows[text] for text in texts]))
        return captions, warnings

    def _path(self, content: object) -> Path:
        return array_path(self._folder, self.weights, content)


@torch.inference_mode()
def embed_clips(model: MineCLIP, episode: Episode, batch_size: int) -> NDArray[np.float32]:
    """The embedding of the clip that ends at each frame, `(T, G)`. Each frame is encoded once."""
    past, earlier, rows = model.clip_length - 1, None, []
    fitting = FittingBatches(batch_size)
    encoder = model.encoder
    for seen in encoder.observations.batches(episode, range(len(episode)), batch_size):
        seen = each(lambda part: torch.from_numpy(part).to(model.device), seen)
        features = encoder(seen) if isinstance(seen, dict) else fitting.map(encoder, seen)
        earlier = features[[0] * past] if earlier is None else earlier
        features = torch.cat([earlier, features])
        earlier = features[len(features) - past :]
        rows.append(model.pool(features.unfold(0, model.clip_length, 1).movedim(-1, 1)).cpu())
    return torch.cat(rows).float().numpy()


def _events(episode: Episode) -> set[str]:
    return {event for events in episode.events.values() for event in events}
