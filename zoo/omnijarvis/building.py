"""Building OmniJARVIS's network, for a new fit or from a checkpoint's settings."""

from collections.abc import Mapping
from typing import Any

from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.settings import build_component
from craftzoo.zoo.mineclip.tokenizers import Tokenizer
from craftzoo.zoo.omnijarvis.language import TOKENIZERS, new_model, pretrained_model, settings_of
from craftzoo.zoo.omnijarvis.layout import Layout
from craftzoo.zoo.omnijarvis.projectors import OBSERVERS
from craftzoo.zoo.omnijarvis.writer import Writer

_SMALL = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def new_writer(settings: Mapping[str, Any], policy: GROOT) -> tuple[Writer, dict[str, Any]]:
    """The network for `OmniJARVIS`'s arguments, and the settings that can rebuild it."""
    tokenizer: Tokenizer
    kind: dict[str, Any]
    if name := settings["pretrained"]:
        language, tokenizer = pretrained_model(name)
        kind = {"kind": "stored", "size": len(tokenizer.source)}
    else:
        kind = (settings["tokenizer"] or {}) | {"kind": "words"}
        tokenizer = build_component("tokenizer", TOKENIZERS, kind)
        language = new_model((settings["language"] or _SMALL) | {"vocab_size": 1})
    size = Layout(tokenizer.tokens, policy.levels, 0).size
    language.resize_token_embeddings(size, mean_resizing=bool(name))
    parts = {
        "language": settings_of(language.config),
        "tokenizer": kind | {"tokens": tokenizer.tokens},
        "observer": settings["observer"] or {"kind": "cells"},
    }
    return _joined(language, tokenizer, parts, policy), parts


def rebuilt_writer(parts: Mapping[str, Any], policy: GROOT) -> Writer:
    """The network that `parts` describes, with random weights. Nothing is downloaded."""
    tokenizer = build_component("tokenizer", TOKENIZERS, parts["tokenizer"])
    return _joined(new_model(parts["language"]), tokenizer, parts, policy)


def _joined(language: Any, tokenizer: Tokenizer, parts: Mapping[str, Any], policy: GROOT) -> Writer:
    grid, width = (*policy.encoder.shape, 1, 1)[:3], language.config.hidden_size
    observer = build_component("observer", OBSERVERS, parts["observer"], grid, width)
    layout = Layout(tokenizer.tokens, policy.levels, observer.tokens)
    return Writer(language, tokenizer, observer, layout)
