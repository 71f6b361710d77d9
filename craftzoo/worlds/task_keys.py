"""Checking the keys of a task, or of its `start`, and the kinds of their values."""

from collections.abc import Mapping
from typing import Any

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys

Kinds = Mapping[str, tuple[type, str]]
"""The type of each key's value, and what a message calls that."""

TEXT, WHOLE_NUMBER = (str, "text"), (int, "a whole number")
LIST, SWITCH = (list, "a list"), (bool, "true or false")


def check_kinds(given: Mapping[Any, Any], kinds: Kinds) -> None:
    check_keys(given, kinds)
    for key, value in given.items():
        kind, words = kinds[key]
        if type(value) is not kind:
            raise InputError(f"`{key}` must be {words}, not {value!r:.60}.")
