"""One recording as one WebDataset tar, whose bytes depend on nothing but the recording."""

import io
import json
import re
import zlib
from itertools import islice
from math import prod
from pathlib import Path, PurePosixPath
from tarfile import BLOCKSIZE, TarFile, TarInfo

import zstandard

from craftzoo import limits
from craftzoo.actions.custom import CustomSpace
from craftzoo.datamodules.encodings import ENCODINGS
from craftzoo.datamodules.manifest import SHARD_FOLDER, Entry
from craftzoo.datamodules.steps import steps_to_json
from craftzoo.io.files import digest
from craftzoo.recordings.checks import check_episode
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import NO_SIZE
from craftzoo.recordings.resize import Size

_SAMPLE = 128  # steps; a whole number of blocks in every encoding
_INDEX_MEMBER = "__index__"  # WebDataset passes over members that are named like this.


def shard_name(name: str) -> str:
    """The path of a recording's shard. Its stem has no dot: WebDataset would end the key there."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", PurePosixPath(name).stem).strip("_-")[:60]
    return f"{SHARD_FOLDER}/{readable or 'recording'}-{digest(name)[:12]}.tar"


def write_shard(path: Path, episode: Episode, encoding: str, size: Size) -> Entry:
    """Write `episode` to `path`, which the caller renames to the entry's `shard`."""
    check_episode(episode)
    size = size if episode.has_frames else NO_SIZE
    limits.check_limit("the number of steps", len(episode), limits.FRAMES, episode.name)
    limits.check_limit("the number of pixels in a frame", prod(size), limits.FRAME_PIXELS)
    codec, shard = ENCODINGS[encoding], shard_name(episode.name)
    frames = episode.frames.read(size=size)
    blocks = []
    with TarFile(path, "w") as tar:  # WebDataset's own writer would import PyTorch.
        for first in range(0, len(episode), _SAMPLE):
            steps = range(first, min(first + _SAMPLE, len(episode)))
            key = f"{PurePosixPath(shard).stem}-{first:07d}"
            row = steps_to_json(episode, steps) | {"size": size}
            _add(tar, f"{key}.json", _json(row))
            if not episode.has_frames:
                continue
            encoded = [
                codec.encode(list(islice(frames, codec.block))) for _ in steps[:: codec.block]
            ]
            offset = _add(tar, f"{key}.{codec.extension}", b"".join(encoded))
            for block in encoded:
                blocks.append((offset, len(block), zlib.crc32(block)))
                offset += len(block)
        layout = {"size": size, "encoding": encoding, "block": codec.block, "blocks": blocks}
        whole = steps_to_json(episode, range(len(episode))) | {"warnings": episode.warnings}
        text = _json(whole | layout)
        limits.check_limit("the size of its index", len(text), limits.JSON_BYTES, episode.name)
        index = zstandard.compress(text)
        index_offset = _add(tar, _INDEX_MEMBER, index)
    return Entry(
        name=episode.name,
        steps=len(episode),
        action_space=episode.action_space.name if episode.action_space else None,
        encoding=encoding,
        size=size,
        original_size=getattr(episode.frames, "original_size", episode.frames.size),
        shard=shard,
        bytes=path.stat().st_size,
        index=(index_offset, len(index)),
        digest=digest(index),
        game=episode.action_space if isinstance(episode.action_space, CustomSpace) else None,
        state=episode.state_names,
    )


def _add(tar: TarFile, name: str, content: bytes) -> int:
    """Add a member with no owner and no date, and return where its content starts."""
    member, offset = TarInfo(name), tar.offset + BLOCKSIZE
    member.size = len(content)
    tar.addfile(member, io.BytesIO(content))
    return offset


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
