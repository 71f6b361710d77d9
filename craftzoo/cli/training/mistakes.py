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
from craftzoo.spelling import check_keys, nearest, suggestion

_CLASS_KEYS = ("class_path", "init_args", "dict_kwargs")
_CLASSES = (
    *(f"{module}.{name}" for module, name in FAMILIES.values()),
    *(f"craftzoo.datamodules.{name}" for name in datamodules.__all__ if name.endswith("Module")),
    "craftzoo.callbacks.boundaries.SkillBoundaries",
    "craftzoo.callbacks.budget.CoreMinutes",
    "craftzoo.callbacks.kept_features.KeptFeatures",
    "craftzoo.callbacks.rollout.Rollouts",
)
_TYPES = {"int": "a whole number", "float": "a number", "str": "text", "bool": "true or false"}

Configs = Mapping[Path, Mapping[str, Any]]


def check_classes(config: Mapping[str, Any], path: Path) -> None:
    """Beside a `class_path` go only its `init_args`. jsonargparse would blame a key in those."""
    for mapping in _mappings(config):
        if "class_path" in mapping or "init_args" in mapping:
            check_keys(mapping, _CLASS_KEYS, path)


@contextmanager
def refusing(what: str) -> Iterator[None]:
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
    flags = [flag for flag in flags if not flag.endswith("+")]
    if found := re.match(r"unrecognized arguments:(?: \S+)*? (--[^\s=]+)", cause):
        known = [*flags, *_settings_as_flags(configs)]
        return f"Unknown option {found[1]}. {suggestion(found[1], known)}"
    if found := re.match(r"(?:([\w.]+): )?Option '([^'.]*)[^']*' is not accepted", cause):
        owner, key = found.groups()
        names = _settings(owner) if owner else {flag.lstrip("-").split(".")[0] for flag in flags}
        return _unknown(key, owner or "A config", names, configs)
    if found := re.match(r"Group '(\w+)' does not accept option '([^'.]*)", cause):
        names = {flag.split(".")[1] for flag in flags if flag.startswith(f"--{found[1]}.")}
        return _unknown(found[2], f"The {found[1]}", names, configs)
    if found := re.match(r"([\w.]+): (?:module .* has no attr|No module|Expected a dot)", cause):
        by_name = {path.rpartition(".")[2]: path for path in _CLASSES}
        close = nearest(found[1].rpartition(".")[2], by_name)
        if close and by_name[close] != found[1]:
            return f"{cause}. Did you mean {by_name[close]!r}?"
    return f"{cause}. See `{parser.prog} --help`."


def _unknown(key: str, owner: str, known: Iterable[str], configs: Configs) -> str:
    holders = (path for path, one in configs.items() if any(key in m for m in _mappings(one)))
    where = next((f"{path}: " for path in holders), "")
    return f"{where}{owner} has no setting {key!r}. {suggestion(key, sorted(known))}"


def _settings(class_path: str) -> list[str]:
    """The arguments of a class that jsonargparse has imported. None if it could not."""
    with suppress(ImportError, AttributeError, ValueError):
        kind = pkgutil.resolve_name(class_path)
        return ArgumentParser().add_class_arguments(kind, fail_untyped=False)
    return []


def _settings_as_flags(configs: Configs) -> Iterator[str]:
    for config in configs.values():
        for section in ("model", "data"):
            if isinstance(given := config.get(section), dict):
                yield from (f"--{section}.{key}" for key in _settings(given.get("class_path", "")))


def _mappings(value: object) -> Iterator[Mapping[Any, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _mappings(item)


def _cause(error: Exception) -> str:
    """The cause alone, without jsonargparse's account of every type that it tried."""
    message = " ".join(str(error).split())
    section = re.match(r'Parser key "([\w.]+)"', message)
    if missing := re.search(r"arguments are required: (\w+)", message):
        return f"Give {f'--{section[1]}.' if section else '--'}{missing[1]}"
    if "<Interval." in message:
        return "Lightning's Timer cannot be saved in a config. Use --trainer.max_time"
    if inner := re.search(r"with given class_path '(.+?)': (.+?)(?: - | Given value|$)", message):
        message = f"{inner[1]}: {inner[2]}"
    elif first := re.match(r"(.*?)Does not validate .*? Errors: - (.+?) - ", message):
        message = first[1] + first[2].partition(" Subclass types")[0]
    message = re.sub(r'Parser key "([\w.]+)"', r"\1", message)
    return re.sub(r"(?:a )?<class '(\w+)'>", _in_words, message).rstrip(".")


def _in_words(found: re.Match[str]) -> str:
    return _TYPES.get(found[1], found[1])
