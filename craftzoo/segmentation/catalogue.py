"""The built-in methods by name. This is the only module that knows those names."""

_HERE = "craftzoo.segmentation.detectors"

DETECTORS = {
    "sbd": f"{_HERE}.sbd:SBD",
    "sbd-upstream": f"{_HERE}.upstream:UpstreamSBD",
    "sbd-plus": f"{_HERE}.plus.detector:SBDPlus",
    "events": f"{_HERE}.baselines:EventsAlone",
    "fixed": f"{_HERE}.baselines:FixedLength",
    "random": f"{_HERE}.baselines:RandomLength",
    "reward": f"{_HERE}.baselines:Rewarded",
    "labels": f"{_HERE}.baselines:TopDown",
    "buds": f"{_HERE}.bottom_up:Agglomerative",
    "bpe": f"{_HERE}.bottom_up:BytePairs",
    "ruptures-actions": f"{_HERE}.change_points:ActionChanges",
    "ruptures-features": f"{_HERE}.change_points:FeatureChanges",
    "ruptures-state": f"{_HERE}.change_points:StateChanges",
    "clasp": f"{_HERE}.clasp:ClaSP",
    "tw-finch": f"{_HERE}.tw_finch:TWFinch",
    "uvd": f"{_HERE}.uvd:UVD",
}

WITH_PREDICTOR, WITHOUT_PREDICTOR, WITH_LABELS = "sbd", "sbd-plus", "labels"
"""The default method in each case."""
