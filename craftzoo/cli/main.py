"""The entry point: choose a command, and turn bad input into a message and an exit status."""

import argparse
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from craftzoo.cli import commands
from craftzoo.cli.allocator import keep_freed_memory
from craftzoo.errors import InputError

NOTHING_DONE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 if it is done, 1 if some inputs failed, 2 if nothing was done."""
    keep_freed_memory()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        print(
            f"error: {error.filename or 'a file'}: {error.strerror or error}. Finished work is "
            "kept: mend that and run the same command again.",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        return INTERRUPTED
    return NOTHING_DONE


def _show_warning(message: object, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _dispatch(argv: list[str]) -> int:
    modules = {
        name: import_module(f"{commands.__name__}.{name}")
        for _, name, _ in pkgutil.iter_modules(commands.__path__)
    }
    if argv and hasattr(modules.get(argv[0]), "run_raw"):
        return int(modules[argv[0]].run_raw(argv[1:]))

    parser = argparse.ArgumentParser(
        "craftzoo", description="Cut recorded play into skills, and train agents that follow them."
    )
    parser.add_argument("--version", action="version", version=version("craftzoo"))
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in modules.items():
        text = module.__doc__ or ""
        command = choices.add_parser(
            name, help=text.splitlines()[0], description=text, allow_abbrev=False
        )
        if hasattr(module, "configure"):
            module.configure(command)
    args = parser.parse_args(argv)
    return int(modules[args.command].run(args))
