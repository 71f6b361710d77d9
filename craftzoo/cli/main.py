"""The entry point: choose a command, and turn bad input or a fault into a message and a status."""

import pkgutil
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from craftzoo import __version__
from craftzoo.child_processes import is_started_rank, tying_ranks
from craftzoo.cli import commands
from craftzoo.cli.allocator import collect_less_often, keep_freed_memory
from craftzoo.cli.flags import COMMAND_FLAGS, TRAINING_FLAGS, for_terminal
from craftzoo.cli.options import CommandParser
from craftzoo.errors import InputError, causes, full_disk, is_dead_process
from craftzoo.stages.process import NOTHING_DONE

INTERRUPTED = 130
_CHECKPOINTS = ("checkpoint", "idm", "mineclip", "prior", "baseline")  # the options that name one


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 if it is done, 1 if some inputs failed, 2 if nothing was done."""
    keep_freed_memory()
    collect_less_often()
    try:
        with _plain_messages(), tying_ranks():
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BaseException as error:
        # Libraries turn Ctrl-C into errors of their own, and Lightning turns it into an exit.
        stopped = any(isinstance(cause, KeyboardInterrupt) for cause in causes(error))
        if is_started_rank() and (stopped or is_dead_process(error)):
            return INTERRUPTED if stopped else NOTHING_DONE  # Rank 0 prints the message.
        if stopped:
            print("Stopped. Run the same command again to resume.", file=sys.stderr)
            return INTERRUPTED
        if (message := _explain(error)) is None:
            raise
        print(f"error: {for_terminal(message)}", file=sys.stderr)
        return NOTHING_DONE


def _explain(error: BaseException) -> str | None:
    """What the user can do about `error`. None if it is a bug, which needs its traceback."""
    again = "and run the same command again. Finished work is kept."
    if full := full_disk(error):
        where = f"{full.filename}: " if full.filename else ""
        return f"{where}the disk is full ({full.strerror}). Make room, {again}"
    if is_dead_process(error):
        return (
            "a process of this job died, perhaps for lack of memory. If so, free some or use fewer "
            f"workers, {again}"
        )
    if isinstance(error, OSError):
        return f"{error.filename or 'a file'}: {error.strerror or error}. Fix that, {again}"
    if isinstance(error, RuntimeError) and "home directory" in str(error):  # from `expanduser`
        return "a path starts with ~NAME, and there is no such user. Write ~/NAME."
    return str(error) if isinstance(error, InputError) else None


@contextmanager
def _plain_messages() -> Iterator[None]:
    """Print each warning as one line. Leave a full disk or a dead worker to the main thread."""

    def show_thread_error(raised: threading.ExceptHookArgs) -> None:
        if not (full_disk(raised.exc_value) or is_dead_process(raised.exc_value)):
            usual(raised)

    usual, threading.excepthook = threading.excepthook, show_thread_error
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            yield
    finally:
        threading.excepthook = usual


def _show_warning(message: object, *_: object, **__: object) -> None:
    print(f"warning: {for_terminal(message)}", file=sys.stderr)


def _dispatch(argv: list[str]) -> int:
    modules = command_modules()
    if argv and hasattr(modules.get(argv[0]), "run_raw"):
        COMMAND_FLAGS.set(TRAINING_FLAGS)
        return int(modules[argv[0]].run_raw(argv[1:]))
    parser = build_parser()
    args = parser.parse_args(argv)
    COMMAND_FLAGS.set(parser.flags_of(argv))
    _check_checkpoints(args)
    return int(modules[args.command].run(args))


def _check_checkpoints(args: Namespace) -> None:
    """Refuse a checkpoint that is not there, before the command imports PyTorch."""
    for checkpoint in filter(None, (getattr(args, name, None) for name in _CHECKPOINTS)):
        from craftzoo.checkpoints.locating import check_exists

        check_exists(checkpoint)
    if (sizes := getattr(args, "model_file", None)) and not Path(sizes).expanduser().is_file():
        raise InputError(f"{sizes}: no such file. Give OpenAI's .model file as `model_file`.")


def command_modules() -> dict[str, ModuleType]:
    """The module of each command, by the command's name."""
    names = (name for _, name, _ in pkgutil.iter_modules(commands.__path__))
    return {name: import_module(f"{commands.__name__}.{name}") for name in names}


def build_parser() -> CommandParser:
    """The parser of all commands. One that has `run_raw` is listed, but parses its own flags."""
    parser = CommandParser(
        "craftzoo",
        description="Cut recorded play into skills, and train agents that follow them.",
        epilog="For a command's options, run `craftzoo COMMAND --help`. For a first result that "
        "needs no data, run `craftzoo run demo --out runs/demo`.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in command_modules().items():
        text = module.__doc__ or ""
        command = choices.add_parser(
            name, help=text.splitlines()[0], description=text, allow_abbrev=False
        )
        if hasattr(module, "configure"):
            module.configure(command)
    return parser
