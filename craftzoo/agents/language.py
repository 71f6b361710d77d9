"""Asking a language model, in a bounded time, for an answer that is checked before it is used."""

import math
from collections.abc import Callable, Sequence
from time import sleep
from typing import Literal, TypedDict, TypeVar

from craftzoo.downloads.connection import Setback
from craftzoo.errors import InputError

__all__ = ["LanguageError", "LanguageModel", "language_model"]

TIMEOUT, RETRIES = 60.0, 2
FIRST_WAIT, LONGEST_WAIT = 1.0, 10.0  # seconds
_MOST_CHARACTERS_A_TOKEN = 32
_Value = TypeVar("_Value")


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class LanguageError(InputError):
    """A language model that gave no usable answer."""


class Refused(LanguageError):
    """It answered, but no answer passed the check. `answers` holds each, with its fault."""

    def __init__(self, name: str, answers: Sequence[tuple[str, str]]) -> None:
        text, fault = answers[-1]
        super().__init__(
            f"{name}: no usable answer in {_tries(len(answers))}. The last was {excerpt(text)}: "
            f"{fault.rstrip('.')}. Try a larger model, or do without one."
        )
        self.answers = tuple(answers)


class LanguageModel:
    """What every kind of model shares: tries, time limits and the checking of answers.

    A subclass gives `complete`. A question takes at most `retries + 1` tries of `timeout` seconds,
    with at most ten seconds between them.

    Args:
        name: What results call the model. It holds no secret.
        timeout: Seconds for one whole answer.
        retries: Further tries after one that fails or is refused.
    """

    def __init__(self, name: str, *, timeout: float = TIMEOUT, retries: int = RETRIES) -> None:
        if not 0 < timeout < math.inf or retries < 0:
            raise InputError(
                f"{name}: the timeout must be a number of seconds above 0 and the retries 0 or "
                f"more, not {timeout} and {retries}."
            )
        self.name, self.timeout, self.retries = name, timeout, retries

    def complete(self, messages: Sequence[Message], max_tokens: int) -> str:
        """One try at the next message. Raises `Setback` if another try might do better."""
        raise NotImplementedError

    def ask(
        self,
        question: str,
        accept: Callable[[str], _Value],
        *,
        system: str = "",
        examples: Sequence[tuple[str, str]] = (),
        max_tokens: int = 256,
    ) -> _Value:
        """What `accept` makes of the first answer that it does not refuse.

        Args:
            question: The user's message.
            accept: Parses an answer, or raises `ValueError` with its fault, which the model is
                told before it tries again. `str` accepts anything.
            system: What the model is told first.
            examples: Earlier questions, with the answers to imitate.
            max_tokens: An answer is cut off after this many.

        Raises:
            LanguageError: If the tries run out, or the model cannot be asked at all.
        """
        messages = [Message(role="system", content=system)] if system else []
        for asked, answered in examples:
            messages += [_user(asked), _assistant(answered)]
        messages.append(_user(question))
        refused: list[tuple[str, str]] = []
        for tried in range(self.retries + 1):
            try:
                text = self.complete(messages, max_tokens)[: max_tokens * _MOST_CHARACTERS_A_TOKEN]
            except Setback as setback:
                if tried == self.retries:
                    raise LanguageError(
                        f"{self.name}: {setback}, in the last of {_tries(tried + 1)}. Check that "
                        "the model is running, or allow it more time."
                    ) from None
                sleep(min(max(setback.wait, FIRST_WAIT * 2**tried), LONGEST_WAIT))
                continue
            try:
                return accept(text)
            except ValueError as fault:
                refused.append((text, str(fault)))
                again = f"That cannot be used: {str(fault).rstrip('.')}. Answer again.\n{question}"
                messages += [_assistant(text or "(nothing)"), _user(again)]
        raise Refused(self.name, refused)


def language_model(
    name: str,
    *,
    endpoint: str | None = None,
    timeout: float = TIMEOUT,
    retries: int = RETRIES,
    device: str = "cpu",
) -> LanguageModel:
    """A model to `ask`. Nothing is loaded or sent before the first question.

    Args:
        name: A Hub id or a folder for `transformers`, or the model's name at `endpoint`.
        endpoint: The base address of an OpenAI-compatible server, such as
            `http://localhost:8000/v1`. Its key, if it needs one, is read from `CRAFTZOO_API_KEY`.
        timeout: Seconds for one whole answer. Loading a model does not count.
        retries: Further tries after one that fails or is refused.
        device: Where a `transformers` model runs.
    """
    if "://" in name:
        raise InputError(
            "A language model's name cannot be an address. Give the address as the endpoint, and "
            "as the name what the server calls the model."
        )
    if endpoint is not None:
        from craftzoo.agents.language_endpoint import Endpoint

        return Endpoint(name, endpoint, timeout=timeout, retries=retries)
    from craftzoo.agents.language_local import LocalModel

    return LocalModel(name, device=device, timeout=timeout, retries=retries)


def excerpt(text: str, length: int = 120) -> str:
    """The start of someone else's text, quoted, and safe to print on one line."""
    return repr(text[:length] + "..." * (len(text) > length))


def _tries(count: int) -> str:
    return "1 try" if count == 1 else f"{count} tries"


def _user(text: str) -> Message:
    return Message(role="user", content=text)


def _assistant(text: str) -> Message:
    return Message(role="assistant", content=text)
