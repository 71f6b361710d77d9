"""HTTP requests through httpx, with its failures turned into messages."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from craftzoo.errors import InputError, causes
from craftzoo.io.downloads.retries import RetryableError
from craftzoo.io.urls import escape_login, without_secrets

if TYPE_CHECKING:  # Most commands make no request, and need not wait for it to load.
    import httpx

OFFLINE = "CRAFTZOO_OFFLINE"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_PASSING = (408, 425, 429)


class DownloadError(InputError):
    """A file that could not be fetched. `cause` is the reason alone, without the way out."""

    def __init__(self, url: str, cause: str, advice: str) -> None:
        super().__init__(f"{without_secrets(url)}: {cause}. {advice}")
        self.cause, self.advice = cause, advice


class Absent(DownloadError):
    """The host says that there is no such file, or has it empty. Its other files may be fine."""


def is_offline() -> bool:
    return os.environ.get(OFFLINE, "") not in ("", "0")


def is_temporary(status: int) -> bool:
    """Whether the same request may get a better status later."""
    return status >= 500 or status in _PASSING


def check_allowed(url: str) -> None:
    url = escape_login(url)
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise DownloadError(url, "not an http or https address", "Give one that is.")
    if is_offline() and parts.hostname not in _THIS_MACHINE:
        raise DownloadError(url, f"{OFFLINE} is set", "Unset it to download.")


@contextmanager
def request(method: str, url: str, **options: Any) -> Iterator["httpx.Response"]:
    """A response whose body is yet to be read. `options` are those of `httpx.Client.stream`.

    Raises:
        RetryableError: The connection failed, before the response or within its body.
        DownloadError: Another attempt would fail in the same way.
    """
    import httpx

    check_allowed(url := escape_login(url))
    try:
        with _client(url) as client, client.stream(method, url, **options) as response:
            yield response
    except (httpx.InvalidURL, httpx.TooManyRedirects, UnicodeError):
        raise DownloadError(url, "not a valid address", "Check its spelling.") from None
    except httpx.RequestError as error:
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes(error)):
            advice = "If it is your own or your proxy's, name it in SSL_CERT_FILE."
            raise DownloadError(url, "the host's certificate is not trusted", advice) from None
        if any(isinstance(cause, socket.gaierror) for cause in causes(error)):
            unknown = "the host was not found; this machine may be offline"
            raise RetryableError(unknown, most_attempts=3) from None
        if isinstance(error, httpx.TimeoutException):
            raise RetryableError("no answer in time") from None
        raise RetryableError(f"no answer, or only part of one ({type(error).__name__})") from None


def _client(url: str) -> "httpx.Client":
    import httpx

    try:
        return httpx.Client(
            headers={"User-Agent": "craftzoo", "Accept-Encoding": "identity"},
            verify=ssl.create_default_context(),  # the system's certificates, not only certifi's
            event_hooks={"request": [lambda sent: check_allowed(str(sent.url))]},  # redirects too
        )
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        cause = f"the proxy settings cannot be used ({without_secrets(str(error))})"
        raise DownloadError(url, cause, "Check HTTPS_PROXY, ALL_PROXY and NO_PROXY.") from None
