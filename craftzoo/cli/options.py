"""Types for options that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError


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
    return int(match[1]), int(match[2] or match[1])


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
