"""The values in a table of actions, however its program or a spreadsheet spelt them."""

from contextlib import suppress
from functools import lru_cache
from math import isfinite
from typing import Any
from unicodedata import normalize

import numpy as np

from craftzoo.limits import MAGNITUDE

Token = str | float
FLAGS: dict[Token, bool] = {
    **dict.fromkeys((0.0, "false", "no", "off"), False),
    **dict.fromkeys((1.0, "true", "yes", "on"), True),
}
BLANKS = frozenset(("", "na", "n/a", "nan", "null", "none"))


def token(value: object) -> Token:
    """What all spellings of `value` have in common: a number, or else text in lower case."""
    return _token(str(value.item() if isinstance(value, np.generic) else value))


@lru_cache(maxsize=4096)
def _token(text: str) -> Token:
    text = fold(text)
    with suppress(ValueError):
        if isfinite(number := float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
            return number
    return text


def fold(text: str) -> str:
    """`text` without its case, the spaces around it, and Unicode's other ways to write it."""
    return normalize("NFKC", text).strip().casefold()


def is_blank(value: object) -> bool:
    return token(value) in BLANKS


def as_number(value: object) -> float:
    if not isinstance(number := token(value), float):
        raise ValueError(f"{value!r:.60} is not a number. Write one such as -1.5.")
    return number


def as_measurement(value: Any) -> float:
    """A number of a continuous action or of the state. A table may hold millions of these."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = as_number(value)
    if not abs(number) <= MAGNITUDE:
        raise ValueError(
            f"{value!r:.60} is not a finite number of at most {MAGNITUDE:.0e}. Correct it, or cut "
            "the recording short of it."
        )
    return number


def as_flag(value: object) -> bool:
    if token(value) not in FLAGS:
        raise ValueError(f"{value!r:.60} is neither 0 nor 1. Write one of them, or true or false.")
    return FLAGS[token(value)]
