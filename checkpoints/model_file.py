"""OpenAI's `.model` files: pickled settings, read without importing or running anything."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

from craftzoo import limits
from craftzoo.checkpoints.sizes import check_settings
from craftzoo.errors import InputError
from craftzoo.io.documents import read_bytes

# The published files describe their spaces with these classes. Nothing needs those descriptions.
_INERT = {("gym3.types", name) for name in ("DictType", "TensorType", "Discrete")}


class _Ignored:
    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in _INERT:
            raise pickle.UnpicklingError(f"it would run {module}.{name}, which is refused")
        return type(name, (_Ignored,), {})


def _check_opcodes(data: bytes) -> None:
    """The unpickler reserves memory for any length or memo index that the file declares."""
    for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
        if count > limits.OPCODES:
            raise ValueError(f"it has more than the limit of {limits.OPCODES:,} opcodes")
        declared = {"PUT": count, "LONG_BINPUT": count, "FRAME": len(data)}
        if isinstance(argument, int) and argument > declared.get(opcode.name, argument):
            raise ValueError(f"its opcode {opcode.name} points outside the file")


def read_model_file(path: Path) -> tuple[dict[str, Any], float]:
    """Return the network's settings and the temperature of its heads."""
    try:
        data = read_bytes(path, limits.SETTINGS_BYTES)
        _check_opcodes(data)
        settings = _Unpickler(io.BytesIO(data)).load()["model"]["args"]
        check_settings(settings["net"]["args"], others=None)
        temperature = settings.get("pi_head_opts", {}).get("temperature", 1)
        return dict(settings["net"]["args"]), float(temperature)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # A damaged pickle can raise anything.
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: cannot be read as an OpenAI .model file ({cause}). Download it again."
        ) from error
