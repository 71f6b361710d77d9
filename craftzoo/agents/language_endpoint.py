"""A language model behind an OpenAI-compatible `chat/completions` endpoint."""

import json
import os
import re
import ssl
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from http.client import HTTPException, HTTPResponse, InvalidURL
from threading import Thread
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from craftzoo.agents.language import LanguageError, LanguageModel, Message, excerpt
from craftzoo.documents import MALFORMED, parse_json
from craftzoo.downloads.connection import DownloadError, Setback, check_allowed
from craftzoo.errors import InputError

KEY = "CRAFTZOO_API_KEY"
_MOST_BYTES = 2**20
_PASSING = (408, 409, 425, 429)
_SHORTEST_SECRET = 8  # Local servers take stand-in keys such as "x", which any answer may hold.


class Endpoint(LanguageModel):
    """The key goes to this address alone: redirects are refused, and echoes of it are masked."""

    def __init__(self, model: str, address: str, *, timeout: float, retries: int) -> None:
        try:
            check_allowed(address)
        except DownloadError as error:  # Its message would repeat a password in the address.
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
        self._limit = "max_tokens"

    def complete(self, messages: Sequence[Message], max_tokens: int) -> str:
        deadline = time.monotonic() + self.timeout
        while True:
            body = {**self._settings, "messages": list(messages), self._limit: max_tokens}
            status, wait, data = self._post_by(deadline, json.dumps(body).encode())
            text = _masked(data.decode(errors="replace"))
            if status != 400 or not self._adapt(_field(text, "error", "param")):
                break
        if status == 200:
            return _content(text)
        said = _field(text, "error", "message") or text.strip()
        cause = f"the server answered {status}" + f", {excerpt(_masked(str(said)), 200)}" * bool(
            said
        )
        if status >= 500 or status in _PASSING:
            raise Setback(cause, wait)
        if status in (401, 403):
            advice = f"Check the key in {KEY}." if _key() else f"Put its key in {KEY}."
        elif status < 400:
            advice = "Redirects are not followed: give the final address."
        else:
            advice = "Check the model's name, and the address, which usually ends in /v1."
        raise LanguageError(f"{self.name}: {cause}. {advice}")

    def _adapt(self, refused: object) -> bool:
        """Reasoning models take no temperature, and have another name for the token limit."""
        if refused == self._limit == "max_tokens":
            self._limit = "max_completion_tokens"
            return True
        return refused == "temperature" and self._settings.pop("temperature", None) is not None

    def _post_by(self, deadline: float, body: bytes) -> tuple[int, float, bytes]:
        """A socket's timeout bounds each silence, not a slow look-up or a trickle of bytes."""
        reply: Future[tuple[int, float, bytes]] = Future()

        def post() -> None:
            try:
                reply.set_result(self._post(deadline, body))
            except Exception as error:
                reply.set_exception(error)

        Thread(target=post, daemon=True).start()
        try:
            return reply.result(deadline - time.monotonic())
        except (InvalidURL, UnicodeError):
            raise LanguageError(f"{self.name}: not a valid address. Check its spelling.") from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, ssl.SSLCertVerificationError):
                raise LanguageError(
                    f"{self.name}: the server's certificate is not trusted. If it is your own, "
                    "name it in SSL_CERT_FILE."
                ) from None
            if isinstance(reason, TimeoutError):
                raise Setback(f"no answer within {self.timeout:g} s") from None
            cause = getattr(reason, "strerror", None) or type(reason).__name__
            raise Setback(f"no answer ({cause})") from None

    def _post(self, deadline: float, body: bytes) -> tuple[int, float, bytes]:
        """The status, the seconds that the server asks to be left alone, and the reply."""
        headers = {"Content-Type": "application/json", "User-Agent": "craftzoo"}
        if key := _key():
            headers["Authorization"] = f"Bearer {key}"
        response: HTTPResponse | HTTPError
        try:
            response = urllib.request.build_opener(_NoRedirects).open(
                urllib.request.Request(self._url, body, headers), timeout=self.timeout
            )
        except HTTPError as error:
            response = error
        with response:
            data = bytearray()
            while block := response.read1(2**16):
                data += block
                if len(data) > _MOST_BYTES:
                    raise Setback(f"the answer was over {_MOST_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    raise TimeoutError
            wait = response.headers.get("Retry-After", "")
            return response.status or 0, float(wait) if wait.isdecimal() else 0.0, bytes(data)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _key() -> str:
    key = os.environ.get(KEY, "").strip()
    if not re.fullmatch(r"[!-~]*", key):  # The HTTP library's own refusal would print it.
        raise LanguageError(f"{KEY} holds characters that no key has. Set it again.")
    return key


def _masked(text: str) -> str:
    key = _key()
    return text.replace(key, "***") if len(key) >= _SHORTEST_SECRET else text


def _field(text: str, *path: str | int) -> Any:
    """What lies at `path` in a JSON text, or None."""
    with suppress(*MALFORMED):
        found = parse_json(text)
        for step in path:
            found = found[step]
        return found
    return None


def _content(text: str) -> str:
    """The answer, without the thinking that some servers leave before it."""
    message = _field(text, "choices", 0, "message")
    content = message.get("content") or "" if isinstance(message, dict) else None
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    if not isinstance(content, str):
        raise Setback(f"the server sent {excerpt(text)}, which is not a chat completion")
    return _masked(content).rpartition("</think>")[2].strip()
