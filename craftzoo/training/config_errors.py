"""What is wrong with a training config, in one sentence and with the nearest right name."""

import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentParser
from lightning.fabric.utilities.exceptions import MisconfigurationException

from craftzoo import datamodules
from craftzoo.checkpoints.families import FAMILIES
from craftzoo.checkpoints.tensors import BUILD_ERRORS
from craftzoo.errors import InputError
from craftzoo.suggestions import nearest, suggestion
from craftzoo.training.arguments import mappings_in

_CLASSES = (
    *(path.replace(":", ".") for path in FAMILIES.values()),
    *(f"craftzoo.datamodules.{name}" for name in datamodules.__all__ if name.endswith("Module")),
    "craftzoo.callbacks.boundaries.SkillBoundaries",
    "craftzoo.callbacks.budget.CoreMinutes",
    "craftzoo.callbacks.kept_features.KeptFeatures",
    "craftzoo.callbacks.mirroring.Mirror",
    "craftzoo.callbacks.rollout.Rollouts",
)
_BASES = ("craftzoo.zoo.model.Model", "lightning.LightningDataModule", "lightning.Callback")
_NO_SUCH_CLASS = re.compile(r"([\w.]+): (?:module .* has no attr|No module)|.* path string: (\w+)")
_TYPES = {"int": "a whole number", "float": "a number", "str": "text", "bool": "true or false"}

Configs = Mapping[Path, Mapping[str, Any]]


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn an error in building `what` from its settings into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (*BUILD_ERRORS, MisconfigurationException, ImportError, yaml.YAMLError) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, InputError):  # jsonargparse wraps a class's own.
            cause = cause.__cause__
        raise InputError(str(cause or "") or f"{what} cannot be used: {_cause(error)}.") from error


def explain(error: Exception, parser: ArgumentParser, configs: Configs) -> str:
    """Why `parser` refused a command line that has these `configs`."""
    cause = _cause(error)
    flags = [flag for action in parser._actions for flag in action.option_strings]
    flags = [flag for flag in flags if re.fullmatch(r"--[\w.]+", flag)]
    keys = [flag[2:] for flag in flags if not re.search("help$|^--print_|^--config", flag)]
    if found := re.match(r"unrecognized arguments:(?: \S+)*? (--[^\s=]+)", cause):
        known = [*flags, *_settings_as_flags(configs)]
        return f"Unknown option {found[1]}. {suggestion(found[1], known)}"
    if found := re.match(r"(?:([\w.]+): )?Option '([^'.]*)[^']*' is not accepted", cause):
        owner, key = found.groups()
        if owner in _BASES:
            return f"{_holder(key, configs)}{key!r} is given, but no `class_path` for it. Add one."
        return _unknown(
            key, owner or "A config", accepted_settings(owner) if owner else keys, configs
        )
    if found := re.match(r"Group '(\w+)' does not accept option '([^'.]*)", cause):
        names = [key.split(".")[1] for key in keys if key.startswith(f"{found[1]}.")]
        return _unknown(found[2], f"The {found[1]}", names, configs)
    if found := _NO_SUCH_CLASS.match(cause):
        given, by_name = found[1] or found[2], {path.split(".")[-1]: path for path in _CLASSES}
        close = nearest(given.split(".")[-1], by_name)
        if close and by_name[close] != given:
            return f"{cause}. Did you mean {by_name[close]!r}?"
    return f"{cause}. See `{parser.prog} --help`."


def _unknown(key: str, owner: str, known: Iterable[str], configs: Configs) -> str:
    return f"{_holder(key, configs)}{owner} has no setting {key!r}. {suggestion(key, known)}"


def _holder(key: str, configs: Configs) -> str:
    """The start of a message, which names the file that has `key`. Nothing, if a flag gave it."""
    paths = (path for path, one in configs.items() if any(key in m for m in mappings_in(one)))
    return next((f"{path}: " for path in paths), "")


def accepted_settings(class_path: str) -> list[str]:
    """The arguments that a config can give a class. Empty if the class cannot be imported."""
    with suppress(ImportError, AttributeError, ValueError):
        kind = pkgutil.resolve_name(class_path)
        return list(ArgumentParser().add_class_arguments(kind, fail_untyped=False))
    return []


def _settings_as_flags(configs: Configs) -> Iterator[str]:
    for config in configs.values():
        for section in ("model", "data"):
            if isinstance(given := config.get(section), dict):
                keys = accepted_settings(given.get("class_path", ""))
                yield from (f"--{section}.{key}" for key in keys)


def _cause(error: Exception) -> str:
    """The cause alone, without jsonargparse's account of every type that it tried."""
    message = " ".join(str(error).split())
    section = re.match(r'Parser key "([\w.]+)"', message)
    if missing := re.search(r"arguments are required: (\w+)", message):
        return f"Give {f'--{section[1]}.' if section else '--'}{missing[1]}"
    if "<Interval." in message:
        return "Lightning's Timer cannot be saved in a config. Use `trainer.max_time`"
    if inner := re.search(r"with given class_path '(.+?)': (.+?)(?: - | Given value|$)", message):
        message = f"{inner[1]}: {inner[2]}"
    elif union := re.match(r"(.*?)Does not validate .*? Errors: - (.+?) Given value", message):
        errors = union[2].partition(" Subclass types")[0].split(" - ")
        message = union[1] + ", or ".join(one for one in errors if "NoneType" not in one)
        message = message.replace(", or Expected", ", or").replace("a typing.Literal", "one of ")
    message = re.sub(r'Parser key "([\w.]+)"', r"\1", message)
    return re.sub(r"(?:a )?<class '(\w+)'>", _in_words, message).rstrip(".")


def _in_words(found: re.Match[str]) -> str:
    return _TYPES.get(found[1], found[1])
