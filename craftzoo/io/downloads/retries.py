"""Trying again after a failure that may pass, when the server allows it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import formatdate, mktime_tz, parsedate_tz
from typing import cast

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0  # seconds
LONGEST_REQUESTED_WAIT = 300.0


class RetryableError(Exception):
    """A failure that another attempt may not meet.

    Args:
        cause: What went wrong, as part of a sentence.
        wait: The seconds that the server asks for before the next attempt.
        most_attempts: For a failure that seldom passes, a lower limit than the caller's.
    """

    backs_off = True

    def __init__(self, cause: str, wait: float = 0.0, most_attempts: int | None = None) -> None:
        if wait > LONGEST_REQUESTED_WAIT:
            cause += f", and asks for a pause of {wait:,.0f} s"
        super().__init__(cause)
        self.wait, self.most_attempts = wait, most_attempts


def retrying(retries: int, sleep: Callable[[float], object]) -> Retrying:
    """A caller that repeats a function after a `RetryableError`, and raises the last one.

    The pauses double, and are never shorter than the server asks. If it asks for more than
    `LONGEST_REQUESTED_WAIT`, no further attempt is made.
    """
    backoff = wait_exponential(multiplier=FIRST_WAIT, max=LONGEST_WAIT)

    def should_stop(state: RetryCallState) -> bool:
        return state.attempt_number in (retries + 1, _error(state).most_attempts)

    def pause(state: RetryCallState) -> float:
        error = _error(state)
        return max(error.wait, backoff(state)) if error.backs_off else 0.0

    return Retrying(
        retry=retry_if_exception(_is_worth_waiting_for),
        stop=should_stop,
        wait=pause,
        sleep=cast(Callable[[float], None], sleep),
        reraise=True,
    )


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that `Retry-After` asks for. A date is read by the server's own clock."""
    value = headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, OverflowError):
        then = parsedate_tz(value)
        now = parsedate_tz(headers.get("Date") or formatdate())
        if then and now:
            return max(0.0, mktime_tz(then) - mktime_tz(now))
    return 0.0


def _is_worth_waiting_for(error: BaseException) -> bool:
    return isinstance(error, RetryableError) and error.wait <= LONGEST_REQUESTED_WAIT


def _error(state: RetryCallState) -> RetryableError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RetryableError)
    return error
