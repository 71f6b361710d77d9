"""Building a part of a model from plain values, which is all that a checkpoint may hold."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, TypeVar

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys, suggestion

Part = TypeVar("Part")


def build_part(
    role: str, kinds: Mapping[str, Callable[..., Part]], settings: Mapping[str, Any], *given: Any
) -> Part:
    """Call the one of `kinds` that `settings["kind"]` names with `given` and the other settings."""
    arguments = dict(settings)
    kind = arguments.pop("kind", None)
    check_keys([kind], kinds, noun=f"{role} kind")
    known = list(signature(kinds[kind]).parameters)[len(given) :]
    if unknown := sorted(arguments.keys() - set(known), key=str):
        raise InputError(
            f"The {kind} {role} has no setting {unknown[0]!r}. {suggestion(unknown[0], known)}"
        )
    return kinds[kind](*given, **arguments)
