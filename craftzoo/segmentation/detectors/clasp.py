"""ClaSP (Ermshaus et al. 2023), by `claspy`: cut where a classifier tells the two sides apart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Cuts, Detector, Signals
from craftzoo.segmentation.detectors.rows import ANY_SIGNAL, best_rows
from craftzoo.segmentation.detectors.windows import WINDOW, in_windows

_WINDOW = 2 * WINDOW  # Its test of significance needs many steps.
_MOST_COLUMNS = 16
_NARROWEST = 3  # claspy's least width of a subsequence
_WIDTHS_IN_A_SEGMENT = 5  # at least: claspy's `excl_radius`


class ClaSP(Detector):
    """Binary segmentation by the classification score profile. It finds its own number of cuts.

    With `mean_length`, it is told that number, and its subsequences are kept narrow enough for it.
    """

    uses = ANY_SIGNAL

    def __init__(self) -> None:
        if not find_spec("claspy"):
            raise InputError(
                "The method clasp needs the package claspy. Install it with "
                "pip install 'craftzoo[clasp]', or choose another `method`."
            )

    def detect(self, signals: Signals) -> Cuts:
        rows, frames = best_rows(signals)
        length = self.settings.mean_length
        steps = length and length * len(rows) / max(signals.length, 1)
        cuts = in_windows(len(rows), lambda a, b: self._search(rows[a:b], steps), _WINDOW)
        return [int(frame) for frame in frames[cuts]]

    def _search(self, rows: NDArray[np.floating[Any]], mean_steps: float | None) -> list[int]:
        from claspy.segmentation import BinaryClaSPSegmentation
        from claspy.window_size import suss

        if len(rows) < 2 * _NARROWEST * _WIDTHS_IN_A_SEGMENT or not (series := _series(rows)).size:
            return []
        with _contained():
            told: dict[str, Any] = {}
            if mean_steps:
                own = min(suss(column) // 2 for column in series.T)
                widest = int(mean_steps / 2 / _WIDTHS_IN_A_SEGMENT)
                told = {
                    "n_segments": max(round(len(rows) / mean_steps), 1),
                    "window_size": max(min(own, widest), _NARROWEST),
                    "validation": None,
                }
            search = BinaryClaSPSegmentation(n_jobs=1, **told)
            return list(search.fit_predict(series))


def _series(rows: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """The columns that vary, or their principal components if there are many."""
    from sklearn.decomposition import PCA

    series = rows[:, np.ptp(rows, axis=0) > 0].astype(np.float64)
    if series.shape[1] > _MOST_COLUMNS:
        series = PCA(_MOST_COLUMNS, random_state=0).fit_transform(series)
        series = series[:, series.std(axis=0) > 1e-6 * series[:, 0].std()]
    return np.ascontiguousarray(series)


@contextmanager
def _contained() -> Iterator[None]:
    """claspy seeds NumPy's global generator, and warns of every series too short to cut."""
    state = np.random.get_state()
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    finally:
        np.random.set_state(state)
