"""Cache keys that follow a user's own code, so that no result is reused after an edit."""

import marshal
import pickle
from collections.abc import Iterator
from dataclasses import asdict
from inspect import getmodule, isfunction
from pathlib import Path
from sysconfig import get_path
from types import ModuleType
from uuid import uuid4

from craftzoo.io.files import digest
from craftzoo.segmentation.detector import Detector

_INSTALLED = tuple(map(get_path, ("stdlib", "purelib", "platlib")))
_PLAIN = (int, float, str, tuple)


def detector_key(detector: Detector) -> str:
    """A digest of an unfitted detector's settings, attributes and code.

    If the attributes cannot be pickled, the key is new each time, and no result is reused.
    """
    try:
        state = pickle.dumps(detector.__getstate__())
    except (pickle.PicklingError, TypeError, AttributeError):
        return uuid4().hex
    return digest(asdict(detector.settings), state, code_key(type(detector)))


def code_key(kind: type) -> str:
    """A digest of a class's module, its bases' modules, and the user's modules that they import.

    craftzoo's own classes count by name alone. A class with no source file, as in a notebook, gets
    a new key each time.
    """
    parts = [f"{kind.__module__}.{kind.__qualname__}".encode()]
    ours = [base for base in kind.__mro__ if _is_ours(base.__module__)]
    own = [base for base in kind.__mro__[:-1] if not any(issubclass(one, base) for one in ours)]
    modules = list(dict.fromkeys(map(getmodule, own)))
    for module in modules:  # It grows as imports are found.
        if module is None or not (file := Path(getattr(module, "__file__", None) or "")).is_file():
            return uuid4().hex
        parts.append(file.read_bytes())
        if _is_local(module):
            parts += _loaded_code(module)
            named = (v for v in vars(module).values() if isinstance(v, ModuleType) or callable(v))
            imported = dict.fromkeys(filter(None, map(getmodule, named)))
            modules += [one for one in imported if _is_local(one) and one not in modules]
    return digest(*parts, *(part for base in own for part in _loaded_code(base)))


def _loaded_code(owner: ModuleType | type) -> Iterator[bytes]:
    """The functions and constants in memory, which lag behind an edited file until a reload."""
    for name, value in vars(owner).items():
        if isfunction(value):
            yield marshal.dumps(value.__code__, 2)  # Later versions depend on reference counts.
        elif isinstance(value, _PLAIN) and not name.startswith("__"):
            yield repr(value).encode()


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "craftzoo"


def _is_local(module: ModuleType) -> bool:
    """Whether it is a user's own file, and not part of an installed package."""
    file = getattr(module, "__file__", None)
    return bool(file) and not (str(file).startswith(_INSTALLED) or _is_ours(module.__name__))
