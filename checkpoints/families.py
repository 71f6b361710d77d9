"""The families that a checkpoint can choose from. Nothing that a file names is ever imported."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.tensors import assemble
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting
from craftzoo.zoo.model import FORMAT

FAMILIES = {
    "vpt": ("craftzoo.zoo.vpt", "VPT"),
    "groot": ("craftzoo.zoo.groot", "GROOT"),
    "steve1": ("craftzoo.zoo.steve1", "STEVE1"),
    "steve1_prior": ("craftzoo.zoo.mineclip", "Prior"),
    "mineclip": ("craftzoo.zoo.mineclip", "MineCLIP"),
    "omnijarvis": ("craftzoo.zoo.omnijarvis", "OmniJARVIS"),
    "idm": ("craftzoo.zoo.idm", "IDM"),
    "crafting_meta_learning": ("craftzoo.zoo.crafting", "MetaLearning"),
    "crafting_self_attention": ("craftzoo.zoo.crafting", "SelfAttention"),
    "crafting_equivariant_map": ("craftzoo.zoo.crafting", "EquivariantMap"),
    "crafting_object_heads": ("craftzoo.zoo.crafting", "ObjectHeads"),
    "pointer": ("craftzoo.zoo.crafting", "Pointer"),
}
"""The module and class of each family, imported on first use."""


def family_class(family: str) -> Any:
    module, name = FAMILIES[family]
    return getattr(import_module(module), name)


def check_header(header: Any, source: object) -> None:
    """Refuse a `format` or `family` that came after this release."""
    with expecting(source, "a checkpoint that craftzoo wrote", "Copy or download it again."):
        check_format(header, FORMAT, source)
        if (family := header["family"]) not in FAMILIES:
            raise InputError(
                f"{source}: its model is a {family!r}, and this craftzoo knows "
                f"{', '.join(FAMILIES)}. Upgrade craftzoo."
            )


def build_family(
    family: str, settings: Mapping[str, Any], state: Mapping[str, Tensor], source: object
) -> Any:
    """A model of `family` from its constructor's arguments and its state dict."""
    # A user's own LightningCLI adds `_class_path` and `_instantiator`.
    arguments = {key: value for key, value in settings.items() if not str(key).startswith("_")}
    return assemble(family_class(family), arguments, state, source)
