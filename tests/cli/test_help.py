import argparse
import json
import re
import subprocess
import sys

import pytest
from lightning import Callback, LightningDataModule, LightningModule

from craftzoo.cli.main import main
from tests.manual import public

CONFIGURABLE = LightningModule | LightningDataModule | Callback
HEAVY = {"av", "gymnasium", "lightning", "matplotlib", "numba", "numpy", "scipy", "torch"}
ASKS_FOR_HELP = """
import contextlib, io, json, sys
before = set(sys.modules)
from craftzoo.cli.main import main
for words in json.loads(sys.argv[1]):
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()) as shown:
        main([*words, "--help"])
    assert shown.getvalue().startswith(" ".join(["usage: craftzoo", *words])), words
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""


@pytest.fixture(scope="module")
def parsers():
    return list(public.parsers())


def lacks_help(action):
    """jsonargparse writes the type and the default in brackets, even where there is no text."""
    return not re.sub(r"\((required, )?type: .*", "", action.help or "").strip()


def test_every_option_of_every_command_has_help(parsers):
    bare = [
        f"{parser.prog} {action.dest}"
        for parser in parsers
        for action in parser._actions
        if lacks_help(action) and not isinstance(action, argparse._SubParsersAction)
    ]

    assert len(parsers) > 20
    assert not bare


def test_every_setting_of_every_model_datamodule_and_callback_has_help():
    things = dict(public.public_objects()).items()
    kinds = {n: k for n, k in things if isinstance(k, type) and issubclass(k, CONFIGURABLE)}

    bare = [
        f"{name} {action.dest}"
        for name, kind in kinds.items()
        for action in public.settings_of(kind)
        if lacks_help(action)
    ]

    assert len(kinds) > 20
    assert not bare


def test_help_imports_nothing_heavy(parsers):
    commands = [[], *(parser.prog.split()[1:] for parser in parsers)]

    line = [sys.executable, "-c", ASKS_FOR_HELP, json.dumps(commands)]
    imported = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout.split()

    assert "craftzoo" in imported
    assert not set(imported) & HEAVY


@pytest.mark.parametrize(
    ("flag", "shows"),
    [
        ("--trainer.help", "--trainer.max_steps"),
        ("--model.help=craftzoo.zoo.vpt.VPT", "--model.learning_rate"),
        ("--data.help=craftzoo.datamodules.WindowDataModule", "--data.batch_size"),
        ("--trainer.callbacks.help=craftzoo.callbacks.budget.CoreMinutes", "minutes"),
    ],
)
def test_the_longer_help_that_fit_points_to_is_there(flag, shows, capsys):
    for words in (["--help"], [flag]):
        with pytest.raises(SystemExit, match="0"):
            main(["fit", *words])
        shown = capsys.readouterr().out

        assert (shows if words == [flag] else flag.partition("=")[0]) in shown
