import pytest
from threadpoolctl import ThreadpoolController

import craftzoo
from craftzoo.pipelines.record import record
from craftzoo.segmentation.detector import Detector

NUMPYS = ThreadpoolController().select(prefix="libscipy_openblas")


def numpy_threads():
    return {pool["num_threads"] for pool in NUMPYS.info()}


class CutsAtTheThreadCount(Detector):
    needs = ("predictor",)

    def detect(self, signals):
        return [10 * max(numpy_threads())]


@pytest.mark.skipif(not NUMPYS.info(), reason="this NumPy does not bring its own OpenBLAS")
def test_numpy_has_one_thread_only_while_a_network_runs(tmp_path):
    record("crafter", tmp_path, episodes=1, steps=30)

    with NUMPYS.limit(limits=2):
        found = craftzoo.segment(tmp_path, checkpoint="crafter-vpt", method=CutsAtTheThreadCount())
        assert numpy_threads() == {2}

    assert [segment.first for segment in found.recordings[0].segments] == [0, 10]
