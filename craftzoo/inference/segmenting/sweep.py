"""How the segments' length depends on the threshold."""

from collections.abc import Sequence

import numpy as np

from craftzoo.errors import InputError
from craftzoo.inference.segmenting.cutter import Cutter
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import mean
from craftzoo.segmentation.method import LARGEST, Method, checked_number

_FACTORS = (1 / 4, 1 / 2, 0.7, 1.4, 2, 4)  # of the gap in use
_QUANTILES = {"p10": 0.1, "median": 0.5, "p90": 0.9}


def check_sweep(sweep: bool | Sequence[float], method: Method) -> list[float]:
    """The gaps that were asked for by number."""
    if sweep and not method.has_gap:
        raise InputError(f"The method {method.name} has no threshold. Leave out --sweep.")
    gaps = [] if isinstance(sweep, bool) else list(sweep)
    return [checked_number("sweep", gap, float, 0, LARGEST) for gap in gaps]


def sweep_gaps(
    cutter: Cutter, sources: Sequence[Source], gaps: Sequence[float]
) -> list[dict[str, float]]:
    """A row for the gap in use and for each of `gaps`, or by default for some on both sides."""
    assert cutter.gap is not None
    around = [min(float(f"{cutter.gap * factor:.3g}"), LARGEST) for factor in _FACTORS]
    rows = []
    for gap in sorted({cutter.gap, *(gaps or around)}):
        lengths = cutter.lengths(sources, gap)
        quantiles = {
            name: int(np.quantile(lengths or [0], share, method="nearest"))
            for name, share in _QUANTILES.items()
        }
        rows.append({"gap": gap, "segments": len(lengths), "mean": mean(lengths), **quantiles})
    return rows
