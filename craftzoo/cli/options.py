"""The parser, and the options and types that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NoReturn

from craftzoo import limits
from craftzoo.io.urls import without_secrets
from craftzoo.suggestions import nearest

CAMERA: dict[str, Any] = {"metavar": "NAME", "help": "the video to read, if a dataset has several"}


class CommandParser(ArgumentParser):
    """Answers a misspelt flag, command or choice with the nearest right one.

    Attributes:
        before_parsing: A command may set this to add flags that depend on its other arguments.
    """

    before_parsing: Callable[["CommandParser", Sequence[str]], None] | None = None

    @property
    def commands(self) -> dict[str, "CommandParser"]:
        """The parsers of its subcommands, such as `build` for `craftzoo skills`."""
        return next((a.choices for a in self._actions if isinstance(a, _SubParsersAction)), {})

    def flags_of(self, words: Sequence[str]) -> list[str]:
        """The flags of the subcommand that `words` start with, or else its own."""
        if self.commands:
            return self.commands[words[0]].flags_of(words[1:])
        return [flag for action in self._actions for flag in action.option_strings]

    def misspelt_flag(self, words: Sequence[str]) -> str | None:
        """The message for the first unknown flag among `words`, if there is one."""
        if self.commands:
            command = self.commands.get(words[0]) if words else None
            return command.misspelt_flag(words[1:]) if command else None
        known = self.flags_of(words)
        for word in takewhile(lambda word: word != "--", words):
            flag = word.partition("=")[0]
            if flag.startswith("--") and " " not in word and flag not in known:
                close = nearest(flag, known)
                guess = f"Did you mean {close}?" if close else f"See `{self.prog} --help`."
                return f"unknown option {flag}. {guess}"
        return None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Report a misspelt flag first, because it makes a required one seem to be missing."""
        if self.before_parsing:
            self.before_parsing(self, args or ())
        is_leaf = not self.commands and not {"-h", "--help"} & set(args or ())
        if is_leaf and (problem := self.misspelt_flag(args or ())):
            self.error(problem)
        parsed, rest = super().parse_known_args(args, namespace)
        for name in ("workers", "devices"):
            if isinstance(count := getattr(parsed, name, None), int):
                limits.check_limit(f"--{name}", count, limits.PROCESSES)
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        message = without_secrets(message)
        found = re.search(r"invalid choice: '(.*)' \(choose from (.*)\)", message)
        close = found and nearest(found[1], found[2].replace("'", "").split(", "))
        super().error(f"{message}. Did you mean {close}?" if close else message)


def settings(args: Namespace) -> dict[str, Any]:
    """A command's arguments, as keywords for the function that does its work."""
    return {name: value for name, value in vars(args).items() if name not in ("command", "job")}


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ArgumentTypeError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)


def frame_size(text: str) -> tuple[int, int] | str:
    if text == "native":
        return text
    if not (match := re.fullmatch(r"([1-9]\d*)(?:x([1-9]\d*))?", text)):
        raise ArgumentTypeError(f"expected a size such as 128, 160x256 or native, not {text!r}")
    height, width = int(match[1]), int(match[2] or match[1])
    if height * width > limits.FRAME_PIXELS:
        raise ArgumentTypeError(f"{text} is past the limit of {limits.FRAME_PIXELS:,} pixels")
    return height, width


def add_steering(parser: ArgumentParser) -> None:
    """The options for playing with STEVE-1."""
    add = parser.add_argument
    add(
        "--guidance",
        type=float,
        metavar="S",
        help="STEVE-1's guidance scale; 0 turns guidance off (default: the checkpoint's)",
    )
    add("--mineclip", metavar="C", help="the MineCLIP for a STEVE-1 checkpoint that has none")
    add("--prior", metavar="C", help="the prior for a STEVE-1 checkpoint that has none")
