"""How the segments' length depends on the threshold."""

from collections.abc import Sequence
from math import inf
from numbers import Real

import numpy as np

from craftzoo.errors import InputError
from craftzoo.pipelines.segmenting.cutter import Cutter
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import mean
from craftzoo.segmentation.method import Method

_FACTORS = (1 / 4, 1 / 2, 0.7, 1.4, 2, 4)  # of the gap in use
_QUANTILES = {"p10": 0.1, "median": 0.5, "p90": 0.9}


def check_sweep(sweep: bool | Sequence[float], method: Method) -> list[float]:
    """The gaps that were asked for by number."""
    if sweep and not method.has_gap:
        raise InputError(f"The method {method.name} has no threshold. Leave out --sweep.")
    gaps = [] if isinstance(sweep, bool) else list(sweep)
    for gap in gaps:
        if not (isinstance(gap, Real) and 0 <= float(gap) < inf):
            raise InputError(f"--sweep takes gaps of 0 or more, not {gap!r}.")
    return list(map(float, gaps))


def sweep_gaps(
    cutter: Cutter, sources: Sequence[Source], gaps: Sequence[float]
) -> list[dict[str, float]]:
    """A row for the gap in use and for each of `gaps`, or by default for some on both sides."""
    assert cutter.gap is not None
    around = [float(f"{cutter.gap * factor:.3g}") for factor in _FACTORS]
    rows = []
    for gap in sorted({cutter.gap, *(gaps or around)}):
        lengths = cutter.lengths(sources, gap)
        quantiles = {
            name: int(np.quantile(lengths or [0], share, method="nearest"))
            for name, share in _QUANTILES.items()
        }
        rows.append({"gap": gap, "segments": len(lengths), "mean": mean(lengths), **quantiles})
    return rows
