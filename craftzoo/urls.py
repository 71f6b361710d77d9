"""URLs as they may be stored and shown: without their passwords and signatures."""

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
_SIGNED = re.compile(r"[?&][^&=]*(sig|token|key|auth|credential|pass|secret|hmac|jwt)", re.I)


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


def unsigned_queries(text: str) -> list[str]:
    """The queries in `text` that seem to select data, as `?version=2` does, not to give access."""
    queries = (url["query"] for url in _URL.finditer(text))
    return [query for query in queries if query and not _SIGNED.search(query)]


def _public(url: re.Match[str]) -> str:
    scheme, login = url["scheme"], url["login"] or ""
    if scheme.lower().startswith("http"):  # There, a token often stands in for the user's name.
        login = ""
    elif scheme != "github://":  # whose `owner:repository@commit` holds no password
        login = login.partition(":")[0]
    return f"{scheme}{login}{'@' if login else ''}{url['place']}"
