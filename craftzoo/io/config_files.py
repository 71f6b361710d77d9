"""Finding a YAML config by its path, or by the name that it ships under."""

import re
from pathlib import Path

from craftzoo import configs
from craftzoo.errors import InputError
from craftzoo.suggestions import nearest

_FOLDER = Path(configs.__file__).parent


def shipped_configs(section: str) -> list[str]:
    """The names of the configs that have `section`: `model` for training, `stages` for `run`."""
    start = re.compile(f"^{section}:", re.MULTILINE)  # Parsing them all would slow `--help`.
    paths = (path for path in _FOLDER.rglob("*.yaml") if start.search(path.read_text("utf-8")))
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
    names = shipped_configs(section)
    guess = f" Did you mean {close!r}?" if (close := nearest(name, names)) else ""
    raise InputError(
        f"{name}: no such config.{guess} Give a YAML file, or one of: {', '.join(names)}."
    )
