"""Refusing a mistyped flag or a missing file before Lightning, which takes seconds, is imported.

These checks refuse only what is sure to be wrong. The parser finds the rest.
"""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from craftzoo.checkpoints.families import FAMILIES
from craftzoo.checkpoints.locating import check_exists
from craftzoo.errors import InputError
from craftzoo.suggestions import suggestion
from craftzoo.training.arguments import Arguments

_PACKAGES = {"model": "craftzoo.zoo", "data": "craftzoo.datamodules"}
_OF_PARSER = ("help", "class_path", "dict_kwargs")


def check_early(arguments: Arguments, flags: list[str], *, fitting: bool) -> None:
    """Check a command line. `flags` are all that the command has outside its sections."""
    _ = arguments.contents
    given = [word.partition("=")[0].rstrip("+") for word in arguments.flags if word[:2] == "--"]
    if any(flag.endswith("help") or flag.startswith("--print") for flag in given):
        return
    for flag in given:
        _check_flag(flag, flags, arguments)
    for name in ("init_from", "mineclip", "prior") if fitting else ():
        # A finished or resumed fit does not need them again.
        if (checkpoint := arguments.flag(name)) and not _has_begun(arguments):
            check_exists(checkpoint)
    if (root := arguments.flag("data.root")) and _is_ours(arguments, "data"):
        from craftzoo.datamodules.store import is_url

        if not is_url(root) and not Path(root).expanduser().exists():
            from craftzoo.datamodules.shards import Shards

            Shards(root)  # It says what to do.
    table = arguments.flag("data.table")
    if table and _is_ours(arguments, "data") and not Path(table).expanduser().exists():
        from craftzoo.segmentation.table import read_table

        read_table(table)


def _check_flag(flag: str, flags: list[str], arguments: Arguments) -> None:
    section, _, rest = flag[2:].replace(".init_args", "").partition(".")
    sections = {one[2:].partition(".")[0] for one in flags}
    if not any(known.startswith(section) for known in (*sections, "help")):  # It may be shortened.
        settings = [f"--{name}.{key}" for name in (*_PACKAGES, "trainer") for key in _keys(name)]
        raise InputError(f"Unknown option {flag}. {suggestion(flag, [*flags, *settings])}")
    key = rest.partition(".")[0]
    if key and (section == "trainer" or (section in _PACKAGES and _is_ours(arguments, section))):
        keys = _keys(section)
        if keys and not any(known.startswith(key) for known in (*keys, *_OF_PARSER)):
            known = [f"--{section}.{key}" for key in keys]
            raise InputError(f"Unknown option {flag}. {suggestion(flag, known)}")


def _is_ours(arguments: Arguments, section: str) -> bool:
    name = str(arguments.class_name(section))
    return name.startswith(f"{_PACKAGES[section]}.") or name in FAMILIES


def _has_begun(arguments: Arguments) -> bool:
    folder = arguments.value("trainer.default_root_dir")
    return Path(str(folder or "runs")).expanduser().exists()


@cache
def _keys(section: str) -> list[str]:
    """The arguments of every class that `section` could name, read from their source."""
    spec = find_spec(_PACKAGES.get(section, "lightning"))
    folder = Path(next(iter(spec.submodule_search_locations or ()), "")) if spec else Path()
    files = (
        folder.rglob("*.py") if section in _PACKAGES else folder.glob("pytorch/trainer/trainer.py")
    )
    classes = (node for file in files for node in ast.parse(file.read_bytes()).body)
    methods = (one for node in classes if isinstance(node, ast.ClassDef) for one in node.body)
    inits = (m.args for m in methods if isinstance(m, ast.FunctionDef) and m.name == "__init__")
    return sorted({arg.arg for args in inits for arg in (*args.args[1:], *args.kwonlyargs)})
