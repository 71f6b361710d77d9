"""OpenAI's `.model` files: pickled settings, read without importing or running anything."""

import io
import pickle
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError

# The published files describe their spaces with these classes. Nothing needs those descriptions.
_INERT = {("gym3.types", name) for name in ("DictType", "TensorType", "Discrete")}
_MAX_BYTES = 2**20  # The real ones have under 5 kB.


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


def read_model_file(path: Path) -> tuple[dict[str, Any], float]:
    """Return the network's settings and the temperature of its heads."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError("it is larger than 1 MB")
        settings = _Unpickler(io.BytesIO(data)).load()["model"]["args"]
        temperature = settings.get("pi_head_opts", {}).get("temperature", 1)
        return dict(settings["net"]["args"]), float(temperature)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # A damaged pickle can raise anything.
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: cannot be read as an OpenAI .model file ({cause}). Download it again."
        ) from error
