"""`learnt.safetensors`: a fitted `sbd-plus`, as arrays and JSON. Opening it runs no code."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from craftzoo import limits
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, parse_json
from craftzoo.io.files import write_bytes
from craftzoo.segmentation.detectors.plus.cues import Cues
from craftzoo.segmentation.detectors.plus.descriptors import Scales
from craftzoo.segmentation.detectors.plus.detector import SBDPlus
from craftzoo.segmentation.detectors.plus.metric import Metric
from craftzoo.segmentation.detectors.plus.model import Model
from craftzoo.segmentation.detectors.plus.movements import Speed
from craftzoo.segmentation.detectors.plus.weighting import Weights
from craftzoo.segmentation.examples.forest import Forest
from craftzoo.segmentation.examples.learning import Learnt

FORMAT = 1
_KIND = "craftzoo-learnt"
_CLASSES = {
    kind.__name__: kind for kind in (Cues, Forest, Learnt, Metric, Model, Scales, Speed, Weights)
}

Arrays = dict[str, NDArray[Any]]


def write_learnt(path: Path, detector: SBDPlus, models: Mapping[str, Any]) -> None:
    """Save a fitted detector. `models` names the checkpoint or backbone that gave its signals."""
    arrays: Arrays = {}
    content = _flatten({"models": detector.models, "learnt": detector.learnt}, arrays)
    header = {"kind": _KIND, "format": FORMAT, "signals_from": models, "content": content}
    write_bytes(path, save(arrays, metadata={"craftzoo": json.dumps(header)}))


def read_learnt(path: Path) -> tuple[SBDPlus, dict[str, Any]]:
    """The detector, which will not be fitted again, and the `models` that it was saved with."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the one that a run with `examples` wrote.")
    limits.check_limit("its size in bytes", path.stat().st_size, limits.JSON_BYTES, path)
    with expecting(path, "what `segment` learnt from examples", "Run with `examples` again."):
        try:
            with safe_open(path, "numpy") as file:
                header = parse_json((file.metadata() or {})["craftzoo"])
                check_format(header, FORMAT, path, kind=_KIND)
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise ValueError(error) from error
        content, detector = _restore(header["content"], arrays), SBDPlus()
        detector.models, detector.learnt = content["models"], content["learnt"]
        detector.is_frozen = True
        return detector, dict(header["signals_from"])


def _flatten(value: Any, arrays: Arrays) -> Any:
    """A JSON value, in which each array, dataclass and mapping is tagged with what it is."""
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return {"array": name}
    if is_dataclass(value):
        own = {field.name: _flatten(getattr(value, field.name), arrays) for field in fields(value)}
        return {type(value).__name__: own}
    if isinstance(value, Mapping):
        return {"dict": {key: _flatten(inner, arrays) for key, inner in value.items()}}
    return value.item() if isinstance(value, np.generic) else value


def _restore(value: Any, arrays: Arrays) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "array":
        return arrays[content]
    inner = {key: _restore(one, arrays) for key, one in content.items()}
    return inner if tag == "dict" else _CLASSES[tag](**inner)
