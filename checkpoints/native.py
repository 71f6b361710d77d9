"""Our own `.ckpt`: Lightning's dict, with a header that has a format version and a family."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.families import class_for, is_built_in
from craftzoo.checkpoints.sizes import check_settings
from craftzoo.checkpoints.tensors import assemble, building, is_state_dict, match_tensors, read_data
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting
from craftzoo.zoo.model import FORMAT, Model, stored_split

SUFFIX = ".ckpt"
LAST_NAME = f"last{SUFFIX}"
"""The name of a fit's latest checkpoint."""

ModelClass = str | type[Model] | None
"""A model's class, its class path, or None for the class that the file's family names."""


def read_native(path: Path) -> dict[str, Any]:
    """The contents of one of our checkpoints, checked to be complete and of a known format."""
    return check_native(read_data(path), path)


def check_native(saved: Any, path: Path) -> dict[str, Any]:
    header = saved.get("craftzoo") if isinstance(saved, dict) else None
    if not isinstance(header, dict):
        raise InputError(
            f"{path}: not a checkpoint that craftzoo wrote. Give one from `craftzoo fit`, OpenAI's "
            ".weights file, or MineStudio's Hub folder."
        )
    check_header(header, path)
    settings, state = saved.get("hyper_parameters"), saved.get("state_dict")
    if not (isinstance(settings, dict) and is_state_dict(state)):
        raise InputError(f"{path}: its settings or weights are missing. Give another checkpoint.")
    return dict(saved)


def check_header(header: Any, source: object) -> None:
    """Refuse a header that is damaged, or whose `format` is newer than this release."""
    with expecting(source, "a checkpoint that craftzoo wrote", "Copy or download it again."):
        check_format(header, FORMAT, source)
        if not (isinstance(header["family"], str) and isinstance(header.get("class", ""), str)):
            raise TypeError("its family or class is not text")


def build_native(saved: dict[str, Any], source: object, model_class: ModelClass = None) -> Any:
    """The model in what `read_native` returned. If the fit averaged weights, it has the average."""
    kind = class_for(saved["craftzoo"], model_class, source)
    model = build_model(kind, saved["hyper_parameters"], saved["state_dict"], source)
    model.fit_split = stored_split(saved)
    return model


def build_model(
    kind: type[Model], settings: Mapping[str, Any], state: Mapping[str, Tensor], source: object
) -> Any:
    """A model from its constructor's arguments and its state dict."""
    # A user's own LightningCLI adds `_class_path` and `_instantiator`.
    arguments = {key: value for key, value in settings.items() if not str(key).startswith("_")}
    if is_built_in(kind):
        return assemble(kind, arguments, state, source)
    with building(source):  # Not on the meta device, which the user's code may not expect.
        check_settings(arguments)
        model = _construct(kind, arguments)
    model.load_state_dict(match_tensors(model, state, source))
    return model.eval()


def _construct(kind: type[Model], settings: Mapping[str, Any]) -> Model:
    """Call a user's constructor with those of its saved `settings` that it accepts.

    Lightning also saves the arguments that a constructor passes to its base class, as in
    `super().__init__("crafter")`. The constructor must still give those the saved values.
    """
    accepted = dict(settings)
    while True:
        try:
            model = kind(**accepted)
            break
        except TypeError as error:
            refused = re.search(r"(?:multiple values for|unexpected)[ a-z]* '(\w+)'", str(error))
            if not refused or refused[1] not in accepted:
                raise
            del accepted[refused[1]]
    for name in sorted(settings.keys() - accepted.keys()):
        built = model.hparams.get(name)
        if name not in model.hparams or (name in model.architecture and built != settings[name]):
            raise InputError(f"{kind.__name__} no longer accepts {name}={settings[name]!r}")
    return model
