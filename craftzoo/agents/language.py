"""Asking a language model, in a bounded time, for an answer that is checked before it is used."""

import math
from collections.abc import Callable, Sequence
from time import sleep
from typing import Literal, TypedDict, TypeVar

from craftzoo.errors import InputError
from craftzoo.io.downloads.retries import RetryableError, retrying

__all__ = ["LanguageError", "LanguageModel", "language_model"]

TIMEOUT, RETRIES = 60.0, 2
THINKING_TOKENS = 25_000  # A reasoning model's thinking counts against the limit on its answer.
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


class _UnacceptedError(RetryableError):
    """An answer that failed the check. The model is told why, and asked again at once."""

    backs_off = False


class LanguageModel:
    """What every kind of model shares: tries, time limits and the checking of answers.

    A subclass implements `complete`. A question takes at most `retries + 1` tries of `timeout`
    seconds, with the pauses between them that a busy server asks for.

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
        """One try at the next message. Raises `RetryableError` if another try might do better."""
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
        """Ask until `accept` can parse an answer, and return what it parsed.

        Args:
            question: The user's message.
            accept: Parses an answer, or raises `ValueError` with its fault, which the model is
                told before it tries again. `str` accepts anything.
            system: What the model is told first.
            examples: Earlier questions, with the answers to imitate.
            max_tokens: The length that an answer should fit in. Thinking does not count.

        Raises:
            LanguageError: If the tries run out, or the model cannot be asked at all.
        """
        messages = [Message(role="system", content=system)] if system else []
        for asked, answered in examples:
            messages += [_user(asked), _assistant(answered)]
        messages.append(_user(question))
        refused: list[tuple[str, str]] = []

        def attempt() -> _Value:
            text = self.complete(messages, max_tokens)[: max_tokens * _MOST_CHARACTERS_A_TOKEN]
            try:
                return accept(text)
            except ValueError as fault:
                refused.append((text, str(fault)))
                again = f"That cannot be used: {str(fault).rstrip('.')}. Answer again.\n{question}"
                messages.extend([_assistant(text or "(nothing)"), _user(again)])
                raise _UnacceptedError(str(fault)) from None

        retry = retrying(self.retries, sleep)
        try:
            return retry(attempt)
        except _UnacceptedError:
            raise Refused(self.name, refused) from None
        except RetryableError as error:
            tries = _tries(retry.statistics["attempt_number"])
            raise LanguageError(
                f"{self.name}: {error}, in the last of {tries}. Check that the model is running, "
                "allow it more time, or try later."
            ) from None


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
