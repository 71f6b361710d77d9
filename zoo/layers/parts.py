"""Building a part of a model from plain values, which is all that a checkpoint may hold."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, TypeVar

from craftzoo.errors import InputError

Part = TypeVar("Part")


def build_part(
    role: str, kinds: Mapping[str, Callable[..., Part]], settings: Mapping[str, Any], *given: Any
) -> Part:
    """Call the one of `kinds` that `settings["kind"]` names with `given` and the other settings."""
    arguments = dict(settings)
    kind = arguments.pop("kind", None)
    if kind not in kinds:
        raise InputError(f"Unknown {role} kind {kind!r}. Choose one of: {', '.join(kinds)}.")
    known = list(signature(kinds[kind]).parameters)[len(given) :]
    if unknown := sorted(arguments.keys() - set(known)):
        raise InputError(
            f"The {kind} {role} has no setting {unknown[0]!r}. It has: {', '.join(known)}."
        )
    return kinds[kind](*given, **arguments)
