"""A predictor that is loaded only when there is work for it. A finished run needs no PyTorch."""

from collections.abc import Callable
from typing import Any


class Deferred:
    """Stands in for the object that `build` makes. The `known` attributes do not need it."""

    def __init__(self, build: Callable[[], object], **known: object) -> None:
        vars(self).update(known, _build=build)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._build(), name)
