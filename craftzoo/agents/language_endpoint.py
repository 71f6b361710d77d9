"""A language model behind an OpenAI-compatible `chat/completions` endpoint."""

import os
import re
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlsplit

from craftzoo.agents.language import THINKING_TOKENS, LanguageError, LanguageModel, Message, excerpt
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, parse_json
from craftzoo.io.downloads.connection import DownloadError, check_allowed, is_temporary, request
from craftzoo.io.downloads.retries import RetryableError, retry_after

KEY = "CRAFTZOO_API_KEY"
_MOST_BYTES = 2**20
_SHORTEST_SECRET = 8  # Local servers take stand-in keys such as "x", which any answer may hold.


class _Reply(NamedTuple):
    status: int
    wait: float  # the seconds that the server asks for before another request
    text: str

    def field(self, *path: str | int) -> Any:
        """What lies at `path` in the JSON body, or None."""
        with suppress(*MALFORMED):
            found = parse_json(self.text)
            for step in path:
                found = found[step]
            return found
        return None


class Endpoint(LanguageModel):
    """The key goes to this address alone: redirects are refused, and echoes of it are masked."""

    def __init__(self, model: str, address: str, *, timeout: float, retries: int) -> None:
        try:
            check_allowed(address)
        except DownloadError as error:  # The address may hold a password, even with no scheme.
            raise InputError(
                f"The language model's endpoint cannot be used: {error.cause}. It should look "
                "like http://localhost:8000/v1."
            ) from None
        parts = urlsplit(address)
        if "@" in parts.netloc:
            raise InputError(
                f"The language model's endpoint has a password in it. Put the key in {KEY}."
            )
        base = parts.path.rstrip("/").removesuffix("/chat/completions")
        name = f"{model} at {parts.scheme}://{parts.netloc}{base}"
        super().__init__(name, timeout=timeout, retries=retries)
        self._url = parts._replace(path=f"{base}/chat/completions", fragment="").geturl()
        self._settings: dict[str, object] = {"model": model, "temperature": 0}
        self._limit_name: str | None = "max_tokens"
        self._thinking_tokens = 0

    def complete(self, messages: Sequence[Message], max_tokens: int) -> str:
        deadline = time.monotonic() + self.timeout
        while True:
            body = {**self._settings, "messages": list(messages)}
            if self._limit_name:
                body[self._limit_name] = max_tokens + self._thinking_tokens
            reply = self._post_by(deadline, body)
            if not self._adapt(reply):
                return self._answer(reply) if reply.status == 200 else self._fail(reply)

    def _adapt(self, reply: _Reply) -> bool:
        """Change the settings to suit a reasoning model, if `reply` shows a need. True if so."""
        refused = reply.field("error", "param") if reply.status == 400 else None
        if refused == self._limit_name == "max_tokens" and not self._thinking_tokens:
            self._limit_name, self._thinking_tokens = "max_completion_tokens", THINKING_TOKENS
        elif refused == "temperature" and "temperature" in self._settings:
            del self._settings["temperature"]
        elif reply.field("choices", 0, "finish_reason") == "length" and not self._thinking_tokens:
            self._thinking_tokens = THINKING_TOKENS
        elif reply.status in (400, 422) and self._thinking_tokens and self._limit_name:
            self._limit_name = None  # The model's context is shorter, so the server sets the limit.
        else:
            return False
        return True

    def _answer(self, reply: _Reply) -> str:
        """The answer, without the thinking that some servers leave before it."""
        message = reply.field("choices", 0, "message")
        content = message.get("content") or "" if isinstance(message, dict) else None
        if isinstance(content, list):
            parts = (part for part in content if isinstance(part, dict))
            content = "".join(str(part.get("text", "")) for part in parts)
        finish_reason = reply.field("choices", 0, "finish_reason")
        if finish_reason == "content_filter":
            cause = "the server's content filter withheld the answer"
        elif not isinstance(content, str):
            sent = excerpt(reply.text)
            raise RetryableError(f"the server sent {sent}, which is not a chat completion")
        elif refusal := message.get("refusal"):
            cause = f"the model refused to answer, saying {excerpt(_masked(str(refusal)), 200)}"
        elif finish_reason == "length":
            cause = "the model ran out of tokens before it finished its answer"
        else:
            return _masked(content).rpartition("</think>")[2].strip()
        raise LanguageError(f"{self.name}: {cause}. Choose another model.")

    def _fail(self, reply: _Reply) -> NoReturn:
        cause = f"the server answered {reply.status}"
        if said := reply.field("error", "message") or reply.text.strip():
            cause += f", {excerpt(_masked(str(said)), 200)}"
        kinds = reply.field("error", "code"), reply.field("error", "type")
        if reply.status == 402 or "insufficient_quota" in kinds:
            advice = f"The account's quota is spent. Add credit, or put another key in {KEY}."
        elif reply.status == 409 or is_temporary(reply.status):
            raise RetryableError(cause, reply.wait)
        elif reply.status in (401, 403):
            advice = f"Check the key in {KEY}." if _key() else f"Put its key in {KEY}."
        elif reply.status < 400:
            advice = "Redirects are not followed: give the final address."
        else:
            advice = "Check the model's name, and the address, which usually ends in /v1."
        raise LanguageError(f"{self.name}: {cause}. {advice}")

    def _post_by(self, deadline: float, body: object) -> _Reply:
        """httpx's timeout bounds each silence, not a slow look-up or a trickle of bytes."""
        reply: Future[_Reply] = Future()

        def post() -> None:
            try:
                reply.set_result(self._post(deadline, body))
            except Exception as error:
                reply.set_exception(error)

        Thread(target=post, daemon=True).start()
        try:
            return reply.result(deadline - time.monotonic())
        except DownloadError as error:
            raise LanguageError(f"{self.name}: {error.cause}. {error.advice}") from None
        except TimeoutError:
            raise RetryableError(f"no answer within {self.timeout:g} s") from None

    def _post(self, deadline: float, body: object) -> _Reply:
        headers = {"Authorization": f"Bearer {key}"} if (key := _key()) else {}
        silence = self.timeout + 1  # The deadline comes first. This only ends the thread.
        with request("POST", self._url, json=body, headers=headers, timeout=silence) as response:
            data = bytearray()
            for block in response.iter_raw():
                data += block
                if len(data) > _MOST_BYTES:
                    raise RetryableError(f"the answer was over {_MOST_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    raise TimeoutError
        text = _masked(data.decode(errors="replace"))
        return _Reply(response.status_code, retry_after(response.headers), text)


def _key() -> str:
    key = os.environ.get(KEY, "").strip()
    if not re.fullmatch(r"[!-~]*", key):  # The HTTP library's own refusal would print it.
        raise LanguageError(f"{KEY} holds characters that no key has. Set it again.")
    return key


def _masked(text: str) -> str:
    key = _key()
    return text.replace(key, "***") if len(key) >= _SHORTEST_SECRET else text
