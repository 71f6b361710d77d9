"""Reading YAML as people mean it, within the stated limits.

PyYAML follows YAML 1.1, where `1e-4` is text, `010` is 8, `1:30` is 90, a folder called
`2024-05-01` is a date, and the last of two equal keys wins. None of that holds here.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from craftzoo import limits
from craftzoo.io.documents import expecting, read_bytes

_TAG = "tag:yaml.org,2002:"
_DIGITS = r"(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:_[0-9]{3})+)"
_WHOLE = re.compile(rf"[-+]?(?:{_DIGITS}|0x[0-9a-fA-F]+)")
_FLOAT = re.compile(
    rf"[-+]?(?:(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\.inf|\.Inf|\.INF)"
    r"|\.nan|\.NaN|\.NAN"
)
_POWER = re.compile(r"[-+]?[0-9](?:\.[0-9]+)?[eE]\+?(?:0?[1-9]|1[0-4])")  # `max_steps: 2.5e5`
_NO_BREAK_SPACE = re.compile(r"^ *(?:- +)?(?:[\w.+-]+:)?\xa0", re.MULTILINE)  # from a web page
_PLAIN_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "str", "seq", "map")}


def read_yaml(path: Path) -> dict[Any, Any]:
    """The mapping in a YAML file, or an `InputError` that names the file and the line."""
    with expecting(path, "valid YAML", "Fix the file."):
        document = parse_yaml(read_bytes(path, limits.SETTINGS_BYTES))
        if not isinstance(document, dict):
            raise ValueError("it must be lines of `name: value`")
        return document


def parse_yaml(text: str | bytes) -> Any:
    """Plain values only. Raises one of `documents.MALFORMED` for anything else."""
    try:
        return _Loader(text).get_single_data()
    except yaml.MarkedYAMLError as error:
        raise ValueError(_located(error)) from error
    except yaml.reader.ReaderError as error:
        raise ValueError(
            f"character {error.position + 1:,} cannot be read; save it as UTF-8"
        ) from error


def _located(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        problem = "it has a tab, where YAML needs spaces"
    elif error.context and error.context_mark:
        problem += f", {error.context} from line {error.context_mark.line + 1}"
    elif error.context:
        problem += f", {error.context}"
    return f"line {error.problem_mark.line + 1}: {problem}" if error.problem_mark else problem


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        if pasted := _NO_BREAK_SPACE.search(self.buffer):
            line = self.buffer.count("\n", 0, pasted.start()) + 1
            raise ValueError(f"line {line}: it has a no-break space, where YAML needs a plain one")
        self._open = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # size and depth, aliases written out

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if tag.removeprefix(_TAG) in ("null", "bool", "merge"):
            return tag
        if _WHOLE.fullmatch(value) or (_POWER.fullmatch(value) and float(value).is_integer()):
            return _TAG + "int"
        return _TAG + ("float" if _FLOAT.fullmatch(value) else "str")

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        where = f"line {event.start_mark.line + 1}"
        too_deep = ValueError(f"{where}: it is nested deeper than the limit of {limits.NESTING}")
        if self._open > limits.NESTING:
            raise too_deep
        self._open += 1
        node = super().compose_node(parent, index)
        self._open -= 1
        assert node is not None
        if isinstance(event, yaml.AliasEvent):
            if node not in self._extents:
                raise ValueError(f"{where}: *{event.anchor} is used inside itself")
            return node
        if node.tag not in _PLAIN_TAGS and node.tag != _TAG + "merge":
            raise ValueError(f"{where}: the tag {node.tag.replace(_TAG, '!!')} is not allowed")
        if isinstance(node, yaml.MappingNode):
            _refuse_repeats(node)
        size, depth = self._extents[node] = self._extent(node)
        if depth > limits.NESTING:
            raise too_deep
        if size > limits.SETTINGS_BYTES:
            raise ValueError(
                f"{where}: its aliases make it larger than the limit of "
                f"{limits.SETTINGS_BYTES:,} bytes"
            )
        return node

    def _extent(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return len(node.value) + 1, 0
        pairs = isinstance(node, yaml.MappingNode)
        parts = [part for pair in node.value for part in pair] if pairs else node.value
        sizes, depths = zip((1, 0), *(self._extents[part] for part in parts), strict=True)
        return sum(sizes), max(depths) + 1


def _whole_number(loader: _Loader, node: yaml.ScalarNode) -> int:
    return int(float(node.value)) if _POWER.fullmatch(node.value) else int(node.value, 0)


_Loader.add_constructor(_TAG + "int", _whole_number)


def _refuse_repeats(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            line = key.start_mark.line + 1
            if key.value in lines:
                raise ValueError(
                    f"{key.value!r} is given twice, on lines {lines[key.value]} and {line}"
                )
            lines[key.value] = line
