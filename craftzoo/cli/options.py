"""The parser, and the options and types that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, _SubParsersAction
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NoReturn

from craftzoo import limits
from craftzoo.io.urls import without_secrets
from craftzoo.suggestions import nearest


class CommandParser(ArgumentParser):
    """Answers a misspelt flag, command or choice with the nearest right one."""

    def flags_of(self, words: Sequence[str]) -> list[str]:
        """The flags of the command that `words` start with."""
        for action in self._actions:
            if isinstance(action, _SubParsersAction):
                return list(action.choices[words[0]].flags_of(words[1:]))
        return [flag for action in self._actions for flag in action.option_strings]

    def misspelt_flag(self, words: Sequence[str]) -> str | None:
        """What is wrong with the first of `words` that is meant as a flag and is none."""
        for action in self._actions:
            if isinstance(action, _SubParsersAction):  # `skills build` has flags of its own.
                job: CommandParser | None = action.choices.get(words[0]) if words else None
                return job.misspelt_flag(words[1:]) if job else None
        known = [flag for action in self._actions for flag in action.option_strings]
        for word in takewhile(lambda word: word != "--", words):
            flag = word.partition("=")[0]
            if flag.startswith("--") and " " not in word and flag not in known:
                close = nearest(flag, known)
                guess = f"Did you mean {close}?" if close else f"See `{self.prog} --help`."
                return f"unknown option {flag}. {guess}"
        return None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """The misspelling comes first, as it is why a required flag seems to be missing."""
        is_leaf = self._subparsers is None and not {"-h", "--help"} & set(args or ())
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
        help="STEVE-1's scale of classifier-free guidance; 0 is none (default: the checkpoint's)",
    )
    add("--mineclip", metavar="C", help="STEVE-1's MineCLIP, if its checkpoint holds none")
    add("--prior", metavar="C", help="STEVE-1's prior, if its checkpoint holds none")
