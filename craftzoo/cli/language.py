"""The options that name a language model, for the commands that can ask one."""

from argparse import ArgumentParser, Namespace
from typing import Any

from craftzoo.agents.language import RETRIES, TIMEOUT, LanguageModel, language_model
from craftzoo.cli.playing import keywords
from craftzoo.errors import InputError


def add_language(parser: ArgumentParser, purpose: str) -> None:
    """`purpose` ends the sentence "a language model that ..."."""
    add = parser.add_argument
    add(
        "--language_model",
        metavar="NAME",
        help=f"a language model that {purpose}: a Hub id, a folder, or its name at --endpoint",
    )
    add(
        "--endpoint",
        metavar="URL",
        help="an OpenAI-compatible server, such as http://localhost:8000/v1; its key is read from "
        "CRAFTZOO_API_KEY",
    )
    add(
        "--language_timeout",
        type=float,
        default=TIMEOUT,
        metavar="S",
        help="seconds for one answer (default: %(default)g)",
    )
    add(
        "--language_retries",
        type=int,
        default=RETRIES,
        metavar="N",
        help="further tries after an answer that fails or is refused (default: %(default)s)",
    )


def chosen_language(args: Namespace, device: str = "cpu") -> LanguageModel | None:
    """The model that the options name, if any."""
    if args.language_model is None:
        if args.endpoint is not None:
            raise InputError(
                "--endpoint needs --language_model, the name of a model that it serves."
            )
        return None
    return language_model(
        args.language_model,
        endpoint=args.endpoint,
        timeout=args.language_timeout,
        retries=args.language_retries,
        device=device,
    )


def keywords_with_language(args: Namespace) -> dict[str, Any]:
    """`keywords`, with the language model itself in place of the options that describe it."""
    describing = ("endpoint", "language_timeout", "language_retries")
    others = {key: value for key, value in keywords(args).items() if key not in describing}
    return others | {"language_model": chosen_language(args, args.device)}
