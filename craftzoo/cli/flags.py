"""Spelling the settings that a library's message names as the flags of the running command.

Library code writes a setting as Python does, between backticks. For `craftzoo segment`,

    Leave out `gap`, or give `method="fixed"` with `events=False`.

is printed as

    Leave out --gap, or give --method fixed with --events false.
"""

import re
from collections.abc import Collection
from contextvars import ContextVar

from craftzoo.io.urls import without_secrets
from craftzoo.training.usage import own_options

COMMAND_FLAGS: ContextVar[Collection[str]] = ContextVar("COMMAND_FLAGS", default=())
"""The running command's flags. One that ends in a dot, such as `--data.`, stands for a section."""

TRAINING_FLAGS = (
    *("--model.", "--data.", "--trainer.", "--optimizer.", "--lr_scheduler.", "--config"),
    *("--model", "--optimizer", "--lr_scheduler", "--seed_everything"),
    *(option.flag for option in own_options("fit")),
)

_SETTING = re.compile(r"`(?P<name>[a-z_][\w.]*)(?:=(?P<value>[^`]+))?`")
_LITERALS = {"True": "true", "False": "false", "None": "null"}


def for_terminal(message: object) -> str:
    """`message` with flags in place of settings, and without passwords."""
    return _SETTING.sub(_as_flag, without_secrets(str(message)))


def _as_flag(setting: re.Match[str]) -> str:
    flag, value = f"--{setting['name']}", setting["value"]
    section = "".join(flag.partition(".")[:2])
    if section not in COMMAND_FLAGS.get():
        return setting[0]
    return flag if value is None else f"{flag} " + _LITERALS.get(value, value.strip("\"'"))
