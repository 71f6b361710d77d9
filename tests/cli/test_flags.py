"""Library code names settings, and the command line spells them as flags."""

import ast
import re

import pytest

from craftzoo.cli.flags import COMMAND_FLAGS, TRAINING_FLAGS, for_terminal
from craftzoo.cli.main import build_parser
from tests.paths import ROOT

LIBRARY = ("craftzoo", "callbacks", "checkpoints", "datamodules", "zoo")
COMMAND_LINES = ("craftzoo/cli/", "craftzoo/stages/", "craftzoo/training/")
FLAG = re.compile(r"(?<![\w-])--[a-z_]+\.?")
WHOLE_COMMAND = re.compile(r"`(craftzoo|pip|python) [^`]*`?")


def flags_in(parser):
    own = {flag for action in parser._actions for flag in action.option_strings}
    return own.union(*map(flags_in, parser.commands.values()))


def flags_named(source, flags):
    """The flags in a module's strings. A whole command to run, in backticks, may have some."""
    tree = ast.parse(source)
    skipped = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        parts = [p for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
        text = "{}".join(part.value for part in parts if id(part) not in skipped)
        skipped.update(map(id, parts))
        for flag in FLAG.findall(WHOLE_COMMAND.sub("", text)):
            if flag in flags or flag.rstrip(".") in flags:
                yield node.lineno, flag


def test_no_message_of_the_library_names_a_flag():
    flags = flags_in(build_parser()) | set(TRAINING_FLAGS)
    files = [path.relative_to(ROOT) for top in LIBRARY for path in (ROOT / top).rglob("*.py")]

    found = [
        f"{path}:{line} {flag}"
        for path in files
        if not path.as_posix().startswith(COMMAND_LINES)
        for line, flag in flags_named((ROOT / path).read_text(encoding="utf-8"), flags)
    ]

    assert len(files) > 200
    assert not found, "\n".join(found)


def test_the_search_finds_flags_in_messages_only():
    source = '''"""See --out."""
a = f"{x}: choose another --out."
b = "Set --data.root" + f"Run `craftzoo pack {x} --out DIR`, or java --jar."
'''

    assert sorted(flags_named(source, {"--out", "--data."})) == [(2, "--out."), (3, "--data.")]


@pytest.mark.parametrize(
    ("message", "printed"),
    [
        ("Leave out `gap`.", "Leave out --gap."),
        ('Give `method="fixed"` and `events=False`.', "Give --method fixed and --events false."),
        ("Set `data.root`.", "Set --data.root."),
        ("The key `steps` is wrong.", "The key `steps` is wrong."),
    ],
)
def test_only_settings_of_the_running_command_become_flags(message, printed):
    token = COMMAND_FLAGS.set(("--gap", "--method", "--events", "--data."))
    found = for_terminal(message)
    COMMAND_FLAGS.reset(token)

    assert found == printed
