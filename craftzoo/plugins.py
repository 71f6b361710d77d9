"""Finding a model, detector, reader or world by a short name, an entry point or a class path."""

import os
import sys
from collections.abc import Mapping
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys


def registered(kind: str, built_in: Mapping[str, str]) -> dict[str, str]:
    """The class path for each short name: ours, and those of the entry points `craftzoo.KINDs`.

    Nothing is imported. An installed package cannot replace a built-in name.
    """
    installed = {point.name: point.value for point in entry_points(group=f"craftzoo.{kind}s")}
    return {**built_in, **{name: path for name, path in installed.items() if name not in built_in}}


def find_class(name: str, kind: str, built_in: Mapping[str, str], base: type[Any]) -> type[Any]:
    """The subclass of `base` that the user named, such as `crafter` or `mine.Corridor`.

    A class path imports code. So `name` must come from the user, never from a checkpoint or a log.
    """
    if name in built_in:
        return import_class(built_in[name], base)
    if name in (known := registered(kind, built_in)):
        return import_class(known[name], base)
    if "." not in name:
        check_keys([name], known, noun=kind)
    search_current_folder()
    return import_class(name, base)


def import_class(path: str, base: type[Any]) -> type[Any]:
    """Import `module.Class` or `module:Class`, and check that it is a subclass of `base`."""
    try:
        found = resolve_name(path)
    except Exception as error:  # Importing runs the module, which can raise anything.
        raise InputError(
            f"{path} cannot be imported ({type(error).__name__}: {error}). Write module.Class, for "
            "a module that is installed or is in the current folder, and that imports cleanly."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{path} must be a subclass of {base.__module__}.{base.__name__}.")
    return found


def search_current_folder() -> None:
    """Let a class path name a file in the current folder. Installed modules still come first."""
    if (folder := os.getcwd()) not in sys.path:  # noqa: PTH109
        sys.path.append(folder)
