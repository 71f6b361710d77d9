"""The methods by name: how each is built, and what it reads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from craftzoo.segmentation.detector import Detector, PredictiveDetector, TunableDetector
from craftzoo.segmentation.detectors import baselines
from craftzoo.segmentation.detectors.bottom_up import Agglomerative, BytePairs
from craftzoo.segmentation.detectors.change_points import ChangePoints
from craftzoo.segmentation.detectors.plus.detector import SBDPlus
from craftzoo.segmentation.detectors.sbd import SBD
from craftzoo.segmentation.detectors.upstream import UpstreamSBD

if TYPE_CHECKING:
    from craftzoo.segmentation.method import Method

FIXED_LENGTH = 128

AnyDetector = Detector | TunableDetector | PredictiveDetector


class Kind(NamedTuple):
    """One method.

    Attributes:
        needs: What it cannot do without, of `predictor`, `actions`, `events`, `rewards`, `features`
            and `labels`.
        likes: What else it uses if it is there.
        has_gap: Whether its threshold is for users to set.
    """

    build: Callable[["Method"], AnyDetector]
    needs: tuple[str, ...] = ()
    likes: tuple[str, ...] = ()
    has_gap: bool = True


def _resizable(detector: Detector) -> Callable[["Method"], AnyDetector]:
    return lambda method: baselines.Resized(detector) if method.mean_length else detector


def _plus(m: "Method") -> SBDPlus:
    return SBDPlus(
        length=m.mean_length, events=m.events, shortest=m.min_length, longest=m.max_length
    )


KINDS = {
    "sbd": Kind(lambda m: SBD(m.threshold, m.events), ("predictor", "actions"), ("events",)),
    "sbd-upstream": Kind(
        lambda m: UpstreamSBD(m.threshold, m.events), ("predictor", "actions"), ("events",)
    ),
    "sbd-plus": Kind(_plus, (), ("predictor", "actions", "events", "features")),
    "events": Kind(_resizable(baselines.EventsAlone()), ("events",), has_gap=False),
    "fixed": Kind(
        lambda m: baselines.FixedLength(round(m.mean_length or FIXED_LENGTH)), has_gap=False
    ),
    "random": Kind(lambda m: baselines.RandomLength(), has_gap=False),
    "reward": Kind(_resizable(baselines.Rewarded()), ("rewards",), has_gap=False),
    "labels": Kind(_resizable(baselines.TopDown()), ("labels",), has_gap=False),
    "buds": Kind(
        lambda m: Agglomerative(shortest=m.min_length, longest=m.max_length), ("features",)
    ),
    "bpe": Kind(lambda m: BytePairs(shortest=m.min_length, longest=m.max_length), ("actions",)),
    "ruptures-actions": Kind(lambda m: ChangePoints(True, m.min_length), ("actions",)),
    "ruptures-features": Kind(lambda m: ChangePoints(False, m.min_length), ("features",)),
}
