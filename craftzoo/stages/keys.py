"""Hashes of a stage's inputs and results, which show whether they have changed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from craftzoo.corpus.inputs import find_sources
from craftzoo.errors import InputError
from craftzoo.io.config_files import find_config
from craftzoo.io.files import content_key, digest, stamp
from craftzoo.io.ownership import RECEIPTS_FOLDER
from craftzoo.io.urls import comparable
from craftzoo.io.yaml_files import read_yaml
from craftzoo.recordings.reading import companions
from craftzoo.stages.plan import Stage

_WRITTEN = ("--out", "--cache", "--trainer.default_root_dir", "--record", "--memory")
_CONFIG = ("--config", "-c")
_READ_RECORDINGS = ("pack", "segment", "skills")
_MODEL_PATHS = ("init_from", "ckpt_path", "mineclip", "prior", "model_file")
_DATA_PATHS = ("root", "table", "embeddings")
_RESULTS = (
    "manifest.json",
    "last.ckpt",
    "segments.jsonl",
    "corrections.jsonl",
    "embeddings.json",
    "model.safetensors",
)
_CLASS_PATH = re.compile(r"(?<![\w./])(?!craftzoo\.)(?P<module>\w[\w.]*)[.:][A-Z]\w*")


def input_keys(stage: Stage, out: Path) -> dict[str, str]:
    """A hash for each config, path outside `out` and module of the user's that a stage names."""
    options = list(_options(stage))
    flagged = {option.lstrip("-").rpartition(".")[2] for option, _ in options}
    keys, paths, texts = {}, [], [*stage.portable]
    for option, value in options:
        if not value or "{out}" in value or option in _WRITTEN:
            continue
        if option in _CONFIG:
            config = read_yaml(find_config(value, "model"))
            keys[value] = digest(comparable(repr(config)))
            texts.append(repr(config))
            paths += [path for name, path in _paths_in(config) if path and name not in flagged]
        else:
            paths.append(value)
    keys |= {str(file): content_key(file) for file in _own_modules(" ".join(texts))}
    for value in paths:
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (`~word` is not an error here)
        if files := _outside(out, _files(path)):
            keys[value] = digest([stamp(file) for file in files])
        if stage.command[0] in _READ_RECORDINGS and (files := _outside(out, _recordings(path))):
            keys[f"a recording in {value}"] = digest([stamp(file) for file in files])
    return keys


def result_keys(folder: Path) -> dict[str, str]:
    """A hash for each file in a stage's folder that later stages read. Copying keeps it."""
    return {name: content_key(folder / name) for name in _RESULTS if (folder / name).is_file()}


def _options(stage: Stage) -> Iterator[tuple[str, str]]:
    """Each word with the one before it, or the two sides of `--option=value`."""
    for before, word in pairwise(stage.portable):
        option, _, value = word.partition("=") if word.startswith("--") else (before, "", word)
        yield option, value


def _paths_in(config: dict[str, object]) -> Iterator[tuple[str, str]]:
    data = config.get("data")
    data = data.get("init_args", data) if isinstance(data, dict) else None
    for section, names in ((config, _MODEL_PATHS), (data, _DATA_PATHS)):
        if isinstance(section, dict):
            yield from ((n, path) for n in names if isinstance(path := section.get(n), str))


def _own_modules(text: str) -> list[Path]:
    """The files in the current folder that class paths in `text` name, such as `mine.py`."""
    modules = (found["module"].replace(".", "/") for found in _CLASS_PATH.finditer(text))
    return [Path(f"{name}.py") for name in modules if os.path.isfile(f"{name}.py")]  # noqa: PTH113


def _files(path: Path) -> list[Path]:
    """The files under a folder, or those with a file's stem, such as `x.model` for `x.weights`."""
    try:
        if path.is_file():
            return [other for other in path.parent.iterdir() if other.stem == path.stem]
        found = path.glob("**/[!.]*") if path.is_dir() else ()
        return [file for file in found if file.parent.name != RECEIPTS_FOLDER]
    except OSError:  # a word too long to be a path
        return []


def _recordings(path: Path) -> list[Path]:
    """The files that the readers would open, including links' targets and logs elsewhere."""
    with suppress(InputError, OSError):
        if path.exists():
            videos = [Path(source.location) for source in find_sources(path)]
            return [file for video in videos for file in (video, *companions(video))]
    return []


def _outside(out: Path, files: list[Path]) -> list[Path]:
    out = out.resolve()
    return sorted(file for file in files if file.is_file() and out not in file.resolve().parents)
