"""The other models that a fit of STEVE-1 or OmniJARVIS keeps in its checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.loading import load, load_family
from craftzoo.checkpoints.native import SUFFIX
from craftzoo.errors import InputError
from craftzoo.zoo.mineclip import MineCLIP, Prior
from craftzoo.zoo.model import Model
from craftzoo.zoo.omnijarvis import OmniJARVIS
from craftzoo.zoo.steve1 import STEVE1

_FAMILIES = {"mineclip": MineCLIP.family, "prior": Prior.family}


def find_companions(settings: Mapping[str, Any], model: Model, last: Path) -> dict[str, Any]:
    """Those that the flags name, and otherwise those in the checkpoint that the fit resumes."""
    named = [role for role in _FAMILIES if settings[role]]
    resumed = Path(settings["ckpt_path"] or last).expanduser()
    resumes = resumed.suffix == SUFFIX and resumed.is_file()
    if not isinstance(model, STEVE1):
        if named:
            raise InputError(f"Only STEVE-1 takes a {named[0]}. Leave out --{named[0]}.")
        if isinstance(model, OmniJARVIS) and resumes:
            return {"source": load_family(resumed, model.family)}
        return {}
    found = {role: load_family(settings[role], _FAMILIES[role]) for role in named}
    if len(found) < len(_FAMILIES) and resumes:
        before = load(resumed)
        found = {role: getattr(before, role, None) for role in _FAMILIES} | found
    return found


def attach(model: Model, companions: Mapping[str, Any]) -> None:
    if companions and isinstance(model, STEVE1 | OmniJARVIS):
        model.attach(**companions)
