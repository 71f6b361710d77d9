"""Choosing the class that loads a checkpoint. A class path in a file is never imported."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from craftzoo.errors import InputError
from craftzoo.plugins import find_class, registered

if TYPE_CHECKING:
    from craftzoo.zoo.model import Model

FAMILIES = {
    "vpt": "craftzoo.zoo.vpt:VPT",
    "groot": "craftzoo.zoo.groot:GROOT",
    "steve1": "craftzoo.zoo.steve1:STEVE1",
    "steve1_prior": "craftzoo.zoo.mineclip:Prior",
    "mineclip": "craftzoo.zoo.mineclip:MineCLIP",
    "omnijarvis": "craftzoo.zoo.omnijarvis:OmniJARVIS",
    "idm": "craftzoo.zoo.idm:IDM",
    "crafting_meta_learning": "craftzoo.zoo.crafting:MetaLearning",
    "crafting_self_attention": "craftzoo.zoo.crafting:SelfAttention",
    "crafting_equivariant_map": "craftzoo.zoo.crafting:EquivariantMap",
    "crafting_equivariant": "craftzoo.zoo.crafting:Equivariant",
    "crafting_object_heads": "craftzoo.zoo.crafting:ObjectHeads",
    "pointer": "craftzoo.zoo.crafting:Pointer",
}
"""The class of each built-in family. Packages add others as `craftzoo.models` entry points."""


class ModelClassNeeded(InputError):
    """A checkpoint holds a model of the user's own class, and the caller did not give the class."""


def find_model_class(name: "str | type[Model]") -> "type[Model]":
    """The class for a family such as `vpt`, or for a class path such as `mine.Reflex`."""
    from craftzoo.zoo.model import Model  # `craftzoo list` reads FAMILIES without PyTorch.

    if isinstance(name, str):
        return find_class(name, "model", FAMILIES, Model)
    if not (isinstance(name, type) and issubclass(name, Model)):
        raise InputError("`model_class` must be a subclass of Model or Policy, or a class path.")
    return name


def class_for(
    header: Mapping[str, Any], model_class: "str | type[Model] | None", source: object
) -> "type[Model]":
    """The class to build for a file with this `header`: `model_class`, or a registered one."""
    family, saved_by = header["family"], header.get("class")
    name = saved_by and saved_by.rpartition(".")[2]
    if model_class is not None:
        given = find_model_class(model_class)
        if saved_by:  # Only the name is compared, because a class may move to another module.
            fits = any(base.__name__ == name and not is_built_in(base) for base in given.__mro__)
        else:
            fits = family not in FAMILIES or issubclass(given, find_model_class(family))
        if not fits:
            raise InputError(
                f"{source}: it holds a model of {_held(header)}, and {given.__name__} is neither "
                "that nor a subclass of it. Correct `model_class`, or leave it out."
            )
        return given
    known = registered("model", FAMILIES)
    if not saved_by and family in known:
        return find_model_class(family)
    # A user's subclass of VPT inherits the family `vpt`, so here the class itself has to match.
    for short_name, path in known.items():
        if saved_by and path.replace(":", ".").endswith(f".{name}"):
            found = find_model_class(short_name)
            if f"{found.__module__}.{found.__qualname__}" == saved_by:
                return found
    raise ModelClassNeeded(
        f"{source}: it holds a model of {_held(header)}, which is not part of craftzoo. A "
        "checkpoint never chooses what is imported, so name the class yourself with "
        "`model_class`, as module.Class."
    )


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("craftzoo.")


def _held(header: Mapping[str, Any]) -> str:
    noun = "class" if header.get("class") else "family"
    return f"the {noun} {header[noun]!r:.200}"
