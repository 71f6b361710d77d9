"""Translating the keys of our state dicts to those of published files."""

import re
from collections.abc import Iterable

Renames = tuple[tuple[str, str], ...]
"""Regular expressions over our keys, each with its published spelling. They apply in order."""

BLOCK_RENAMES: Renames = (
    (r"(blocks\.\d+)\.norm\.", r"\1.pre_r_ln."),
    (r"\.attention\.(q|k|v)[a-z]+\.", r".r.orc_block.\1_layer."),
    (r"\.attention\.mixture\.", ".r.orc_block.r_layer."),
    (r"\.attention\.output\.", ".r.orc_block.proj_layer."),
    (r"\.attention\.curves$", ".r.orc_block.b_nd"),
    (r"\.expand\.", ".mlp0."),
    (r"\.contract\.", ".mlp1.layer."),
)
HEAD_RENAMES: Renames = (
    (r"^heads\.(\w+)\.", r"pi_head.\1.linear_layer."),
    (r"^value\.linear\.", "value_head.linear."),
    (r"^value\.", "value_head.normalizer."),
)


def rename(key: str, renames: Renames) -> str:
    for pattern, replacement in renames:
        key = re.sub(pattern, replacement, key)
    return key


def count_layers(keys: Iterable[str], prefix: str) -> int:
    """The length of the list of layers whose keys start with `prefix`, such as `blocks.`."""
    return len({key.removeprefix(prefix).split(".")[0] for key in keys if key.startswith(prefix)})
