import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.datamodules import SegmentDataModule
from craftzoo.datamodules.base import ShardDataModule
from craftzoo.recordings.resize import resize
from craftzoo.zoo.layers.resizing import resize_frames
from tests.agents.policies import tiny_groot
from tests.datamodules.corpus import write_corpus

SIZES = st.tuples(st.integers(1, 40), st.integers(1, 40))
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=CUDA)])
@given(source=SIZES, target=SIZES)
def test_it_gives_the_pixels_of_the_reference(device, source, target):
    frames = np.random.default_rng(0).integers(256, size=(2, *source, 3), dtype=np.uint8)

    resized = resize_frames(torch.tensor(frames, device=device), target)

    np.testing.assert_array_equal(resized.cpu(), [resize(frame, target) for frame in frames])


@pytest.mark.filterwarnings("ignore:No segment table")
def test_a_gpu_is_sent_small_frames_and_the_loss_is_the_same(tmp_path, monkeypatch):
    model, root, batches = tiny_groot().eval(), write_corpus(tmp_path), []
    monkeypatch.setattr(ShardDataModule, "_model", model)
    for on_gpu in (False, True):
        monkeypatch.setattr(ShardDataModule, "_on_gpu", on_gpu)
        loader = SegmentDataModule(root, max_length=4).predict_dataloader()
        loader._pin_memory = False
        batches.append(next(iter(loader)))

    large, small = (batch["frames"].shape[2] for batch in batches)
    assert small < large == model.encoder.size[0]
    torch.testing.assert_close(*(model.objective("val", batch).loss for batch in batches))
