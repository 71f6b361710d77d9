"""Damaging a valid file, as bytes or as the values that it holds."""

import copy
import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

import yaml

_NUMBERS = (0, -1, 1, 2, 255, 2**16, 10**6, 10**9, 2**31, 2**63, -(2**63), 10**30, 10**400)
_FRACTIONS = (0.5, -0.0, 1e-300, 1e9, 1e308, float("inf"), float("-inf"), float("nan"))
_TEXTS = ("", " ", "\0", "\n", "\ud800", "é²٣", "..", "../x", "/", "~x", "pipe:true", "x" * 5000)
_VALUES = (*_NUMBERS, *_FRACTIONS, *_TEXTS, None, True, False, [], {}, [[]], [None], {"": {}})
_SYNTAX = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#&'*,-.:;[\\]{|}\x80\xff09e"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\x1f\x8b", b"\xff" * 4, b"9" * 12, b"null", b"NaN", b"1e999"),
    *(b"&a ", b"*a", b"<<: ", b"!!int ", b"!!set ", b"? ", b"---\n", b"{out}", b"{here}", b"--"),
]


class Codec(NamedTuple):
    """A format, as the way from its bytes to lists and dicts, and back."""

    loads: Callable[[bytes], Any]
    dumps: Callable[[Any], bytes]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _csv(rows: Any) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return _encoded(text.getvalue())


JSON = Codec(json.loads, lambda value: json.dumps(value).encode())
JSON_LINES = Codec(
    lambda data: [json.loads(line) for line in data.splitlines()],
    lambda rows: b"".join(JSON.dumps(row) + b"\n" for row in rows),
)
YAML = Codec(yaml.safe_load, lambda value: yaml.safe_dump(value, sort_keys=False).encode())
CSV = Codec(lambda data: list(csv.reader(data.decode().splitlines())), _csv)
WORDS = Codec(
    lambda data: [line.split() for line in data.decode().splitlines()],
    lambda lines: _encoded("\n".join(" ".join(map(str, line)) for line in lines)),
)


def mutated(data: bytes, codec: Codec | None, random: Random) -> bytes:
    """One to three changes: in two of three cases to its values, if it has a `codec`."""
    changes = random.choice((1, 1, 2, 3))
    if codec and random.random() < 2 / 3:
        holder = [codec.loads(data)]
        for _ in range(changes):
            _change_value(holder, random)
        with suppress(TypeError, ValueError, IndexError, RecursionError, csv.Error):
            return codec.dumps(holder[0])  # If the format cannot hold it, its bytes are changed.
    for _ in range(changes):
        data = _change_bytes(data, random)
    return data


def _change_bytes(data: bytes, random: Random) -> bytes:
    start = random.randint(0, len(data))
    end = start + random.choice((1, 1, 1, 2, 4, 8, 64, 1024))
    head, part, tail = data[:start], data[start:end], data[end:]
    token = random.choice(_SYNTAX)
    changes = (
        lambda: head,
        lambda: head + tail,
        lambda: head + random.randbytes(len(part)) + tail,
        lambda: head + bytes(byte ^ 1 << random.randrange(8) for byte in part) + tail,
        lambda: head + bytes(len(part)) + tail,
        lambda: head + token + part + tail,
        lambda: head + token + data[start + len(token) :],
        lambda: head + token * random.choice((200, 20_000)) + part + tail,
        lambda: head + part * random.choice((2, 100)) + tail,
        lambda: head + tail + part,
        lambda: data.decode(errors="replace").encode(random.choice(("utf-16", "utf-16-be"))),
        lambda: gzip.compress(data, mtime=0),
    )
    return random.choices(changes, weights=(*[3] * 10, 1, 1))[0]()


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each container with each of its keys."""
    pending = [holder]
    while pending:
        container = pending.pop()
        for key in list(container) if isinstance(container, dict) else range(len(container)):
            yield container, key
            if isinstance(container[key], dict | list):
                pending.append(container[key])


def _change_value(holder: list[Any], random: Random) -> None:
    if not (places := list(_places(holder))):
        return
    named = [place for place in places if isinstance(place[0], dict)]  # Long lists would win.
    (container, key), (other, other_key) = random.choices(
        random.choice((places, named or places)), k=2
    )
    value, odd = container[key], copy.deepcopy(random.choice(_VALUES))
    kind = random.randrange(10)
    if kind == 0:
        del container[key]
    elif kind == 1 and isinstance(container, dict):
        container[random.choice((_near(key, random), random.choice(_NUMBERS)))] = container.pop(key)
    elif kind == 1:
        container[key:key] = [copy.deepcopy(value) for _ in range(random.choice((1, 30)))]
    elif kind == 2:
        container[key] = copy.deepcopy(other[other_key])
    elif kind == 3:
        for _ in range(random.choice((1, 1, 1, 150))):
            container[key] = random.choice(([container[key]], {"kind": container[key]}))
    else:
        container[key] = odd if kind < 7 else _near(value, random)


def _near(value: Any, random: Random) -> Any:
    """Something of the same type, which gets past the first checks."""
    if isinstance(value, str):
        words = re.split(r"(\W)", value)
        place, syntax = random.randrange(len(words)), random.choice(_SYNTAX).decode("latin-1")
        number = str(random.choice((*_NUMBERS, *_FRACTIONS)))
        words[place] = random.choice((words[place][:-1], random.choice(words), syntax, number))
        return "".join(words)
    if isinstance(value, int) and not isinstance(value, bool):
        return random.choice((value + 1, value - 1, -value, value * 1000, *_NUMBERS))
    if isinstance(value, list):
        return random.choice((value[:-1], value[::-1], value[:1] * 3))
    return random.choice(_FRACTIONS)
