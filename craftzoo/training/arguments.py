"""The arguments of a training command, as far as they are needed before LightningCLI parses."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError
from craftzoo.io.config_files import find_config
from craftzoo.io.yaml_files import read_yaml
from craftzoo.suggestions import check_keys

_CLASS_KEYS = ("class_path", "init_args", "dict_kwargs")


@dataclass(frozen=True)
class Arguments:
    """A command line, split into the `--config` files and the flags that override them."""

    configs: list[Path]
    flags: list[str]

    @classmethod
    def split(cls, argv: list[str]) -> "Arguments":
        configs, flags = [], []
        words = iter(argv)
        for word in words:
            option, equals, value = word.partition("=")
            if option in ("--config", "-c"):
                configs.append(find_config(value if equals else next(words, ""), "model"))
            else:
                flags.append(word)
        return cls(configs, flags)

    @cached_property
    def contents(self) -> dict[Path, dict[str, Any]]:
        """What each config holds."""
        contents = {path: read_yaml(path) for path in self.configs}
        for path, config in contents.items():
            if "stages" in config:
                raise InputError(f"{path} is a pipeline of stages. Give it to `craftzoo run`.")
            _check_shape(config, path)
        return contents

    def flag(self, name: str) -> str | None:
        """The text that the last flag `--name` gives."""
        found = None
        for word, following in zip(self.flags, [*self.flags[1:], None], strict=False):
            option, equals, value = word.partition("=")
            if option == f"--{name}":
                found = value if equals else following
        return None if found == "null" else found

    def in_config(self, path: Path, name: str) -> Any:
        """What one config gives a dotted `name`, such as `trainer.callbacks`."""
        found: Any = self.contents[path]
        for key in name.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return self.contents[path].get(name, found)

    def value(self, name: str) -> Any:
        """What a flag gives `name`, or else the last config that has it."""
        in_configs = (self.in_config(path, name) for path in reversed(self.configs))
        return self.flag(name) or next(filter(None, in_configs), None)

    def class_name(self, section: str) -> str | None:
        """The class that a flag or a config names for `model` or `data`."""
        given = self.value(section)
        return given if isinstance(given, str) else self.value(f"{section}.class_path")

    def has_flag(self, section: str, setting: str) -> bool:
        """Whether a flag, rather than a file, gives a `setting` of the `model` or the `data`."""
        options = (word.partition("=")[0].replace(".init_args", "") for word in self.flags)
        return any(option.split(".")[:2] == [f"--{section}", setting] for option in options)


def _check_shape(config: Mapping[str, Any], path: Path) -> None:
    """Refuse what jsonargparse would let through, or blame on something else."""
    for name in ("model", "data", "trainer"):
        if not isinstance(config.get(name), dict | str | None):
            raise InputError(f"{path}: `{name}` must be followed by lines of `name: value`.")
    for mapping in mappings_in(config):
        if "class_path" in mapping or "init_args" in mapping:
            check_keys(mapping, _CLASS_KEYS, path)


def mappings_in(value: object) -> Iterator[Mapping[Any, Any]]:
    """Every mapping in a config, however deep."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from mappings_in(item)


def as_flags(settings: Mapping[str, Any]) -> Iterator[str]:
    """The flags for Python values. A section, such as `data`, gives one for each of its keys."""
    for name, value in settings.items():
        if not isinstance(value, Mapping):
            yield f"--{name}={_as_text(value)}"
            continue
        if "class_path" in value:
            yield f"--{name}={_as_text(value['class_path'])}"
        for key, item in {**value, **value.get("init_args", {})}.items():
            if key not in ("class_path", "init_args"):
                yield f"--{name}.{key}={_as_text(item)}"


def _as_text(value: object) -> str:
    if isinstance(value, type):
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, str | PathLike):
        return str(value)
    if value is None or isinstance(value, bool | int | float | list | tuple | dict):
        return json.dumps(value, default=_as_text)
    raise InputError(
        f"A {type(value).__name__} object cannot be saved in a config. Give its class and "
        "arguments, as {'class_path': ..., 'init_args': {...}}."
    )
