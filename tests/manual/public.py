"""The public names, the commands' parsers, and the settings that a config can give a class."""

import argparse
import ast
import re
from importlib import import_module

import jsonargparse

from craftzoo.cli.main import build_parser
from craftzoo.training.parsing import Arguments, Parser
from tests.paths import ROOT

PACKAGE = ROOT / "craftzoo"
TRAINING = ("fit", "validate", "test", "predict")


def public_names():
    """Each module's `__all__`, read without importing it."""
    folders = [PACKAGE, *(path for path in PACKAGE.iterdir() if path.is_symlink())]
    for path in sorted({path for folder in folders for path in folder.rglob("*.py")}):
        if found := re.search(r"^__all__ = (\[.*?\])", path.read_text(), re.M | re.S):
            parts = path.relative_to(ROOT).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), ast.literal_eval(found[1])


def public_objects():
    for module, names in public_names():
        yield from ((f"{module}.{name}", getattr(import_module(module), name)) for name in names)


def parsers(parser=None):
    """Every command's parser, with those of its jobs."""
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                if name in TRAINING and not parser:
                    arguments = Arguments.split(["-c=vpt/small", "--data.root=x"])
                    yield Parser(name, "", arguments).parser
                else:
                    yield command
                    yield from parsers(command)


def settings_of(kind):
    """What a config can give a class, with what its `**` passes on to its bases."""
    parser = jsonargparse.ArgumentParser()
    names = parser.add_class_arguments(kind, fail_untyped=False)
    return [action for action in parser._actions if action.dest in names and action.option_strings]
