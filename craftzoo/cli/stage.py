"""The process that `craftzoo run` starts for a stage, or to check the commands of all stages."""

import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Mapping

from craftzoo.cli.main import command_modules, main
from craftzoo.cli.options import CommandParser
from craftzoo.errors import InputError
from craftzoo.stages.process import NOTHING_DONE, SOME_FAILED, SOME_FAILED_IN_STAGE
from craftzoo.suggestions import suggestion


def first_problem(commands: Mapping[str, list[str]]) -> str | None:
    """The message for the first unknown command or flag. Lightning checks the flags of `fit`."""
    modules = {name: module for name, module in command_modules().items() if name != "run"}
    for where, words in commands.items():
        if (name := "".join(words[:1])) not in modules:
            return f"{where}: {name!r} is not a command for a stage. {suggestion(name, modules)}"
        if not hasattr(modules[name], "configure"):
            continue
        modules[name].configure(parser := CommandParser(f"craftzoo {name}"))
        try:
            if parser.before_parsing:
                parser.before_parsing(parser, words[1:])
        except InputError as error:
            return f"{where}: {error}"
        if problem := parser.misspelt_flag(words[1:]):
            return f"{where}: {problem}"
    return None


def _end_with_the_pipeline() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _run_stage() -> int:
    threading.Thread(target=_end_with_the_pipeline, daemon=True).start()
    try:
        status = main()
    except SystemExit:  # A library gave up, perhaps with status 0.
        return NOTHING_DONE
    except Exception:
        traceback.print_exc()
        return NOTHING_DONE
    # Lightning kills every rank if one that it started exits with any other status than 0.
    if status == SOME_FAILED:
        return SOME_FAILED_IN_STAGE if os.getpid() == os.getpgrp() else 0
    return status


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        print(json.dumps(first_problem(json.load(sys.stdin))))
    else:
        sys.exit(_run_stage())
