"""Finding a YAML config by its path or by the name that it ships under, and reading it."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from craftzoo import configs
from craftzoo.errors import InputError

_FOLDER = Path(configs.__file__).parent


def shipped_configs(section: str) -> list[str]:
    """The names of the configs that have `section`: `model` for training, `stages` for `run`."""
    paths = (path for path in _FOLDER.rglob("*.yaml") if section in read_config(path))
    return sorted(map(config_name, paths))


def config_name(path: Path) -> str:
    """The name that a config ships under, or else its file's stem."""
    shipped = path.is_relative_to(_FOLDER)
    return path.relative_to(_FOLDER).with_suffix("").as_posix() if shipped else path.stem


def find_config(name: str, section: str) -> Path:
    """The file `name`, or else the shipped config of that name."""
    for path in (Path(name).expanduser(), _FOLDER / f"{name.removesuffix('.yaml')}.yaml"):
        if path.is_file():
            return path
    raise InputError(
        f"{name}: no such config. Give a YAML file, or one of: "
        f"{', '.join(shipped_configs(section))}."
    )


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{path}: not valid YAML ({cause}). Mend the file.") from error
    if not isinstance(config, dict):
        raise InputError(f"{path}: a config must be lines of `name: value`. Mend the file.")
    return config


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if repeated := [key for place, key in enumerate(keys) if key in keys[:place]]:
            raise ValueError(f"{repeated[0]!r} is given twice")
        return super().construct_mapping(node, deep)
