"""Commands put to their real parsers, and not run."""

import io
import os
import runpy
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
from torch.distributed.run import get_args_parser

from craftzoo.checkpoints.registry import entries
from craftzoo.cli.main import build_parser, main
from craftzoo.io.config_files import find_config
from craftzoo.stages.plan import read_plan, select
from craftzoo.worlds.tasks import group_members, load_task
from tests.manual.pages import ROOT
from tests.manual.shell import FILE_TOOLS
from tests.manual.sizes import value_of

_TRAINING = ("fit", "validate", "test", "predict")
_CHECKPOINTS = ("--checkpoint", "--init_from", "--baseline", "--idm", "--mineclip", "--prior")
_parse_args = ArgumentParser.parse_args


class _Parsed(BaseException):
    pass


def _parse_only(program):
    """Call `program` up to the end of its parsing."""

    def stop(parser, *words):
        _parse_args(parser, *words)
        raise _Parsed

    with patch.object(ArgumentParser, "parse_args", stop), pytest.raises(_Parsed):
        program()


def parse(words):
    """Fail unless the program would take `words`."""
    match words:
        case ["craftzoo", *rest] | ["python", "-m", "craftzoo", *rest]:
            _parse_craftzoo(rest)
        case ["python", "-m", module] if module.startswith("benchmarks."):
            assert find_spec(module)
        case ["python", "-m", module, *rest] if module.startswith("benchmarks."):
            with patch.object(sys, "argv", [module, *rest]):
                _parse_only(lambda: runpy.run_module(module, run_name="__main__"))
        case ["torchrun", *rest]:
            launch = get_args_parser().parse_args(rest)
            parse(
                [
                    "python",
                    *["-m"] * launch.module,
                    launch.training_script,
                    *launch.training_script_args,
                ]
            )
        case ["srun", *rest]:
            parse(rest[rest.index("craftzoo") :])
        case ["make", *rest]:
            for command in commands_of_make(rest):
                parse(command)
        case ["pytest", *rest]:
            assert all((ROOT / word).exists() for word in rest if word.startswith("tests"))
        case ["pip", "install", "."]:
            pass
        case _:
            assert words[0] in FILE_TOOLS, f"No parser is known for {words[0]}."


def commands_of_make(words):
    """The `craftzoo` commands that `make` would run, once all is installed."""
    dry = ["make", "--dry-run", "--no-print-directory", "--assume-old=install", *words]
    # The Makefile would take settings from the environment.
    printed = subprocess.check_output(dry, cwd=ROOT, env={"PATH": os.environ["PATH"]}, text=True)
    commands = (line.partition("bin/craftzoo ")[2] for line in printed.splitlines())
    return [["craftzoo", *shlex.split(command)] for command in commands if command]


def _parse_craftzoo(words):
    for flag in _CHECKPOINTS:
        name = value_of(flag, words)
        assert not name or "/" in name or name in entries(), f"No checkpoint is called {name}."
    if words[0] in _TRAINING:
        return _parse_training(words)
    args = build_parser().parse_args(words)
    if words[0] == "play" and not group_members(args.task):
        load_task(args.task)
    if words[0] == "run":
        values = {name: [v for n, v in args.set if n == name] for name, _ in args.set}
        select(read_plan(find_config(args.pipeline, "stages"), args.out, values), args.only)


def _parse_training(words):
    """Leaves the `config.yaml` that a fit would, for the commands that follow."""
    with redirect_stdout(io.StringIO()) as config, suppress(SystemExit):
        main([*words, "--print_config"])
    assert "class_path" in config.getvalue(), "It was refused."
    if folder := value_of("--trainer.default_root_dir", words):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "config.yaml").write_text(config.getvalue())
