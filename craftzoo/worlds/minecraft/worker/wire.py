"""Messages between craftzoo and its worker: two lengths, a JSON object, and a frame's bytes."""

from __future__ import annotations

import json
import struct
from typing import IO, Any

GREETING = b"craftzoo-minecraft-worker-1\n"
"""Ends whatever a Python, or a wrapper around it, printed before the worker took over."""

_LENGTHS = struct.Struct("<II")
_MOST_BYTES = 2**26


def send(stream: IO[bytes], message: dict[str, Any], pixels: bytes = b"") -> None:
    text = json.dumps(message).encode()
    stream.write(_LENGTHS.pack(len(text), len(pixels)) + text + pixels)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Raises `EOFError` if the other side has gone, and `ValueError` if it sent something else."""
    lengths = _LENGTHS.unpack(_read(stream, _LENGTHS.size))
    if max(lengths) > _MOST_BYTES:
        raise ValueError("not a message")
    return json.loads(_read(stream, lengths[0])), _read(stream, lengths[1])


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
