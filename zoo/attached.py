"""Trained models that another model holds, frozen, and saves in its own checkpoint."""

from collections.abc import Mapping
from typing import Any, TypeVar

from craftzoo.errors import InputError
from craftzoo.zoo.model import Model

M = TypeVar("M", bound=Model)


def frozen(kind: type[M], settings: Mapping[str, Any]) -> M:
    """Build a frozen model. Calling this keeps Lightning from saving the caller's arguments too."""
    return kind(**settings).requires_grad_(False).eval()


def check_attachable(model: Model) -> None:
    """Refuse a user's subclass, because its holder's checkpoint would load it as its base class."""
    if "class" in model.header:
        raise InputError(
            f"{model.class_path} is your own class, and only built-in models can be attached to "
            "another. Copy its weights into the built-in class first."
        )
