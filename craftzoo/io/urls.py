"""URLs as they may be stored and shown: without their passwords and signatures."""

import hashlib
import os
import re
from typing import Any, TypeVar, cast
from urllib.parse import quote

from craftzoo.errors import InputError

T = TypeVar("T")

# People type passwords and paths unescaped, so a URL can hold spaces, quotes, / and @, and nothing
# marks its end in a text. Where there are two readings, the pattern takes the one that hides more.
_SCHEME = r"[a-z][a-z0-9+]{1,30}://"
_FIELD = r"[\w.-]+="  # of a query
_END = r"(?<!\\)(?P=quote)(?![^\s,:.)\]}]) | \s--\w"  # a closing quote, or a command's next flag
_BEFORE_QUERY = rf"(?:(?!{_END}|\b{_SCHEME}).)"  # one character of a login, a host or a path
_IN_QUERY = rf"(?:(?!{_END}|[,\s][\"']?(?:\w+::)*{_SCHEME}).)"
_URL = re.compile(
    rf"""
    (?P<before>(?P<quote>["'])[\w.=:-]{{0,80}}?)?
    (?P<scheme>\b(?!file:){_SCHEME}|\bhttps?:/)  # `Path` turns // into /
    (?:(?P<login>
        (?!(?:localhost|[\w-]+\.[\w.-]+):\d+(?:[\s/?#,'")]|[:.]\s))  # not a host and its port
        (?:\w+|(?:(?![/?#:\[]){_BEFORE_QUERY})*):  # a user's name
        (?!\s[^\s@]*\s)  # not "HOST: a sentence"
        (?!\d{{2,5}}(?:/[^@]*)?(?::\s|\?{_FIELD}) | \d{{2,5}}/[^@]*@[\w-]*$)  # not a port
        (?:(?!@){_BEFORE_QUERY})* (?:@(?:(?!\?{_FIELD}){_BEFORE_QUERY})*)?  # to the last @
        | [^\s/?#]*
    )@)?
    (?P<place>(?:(?!\?){_BEFORE_QUERY})*(?=\?{_FIELD}) | (?:(?![\s?]){_BEFORE_QUERY})*)
    (?P<query>
        \?(?!\s) (?:{_IN_QUERY}*&{_FIELD})?  # to the last field
        (?:(?![:.,]\s){_IN_QUERY})* (?<![\s?.,:;'")\]}}])  # and then to the end of the clause
    )?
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


def escape_login(address: str) -> str:
    """`address` as a client needs it, with the odd characters of its password escaped.

    Raises:
        InputError: A client could take a part of the password for the host, and so reveal it.
    """

    def replace(url: re.Match[str]) -> str:
        login, web = url["login"] or "", url["scheme"].lower().startswith("http")
        if web and re.search(r"(@.*|:\d+)[/?#]", login):
            advice = "In a password, write / as %2F, ? as %3F and # as %23. Elsewhere, @ is %40."
        elif not web and re.search(r"[/?#\[\]]|::", login):  # fsspec does not unescape these.
            variable = f"FSSPEC_{url['scheme'].removesuffix('://').upper()}_PASSWORD"
            advice = f"Leave the password out of it, and set {variable}."
        elif web and login:
            escaped = ":".join(quote(os.fsencode(part), safe="%") for part in login.split(":", 1))
            return url[0].replace(f"{login}@", f"{escaped}@", 1)
        else:
            return url[0]
        raise InputError(
            f"{without_secrets(address)}: it is unclear where the password in this URL ends. "
            f"{advice}"
        )

    return _URL.sub(replace, address)


def joined(folder: str, name: str) -> str:
    """The URL of `name` in the web folder `folder`, whose query stays at the end."""
    path, mark, query = escape_login(folder).partition("?")
    return f"{path.rstrip('/')}/{name}{mark}{query}"


def _public(url: re.Match[str]) -> str:
    scheme, login = url["scheme"], url["login"] or ""
    if scheme.lower().startswith("http"):  # There, a token often stands in for the user's name.
        login = ""
    elif scheme != "github://":  # whose `owner:repository@commit` holds no password
        login = login.partition(":")[0]
    return f"{url['before'] or ''}{scheme}{login}{'@' if login else ''}{url['place']}"
