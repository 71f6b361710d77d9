"""The constructor arguments of `segment`'s detector, as flags of that command."""

from argparse import ArgumentError, ArgumentParser
from collections.abc import Sequence
from inspect import signature
from typing import TYPE_CHECKING, Any

from craftzoo.cli.options import CommandParser
from craftzoo.errors import InputError

if TYPE_CHECKING:
    import jsonargparse

    from craftzoo.segmentation.detector import Detector

_PREFIX = "method."  # of their names in the parsed arguments


def add_detector_flags(parser: CommandParser, words: Sequence[str]) -> None:
    """Add the flags of the `--method` among `words`. `take_detector` checks their values."""
    finder = ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--method", nargs="?")
    if (method := finder.parse_known_args(words)[0].method) is None:
        return
    from craftzoo.segmentation.methods import detector_class

    if not signature(kind := detector_class(method)).parameters:
        return
    group = parser.add_argument_group(f"settings of {method}")
    for action in _typed_parser(kind)._actions:
        if (flag := f"--{action.dest}") not in action.option_strings:
            continue
        if flag in parser.flags_of(words):
            raise InputError(
                f"{method} has a setting named {action.dest}, and so has `craftzoo segment`. "
                "Rename yours. A detector finds the shared settings in self.settings."
            )
        is_switch = isinstance(action.default, bool)
        switch: dict[str, Any] = {"nargs": "?", "const": "true"} if is_switch else {}
        default = "" if action.default is None else f" (default: {action.default})"
        text = f"{action.help or ''}{default}".replace("%", "%%")
        group.add_argument(flag, dest=_PREFIX + action.dest, metavar="X", help=text, **switch)


def take_detector(options: dict[str, Any]) -> "Detector":
    """Build the detector `options["method"]`, and remove its settings from `options`."""
    from craftzoo.segmentation.methods import detector_class

    kind = detector_class(options["method"])
    own = [name for name in options if name.startswith(_PREFIX)]
    words = [f"--{name.removeprefix(_PREFIX)}={options.pop(name)}" for name in own]
    parser = _typed_parser(kind)
    try:
        return kind(**parser.instantiate(parser.parse_args(words)))
    except (ArgumentError, ValueError) as error:
        raise InputError(f"{options['method']}: {' '.join(str(error).split())}") from error


def _typed_parser(kind: type) -> "jsonargparse.ArgumentParser":
    import jsonargparse

    parser = jsonargparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_class_arguments(kind, fail_untyped=False, instantiate=False)
    return parser
