"""What users can depend on: public names, signatures, flags, and the names of what ships.

`python -m tests.manual.surface` adds what is new to `surface.json`. It never takes anything away.
"""

import argparse
import ast
import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import jsonargparse
import yaml

import craftzoo
from craftzoo import configs
from craftzoo.checkpoints.registry import entries
from craftzoo.cli.main import build_parser
from craftzoo.training.parsing import Arguments, Parser

ROOT = Path(craftzoo.__file__).parent
STORED = Path(__file__).with_suffix(".json")
TRAINING = ("fit", "validate", "test", "predict")
REQUIRED = "required"
_NOT_OURS = re.compile(
    r"--trainer\.|--print_|.*:|-h$|.*\bhelp$"
)  # Lightning's and the parsers' own flags


def public_names():
    """Each module's `__all__`, read without importing it."""
    folders = [ROOT, *(path for path in ROOT.iterdir() if path.is_symlink())]
    for path in sorted({path for folder in folders for path in folder.rglob("*.py")}):
        if found := re.search(r"^__all__ = (\[.*?\])", path.read_text(), re.M | re.S):
            parts = path.relative_to(ROOT.parent).with_suffix("").parts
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


def surface():
    """For each thing, its facts. The value of one that must be given starts with `REQUIRED`."""
    found = {}
    for name, thing in public_objects():
        found[name] = _arguments(thing) if callable(thing) else {}
        for member, value in _members(thing) if inspect.isclass(thing) else ():
            found[f"{name}.{member}"] = _arguments(value) if callable(value) else {}
    for parser in parsers():
        found[parser.prog] = dict(_flags(parser))
    folder = Path(configs.__file__).parent
    for path in sorted(folder.rglob("*.yaml")):
        values = yaml.safe_load(path.read_bytes()).get("values", {})
        facts = {name: REQUIRED if value is None else "set" for name, value in values.items()}
        found[f"config {path.relative_to(folder).with_suffix('').as_posix()}"] = facts
    return found | {f"checkpoint {name}": {"family": e.family} for name, e in entries().items()}


def breaks(stored, now):
    """What a user of `stored` could do, and no longer can."""
    for thing, facts in stored.items():
        if thing not in now:
            yield f"{thing} is gone"
            continue
        for name, before in facts.items():
            after = now[thing].get(name, "gone")
            if not _allows(before, after):
                yield f"{thing}: {name} was {before}, and is {after}"
        for name, after in now[thing].items():
            if name not in facts and after.startswith(REQUIRED):
                yield f"{thing}: {name} is new, and required"


def _allows(before, after):
    """Each is a default and then, after a bar, a place. Either may be gained."""
    (default, _, place), (new_default, _, new_place) = (x.partition(" | ") for x in (before, after))
    return after != "gone" and default in (REQUIRED, new_default) and place in ("", new_place)


def _members(kind):
    """Its documented methods and properties, but for the hooks of other libraries."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("craftzoo")]
    theirs = {name for base in kind.__mro__ if base not in ours for name in vars(base)}
    for name, value in vars(kind).items():
        is_code = inspect.isfunction(value) or isinstance(value, property | classmethod)
        if is_code and value.__doc__ and name[0] != "_" and name not in theirs - {"forward"}:
            yield name, getattr(kind, name)


def _arguments(thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception with no constructor of its own
        return {}
    facts = {}
    for place, parameter in enumerate(p for p in parameters if p.name != "self"):
        if parameter.kind == parameter.VAR_KEYWORD and inspect.isclass(thing):
            passed_on = {action.dest: _shown(action.default) for action in settings_of(thing)}
            facts = passed_on | facts
        elif parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            facts["**" if parameter.kind == parameter.VAR_KEYWORD else "*"] = "taken"
        else:
            is_required = parameter.default is parameter.empty
            facts[parameter.name] = REQUIRED if is_required else _shown(parameter.default)
            facts[parameter.name] += f" | {place}" * (parameter.kind < parameter.KEYWORD_ONLY)
    return facts


def _flags(parser):
    places = 0
    for action in parser._actions:
        default = REQUIRED if action.required else _shown(action.default)
        names = [f for f in action.option_strings if not _NOT_OURS.match(f)]
        if not action.option_strings:
            names, places = [f"argument {places}"], places + 1
        for name in names:
            yield name, default if action.nargs is None else f"{default} | takes {action.nargs}"
            yield from ((f"{name} {choice}", "a choice") for choice in action.choices or ())


def _shown(value):
    return value.__name__ if callable(value) else re.sub(r" at 0x\w+", "", repr(value))


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    now = surface()
    if broken := list(breaks(stored, now)):
        raise SystemExit("\n".join(broken))
    lines = (f"{json.dumps(thing)}: {json.dumps(facts)}" for thing, facts in sorted(now.items()))
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
