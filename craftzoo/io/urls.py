"""URLs as they may be stored and shown: without their passwords and signatures."""

import hashlib
import re
from typing import Any, TypeVar, cast

T = TypeVar("T")

_URL = re.compile(
    r"""
    (?P<scheme>\b(?!file:)[a-z][a-z0-9+]{1,30}://|\bhttps?:/)  # `Path` turns // into /
    (?:(?P<login>
        [^\s/?#]*
        | [^\s/?#:@\[]*:(?!\d*(?:[\s/?#:,.'")]|$))[^\n@]*  # a password with an unescaped / or space
    )@)?
    (?P<place>(?:(?![a-z][a-z0-9+]{1,30}://)[^\s?"<>])*)
    (?P<query>\?(?:(?!,[a-z0-9+]+(?:://|::))[^\s"<>])+(?<![.,:;')\]}]))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SIGNED = re.compile(r"[?&][^&=]*(sig|token|key|auth|cred|pass|secret|hmac|jwt|expir)", re.I)


def without_secrets(value: T) -> T:
    """`value` without the password and the query of any URL in it.

    It may be a URL, a chain such as `filecache::https://...`, a text that mentions one, or lists,
    tuples and dicts of these. Every query goes, because a signature can have any name.
    """
    result: Any = value
    if isinstance(value, str):
        result = _URL.sub(_public, value)
    elif isinstance(value, dict):
        result = {without_secrets(key): without_secrets(item) for key, item in value.items()}
    elif isinstance(value, list):
        result = [without_secrets(item) for item in value]
    elif isinstance(value, tuple):
        result = tuple(without_secrets(item) for item in value)
    return cast(T, result)


def comparable(text: str) -> str:
    """`text` without secrets, for telling whether its URLs name the same data as before.

    A new password or signature leaves the result the same. Any other query, such as `?version=2`,
    may select the data, and so leaves a hash of itself.
    """

    def replace(url: re.Match[str]) -> str:
        if not url["query"] or _SIGNED.search(url["query"]):
            return _public(url)
        return f"{_public(url)}#{hashlib.sha256(ascii(url['query']).encode()).hexdigest()[:8]}"

    return _URL.sub(replace, text)


def joined(folder: str, name: str) -> str:
    """The URL of `name` in the web folder `folder`, whose query stays at the end."""
    path, mark, query = folder.partition("?")
    return f"{path.rstrip('/')}/{name}{mark}{query}"


def _public(url: re.Match[str]) -> str:
    scheme, login = url["scheme"], url["login"] or ""
    if scheme.lower().startswith("http"):  # There, a token often stands in for the user's name.
        login = ""
    elif scheme != "github://":  # whose `owner:repository@commit` holds no password
        login = login.partition(":")[0]
    return f"{scheme}{login}{'@' if login else ''}{url['place']}"
