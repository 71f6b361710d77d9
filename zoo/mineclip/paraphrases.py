"""From a user's own words to the training caption that means the same.

A small MineCLIP knows only the words of its captions. A pretrained sentence encoder bridges the
gap. It is downloaded when a text first needs it, and never for a caption.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.io.downloads.connection import is_offline

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_LEAST_SIMILARITY = 0.25
_NEAREST = 2  # captions of an event, whose similarities are averaged


class NoSentenceEncoder(InputError):
    """The sentence encoder is not cached, and cannot be downloaded."""


def nearest_captions(texts: Sequence[str], captions: Mapping[str, Sequence[str]]) -> list[str]:
    """For each text, the first caption of the event whose captions are most like it.

    Raises:
        InputError: A text is like no caption.
    """
    asked, groups = _embed(tuple(texts)), list(captions.values())
    similar = [asked @ _embed(tuple(group)).T for group in groups]  # each (texts, captions)
    scores = [one.topk(min(_NEAREST, one.shape[1])).values.mean(dim=1) for one in similar]
    best = torch.stack(scores, dim=1).max(dim=1)
    for text, score in zip(texts, best.values.tolist(), strict=True):
        if score < _LEAST_SIMILARITY:
            known = ", ".join(group[0] for group in groups)
            raise InputError(f"{text!r} is like nothing that the model has learnt: {known}.")
    return [groups[place][0] for place in best.indices.tolist()]


@torch.no_grad()
def _embed(texts: tuple[str, ...]) -> Tensor:
    """The mean of each text's token embeddings, scaled to length 1, as its model card says."""
    tokenizer, network = _sentence_encoder()
    tokens = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
    summed = (network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1)
    return functional.normalize(summed.float(), dim=1)


@cache
def _sentence_encoder() -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": is_offline()}
    try:
        network = AutoModel.from_pretrained(SENTENCE_ENCODER, use_safetensors=True, **options)
        return AutoTokenizer.from_pretrained(SENTENCE_ENCODER, **options), network.eval()
    except Exception as error:  # The Hub client raises its HTTP library's errors too.
        raise NoSentenceEncoder(
            f"New wordings need {SENTENCE_ENCODER}, which is not cached and could not be "
            f"downloaded ({type(error).__name__}). Connect once to fetch it."
        ) from error
