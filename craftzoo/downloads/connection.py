"""One HTTP request, what its answer says about the file, and the ways it can fail."""

import base64
import os
import re
import socket
import ssl
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException, HTTPResponse, InvalidURL
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from craftzoo.errors import InputError

OFFLINE = "CRAFTZOO_OFFLINE"
TIMEOUT = 30.0  # seconds of silence
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_PASSING = (408, 425, 429)


class DownloadError(InputError):
    """A file that could not be fetched. `cause` is the reason alone, without the way out."""

    def __init__(self, url: str, cause: str, advice: str) -> None:
        super().__init__(f"{url}: {cause}. {advice}")
        self.cause = cause


class Unavailable(DownloadError):
    """The host answers, but does not have the file or will not give it."""


class Absent(Unavailable):
    """The host says that there is no such file, or has it empty. Its other files may be fine."""


class Setback(Exception):
    """A failure that another attempt may not meet, after `wait` seconds if the host asks so."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


class UnknownHost(Setback):
    """Its name cannot be looked up, as on a machine with no network."""


@dataclass(frozen=True)
class Version:
    """What a host says of a file, which tells whether two answers are parts of the same one.

    Attributes:
        size: In bytes.
        tag: Its ETag, or else the time of its last change.
        checksum: As `ALGORITHM:HEX`.
    """

    size: int | None
    tag: str | None
    checksum: str | None


@dataclass(frozen=True)
class Answer:
    """The bytes of a file from `start` on."""

    start: int
    version: Version
    response: HTTPResponse

    def blocks(self) -> Iterator[bytes]:
        try:
            while block := self.response.read1(2**20):
                yield block
        except (OSError, HTTPException) as error:
            raise Setback(f"the connection broke ({type(error).__name__})") from error


@contextmanager
def request(url: str, start: int = 0) -> Iterator[Answer]:
    """Ask for the bytes of `url` from `start` on. A host may send all of them instead."""
    headers = {"User-Agent": "craftzoo"} | ({"Range": f"bytes={start}-"} if start else {})
    redirects = _Redirects()
    with _open(url, headers, redirects) as response:
        if response.headers.get_content_type() == "text/html":
            raise Unavailable(url, "the host sent a web page, not the file", "Try it in a browser.")
        start, size = 0, response.length
        if response.status == 206:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if not span:
                raise Setback("the host sent a part of the file without saying which")
            start, size = int(span[1]), int(span[2])
        tag = response.headers.get("ETag") or response.headers.get("Last-Modified")
        checksum = redirects.checksum or _checksum(response.headers, whole=response.status == 200)
        yield Answer(start, Version(size, tag, checksum), response)


def is_offline() -> bool:
    return os.environ.get(OFFLINE, "") not in ("", "0")


def check_allowed(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise DownloadError(url, "not an http or https address", "Give one that is.")
    if is_offline() and parts.hostname not in _THIS_MACHINE:
        raise DownloadError(url, f"{OFFLINE} is set", "Unset it to download.")


class _Redirects(urllib.request.HTTPRedirectHandler):
    """The Hugging Face Hub gives a file's checksum with the redirect to where it is stored."""

    checksum: str | None = None

    def redirect_request(
        self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str
    ) -> urllib.request.Request | None:
        check_allowed(newurl)
        self.checksum = self.checksum or _checksum(headers, whole=False)
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _open(url: str, headers: Mapping[str, str], redirects: _Redirects) -> HTTPResponse:
    check_allowed(url)
    opener = urllib.request.build_opener(redirects)
    try:
        response: HTTPResponse = opener.open(
            urllib.request.Request(url, headers=dict(headers)), timeout=TIMEOUT
        )
    except HTTPError as error:
        error.close()
        if error.code == 416 and "Range" in headers:  # The file has become shorter.
            return _open(url, {k: v for k, v in headers.items() if k != "Range"}, redirects)
        cause = f"the host answered {error.code} {error.reason}"
        if error.code in (404, 410):
            raise Absent(url, cause, "The file may have been moved or withdrawn.") from None
        if error.code < 500 and error.code not in _PASSING:
            raise Unavailable(url, cause, "The host, or a proxy, refuses it.") from None
        wait = error.headers.get("Retry-After", "")
        raise Setback(cause, float(wait) if wait.isdecimal() else 0.0) from None
    except (InvalidURL, UnicodeError) as error:
        raise DownloadError(url, "not a valid address", "Check its spelling.") from error
    except (OSError, HTTPException) as error:
        reason = getattr(error, "reason", error)
        if isinstance(reason, ssl.SSLCertVerificationError):
            advice = "If a proxy signs your connections, name its certificate in SSL_CERT_FILE."
            raise DownloadError(url, "the host's certificate is not trusted", advice) from error
        if isinstance(reason, socket.gaierror):
            raise UnknownHost("the host was not found; this machine may be offline") from error
        raise Setback(f"no answer ({reason})") from error
    return response


def _checksum(headers: Message, *, whole: bool) -> str | None:
    """The Hub's SHA-256 of a file, or the MD5 that Azure, which hosts OpenAI's files, may keep."""
    if found := re.fullmatch(r'"?([0-9a-f]{64})"?', headers.get("X-Linked-Etag", "")):
        return f"sha256:{found[1]}"
    encoded = headers.get("Content-MD5" if whole else "x-ms-blob-content-md5", "")
    with suppress(ValueError):
        if len(md5 := base64.b64decode(encoded)) == 16:
            return f"md5:{md5.hex()}"
    return None
