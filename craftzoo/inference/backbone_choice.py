"""Choosing what looks at the frames when there is no checkpoint."""

from pathlib import Path
from typing import TYPE_CHECKING

from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.errors import InputError
from craftzoo.segmentation.method import Method

if TYPE_CHECKING:
    from craftzoo.inference.backbone import Backbone

NO_BACKBONE = "none"


def check_backbone(name: str | None, method: Method, has_checkpoint: bool) -> None:
    if name is not None and not method.uses("features"):
        raise InputError(f"The method {method.name} uses no backbone. Leave out --backbone.")
    if name is not None and has_checkpoint:
        raise InputError("The checkpoint gives the features. Give it or --backbone, not both.")
    if name == NO_BACKBONE and method.needs("features"):
        raise InputError(f"The method {method.name} needs features. Choose another --backbone.")


def find_backbone(
    name: str | None,
    team: ProcessGroup,
    cache: Path,
    device: str | None,
    precision: str,
    compile: bool,
    workers: int | None,
) -> "Backbone | None":
    """The backbone of this `name`. If any rank cannot have it, all of them raise that error."""
    if name == NO_BACKBONE:
        return None
    from craftzoo.inference.backbone import (
        DEFAULT_BACKBONE,
        Backbone,
        pretrained_encoder,
    )

    name, problem = name or DEFAULT_BACKBONE, None
    try:
        encoder = pretrained_encoder(name)
    except InputError as error:
        problem = error
    if problem := next(filter(None, team.gather(problem)), None):
        raise problem
    return Backbone(name, encoder, cache, device, precision, compile, workers)
