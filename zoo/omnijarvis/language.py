"""`transformers` models and tokenizers, to and from the plain values that a checkpoint may hold.

A `transformers` config can name code to fetch and run, such as an attention kernel on the Hub. So
only known types are built, and only from the settings that their own class declares.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from inspect import get_annotations
from typing import Any

import torch
from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.io.downloads.connection import is_offline
from craftzoo.suggestions import suggestion
from craftzoo.zoo.mineclip.tokenizers import Tokenizer, WordTokenizer

MODEL_TYPES = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")
_OPTIONS: dict[str, Any] = {
    "trust_remote_code": False,
    "attn_implementation": "sdpa",
    "dtype": torch.float32,
}


class StoredTokenizer(Tokenizer):
    """A pretrained model's tokenizer, whose JSON of `size` bytes is kept with the weights."""

    source: Tensor

    def __init__(self, *, tokens: int, size: int) -> None:
        super().__init__()
        self.tokens = tokens
        self.register_buffer("source", torch.zeros(size, dtype=torch.uint8))

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._backend.encode(text, add_special_tokens=False).ids for text in texts]

    def join(self, ids: Sequence[int]) -> str:
        return str(self._backend.decode(list(ids))).strip()

    @cached_property
    def _backend(self) -> Any:
        import tokenizers

        try:
            backend = tokenizers.Tokenizer.from_buffer(self.source.cpu().numpy().tobytes())
        except ValueError as error:
            raise InputError(
                f"The model's tokenizer is damaged ({error}). Use another checkpoint."
            ) from error
        backend.no_padding()
        backend.no_truncation()
        return backend


TOKENIZERS: dict[str, Callable[..., Tokenizer]] = {
    "words": WordTokenizer,
    "stored": StoredTokenizer,
}


def new_model(settings: Mapping[str, Any]) -> Any:
    """A causal language model with random weights, from its `model_type` and its settings."""
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_config(_config(settings), **_OPTIONS)  # type: ignore[no-untyped-call]


def pretrained_model(name: str) -> tuple[Any, StoredTokenizer]:
    """The model and tokenizer of a Hub id or a folder."""
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    where: dict[str, Any] = {"trust_remote_code": False, "local_files_only": is_offline()}
    try:
        config = _config(settings_of(AutoConfig.from_pretrained(name, **where)))
        original: Any = AutoTokenizer.from_pretrained(name, **where)
        source = bytearray(original.backend_tokenizer.to_str().encode())
        model = AutoModelForCausalLM.from_pretrained(
            name, config=config, use_safetensors=True, **where | _OPTIONS
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Exception as error:  # The Hub client raises its HTTP library's errors too.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise InputError(
            f"{name}: cannot be loaded as a language model ({cause}). Give the Hub id or the "
            "folder of one that has safetensors weights, and check the connection."
        ) from error
    if len(original) <= len(original.all_special_ids):  # Without its files, it is built empty.
        raise InputError(f"{name}: its tokenizer's files are missing. Save them beside the model.")
    tokenizer = StoredTokenizer(tokens=len(original), size=len(source))
    tokenizer.source.copy_(torch.frombuffer(source, dtype=torch.uint8))
    return model, tokenizer


def settings_of(config: Any) -> dict[str, Any]:
    """What `new_model` needs to build the model of a `transformers` config again."""
    kept = {"model_type", *_declared(config.model_type)}
    return {name: value for name, value in config.to_dict().items() if name in kept}


def _declared(model_type: object) -> list[str]:
    from transformers import CONFIG_MAPPING

    if not isinstance(model_type, str) or model_type not in MODEL_TYPES:
        raise InputError(
            f"The language model's model_type is {model_type!r}. Choose one of: "
            f"{', '.join(MODEL_TYPES)}."
        )
    return [name for name in get_annotations(CONFIG_MAPPING[model_type]) if name[0] != "_"]


def _config(settings: Mapping[str, Any]) -> Any:
    from transformers import CONFIG_MAPPING

    arguments = dict(settings)
    model_type = arguments.pop("model_type", None)
    known = _declared(model_type)
    if unknown := sorted(arguments.keys() - set(known)):
        raise InputError(
            f"A {model_type} language model has no setting {unknown[0]!r}. "
            f"{suggestion(unknown[0], known)}"
        )
    # We use no such tokens, and the defaults may lie outside a small vocabulary.
    arguments |= dict.fromkeys({"bos_token_id", "eos_token_id", "pad_token_id"} & set(known))
    try:
        return CONFIG_MAPPING[model_type](**arguments)
    except Exception as error:  # Its checks raise the Hub client's own errors.
        cause = " ".join(str(error).split())
        raise InputError(f"The language model's settings cannot be used: {cause}") from error
