"""Choosing what looks at the frames when there is no checkpoint."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from craftzoo.errors import InputError
from craftzoo.pipelines.team import Team
from craftzoo.segmentation.method import Method

if TYPE_CHECKING:
    from craftzoo.pipelines.segmenting.backbone import Backbone

NO_BACKBONE = "none"


class Viewer(NamedTuple):
    """A backbone, its name, and a warning if it stands in for another."""

    backbone: "Backbone"
    name: str
    warning: str | None = None


def check_backbone(name: str | None, method: Method, has_checkpoint: bool) -> None:
    if name is not None and not method.uses("features"):
        raise InputError(f"The method {method.name} uses no backbone. Leave out --backbone.")
    if name is not None and has_checkpoint:
        raise InputError("The checkpoint gives the features. Give it or --backbone, not both.")
    if name == NO_BACKBONE and method.needs("features"):
        raise InputError(f"The method {method.name} needs features. Choose another --backbone.")


def find_viewer(
    name: str | None,
    team: Team,
    cache: Path,
    device: str | None,
    precision: str,
    compile: bool,
    workers: int | None,
) -> Viewer | None:
    """The backbone of this `name`. If any rank lacks the default one, all take pixels."""
    if name == NO_BACKBONE:
        return None
    from craftzoo.pipelines.segmenting.backbone import (
        DEFAULT_BACKBONE,
        PIXELS,
        Backbone,
        pretrained_encoder,
    )

    problem = warning = None
    try:
        encoder = pretrained_encoder(name)
    except InputError as error:
        problem = error
    if problem := next(filter(None, team.gather(problem)), None):
        if name is not None:
            raise problem
        name, encoder = PIXELS, pretrained_encoder(PIXELS)
        warning = (
            f"The weights of {DEFAULT_BACKBONE} could not be downloaded, so frames were compared "
            f"by their pixels, which is cruder. Run again online, or give --backbone {PIXELS}."
        )
    backbone = Backbone(encoder, cache, device, precision, compile, workers)
    return Viewer(backbone, name or DEFAULT_BACKBONE, warning)
