"""Checking a model's settings, and building its components from them.

Settings are plain values, such as `{"kind": "patch", "patch": 7}`, so a checkpoint holds no code.
"""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, TypeVar

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys, suggestion

Component = TypeVar("Component")


def build_component(
    role: str,
    kinds: Mapping[str, Callable[..., Component]],
    settings: Mapping[str, Any] | None,
    *given: Any,
) -> Component:
    """Call `kinds[settings["kind"]]` with `given` and the other settings.

    The first of `kinds` is the default. `role` names the component in messages.
    """
    arguments = dict(settings or {})
    kind = arguments.pop("kind", next(iter(kinds)))
    check_keys([kind], kinds, noun=f"{role} kind")
    known = list(signature(kinds[kind]).parameters)[len(given) :]
    for name in arguments:
        if name not in known:
            raise InputError(
                f"The {kind} {role} has no setting {name!r}. {suggestion(name, known)}"
            )
    return kinds[kind](*given, **arguments)


def check_at_least(least: float, **settings: float) -> None:
    """Refuse the first of `settings` that is below `least`, or is not finite."""
    for name, value in settings.items():
        if not least <= value < float("inf"):
            raise InputError(f"`{name}` is {value}. It must be {least} or more.")
