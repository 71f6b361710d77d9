"""From texts to token ids. `transformers` takes seconds to import, so it is imported late."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.zoo.layers.settings import check_at_least

CLIP_TOKENIZER = "openai/clip-vit-base-patch16"
_ENDINGS = ("##s", "##es", "##ed", "##ing")
_BYTES_A_WORD = 16  # on average


class Tokenizer(nn.Module):
    """Maps a text to at most `length` ids below `tokens`. The last two mark its start and end."""

    tokens: int
    length: int

    def forward(self, texts: Sequence[str]) -> Tensor:
        """`(B, length)` on the CPU, padded with zeros. Longer texts are cut short."""
        ids = torch.zeros(len(texts), self.length, dtype=torch.int64)
        for row, body in zip(ids, self.split(texts), strict=True):
            framed = [self.tokens - 2, *body[: self.length - 2], self.tokens - 1]
            row[: len(framed)] = torch.tensor(framed)
        return ids

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, without its start and end."""
        raise NotImplementedError

    def join(self, ids: Sequence[int]) -> str:
        """The text that `ids` spell."""
        raise NotImplementedError

    def learn(self, texts: Iterable[str]) -> None:
        """Add the words of `texts` to the vocabulary, if this tokenizer learns one."""

    def unknown(self, texts: Iterable[str]) -> list[str]:
        """The words of `texts` that have no id."""
        return []


class ClipTokenizer(Tokenizer):
    """CLIP's byte-pair encoding, which is downloaded on first use and then cached."""

    tokens, length = 49408, 77

    def __init__(self) -> None:
        super().__init__()

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = _clip()(list(texts), add_special_tokens=False, split_special_tokens=True)
        return list(encoded["input_ids"])


class WordTokenizer(Tokenizer):
    """An id for each word that the model was trained on. The words are kept with its weights.

    Case, accents, punctuation, underscores and plain endings ("cows", "collecting") are ignored.
    An unknown word would have an untrained embedding, so it is left out, with a warning.

    Args:
        tokens: Room for this many ids, two of which are not words.
        length: The most ids in a text.
    """

    spelling: Tensor

    def __init__(self, *, tokens: int = 256, length: int = 16) -> None:
        super().__init__()
        check_at_least(3, tokens=tokens, length=length)
        self.tokens, self.length = tokens, length
        self.register_buffer("spelling", torch.zeros(_BYTES_A_WORD * tokens, dtype=torch.uint8))

    @property
    def words(self) -> tuple[str, ...]:
        """In the order of their ids."""
        spelt = self.spelling.cpu().numpy().tobytes().rstrip(b"\0").decode(errors="replace")
        return tuple(spelt.split()[: self.tokens - 2])

    def learn(self, texts: Iterable[str]) -> None:
        known = self.words
        words = [*known, *sorted({word for text in texts for word in _words(text)} - set(known))]
        spelt = " ".join(words).encode()
        if (needed := max(len(words) + 2, -(-len(spelt) // _BYTES_A_WORD))) > self.tokens:
            raise InputError(
                f"The captions have {len(words)} words, and the tokenizer has room for "
                f"{self.tokens - 2}. Set `model.tokenizer.tokens` to {needed} or more."
            )
        self.spelling[: len(spelt)] = torch.tensor(list(spelt), dtype=torch.uint8)

    def join(self, ids: Sequence[int]) -> str:
        known = self.words
        return " ".join(known[place] for place in ids if place < len(known))

    def unknown(self, texts: Iterable[str]) -> list[str]:
        known = self.words
        return [word for text in texts for word in _words(text) if _word_id(known, word) is None]

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        known, rows = self.words, []
        for text in texts:
            ids = [_word_id(known, word) for word in _words(text)]
            rows.append([found for found in ids if found is not None])
            if not rows[-1]:
                raise InputError(
                    f"The model knows no word of {text!r}. It was trained on: "
                    f"{', '.join(sorted(known)) or 'nothing yet'}."
                )
            if None in ids:
                ignored = ", ".join(self.unknown([text]))
                warnings.warn(
                    f"In {text!r}, the model ignores unknown words: {ignored}.", stacklevel=1
                )
        return rows


TOKENIZERS: dict[str, Callable[..., Tokenizer]] = {"clip": ClipTokenizer, "words": WordTokenizer}


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text).casefold()
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


@lru_cache(maxsize=4096)
def _word_id(known: tuple[str, ...], word: str) -> int | None:
    stem: int = _word_pieces(known)(word, add_special_tokens=False)["input_ids"][0]
    return stem if stem < len(known) else None


@lru_cache(maxsize=4)
def _word_pieces(known: tuple[str, ...]) -> Any:
    from transformers import BertTokenizer

    vocabulary = {piece: place for place, piece in enumerate([*known, *_ENDINGS, "[UNK]"])}
    return BertTokenizer(vocabulary, do_lower_case=False, tokenize_chinese_chars=False)


@cache
def _clip() -> Any:
    from transformers import CLIPTokenizer

    cause = "its files are missing"
    try:
        tokenizer = CLIPTokenizer.from_pretrained(CLIP_TOKENIZER)
        if len(tokenizer) == ClipTokenizer.tokens:  # Without its files, it is built empty.
            return tokenizer
    except Exception as error:  # The Hub client raises its HTTP library's errors too.
        cause = type(error).__name__
    raise InputError(
        f"CLIP's tokenizer, {CLIP_TOKENIZER}, is not cached and the Hugging Face Hub did not serve "
        f"it ({cause}). Connect once to fetch it, or give token ids in place of text."
    )
