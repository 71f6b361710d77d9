import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.inference.embedding import embed_clips
from craftzoo.inference.encoding import BatchEncoder
from craftzoo.recordings.episode import Episode
from craftzoo.zoo.layers.batching import FittingBatches
from tests import conformance
from tests.zoo.mineclip import tiny


def cramped(work, most):
    """`work` on a device with room for `most` rows. Its `sizes` are those that were tried."""

    def run(rows):
        run.sizes.append(len(rows))
        if len(rows) > most:
            raise torch.OutOfMemoryError
        return work(rows)

    run.sizes = []
    return run


@pytest.mark.parametrize(("pad", "sizes"), [(False, [10, 5, 2]), (True, [16, 8, 4])])
def test_the_size_is_halved_until_it_fits_and_stays_there(pad, sizes):
    batches, work, rows = FittingBatches(16, pad=pad), cramped(torch.neg, 4), torch.arange(10)

    for _ in range(2):
        assert batches.map(work, rows).equal(-rows)

    assert work.sizes[:2] == sizes[:2]
    assert set(work.sizes[2:]) == {sizes[2]}


def test_no_room_for_one_frame_is_an_input_error():
    with pytest.raises(craftzoo.InputError, match="even one frame"):
        FittingBatches(4).map(cramped(torch.neg, 0), torch.arange(3))


def test_segmenting_adapts_and_half_precision_is_close(tmp_path):
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    module = craftzoo.load(weights).encoder
    frames = torch.randint(256, (9, 32, 32, 3), dtype=torch.uint8)
    encoder = BatchEncoder(module, torch.device("cpu"), torch.float16, compile=False)
    encoder._forward = cramped(encoder._forward, 4)

    features = encoder.start(frames)()

    assert encoder.batch == 4
    torch.testing.assert_close(features, module(frames), atol=0.05, rtol=0)


def test_labelling_adapts(tmp_path):
    idm = craftzoo.load(conformance.publish(conformance.manifest("idm_tiny"), tmp_path))
    frames = np.random.default_rng(0).integers(256, size=(20, *idm.encoder.size, 3), dtype=np.uint8)
    expected = idm.label(frames)
    idm.encoder.encode = cramped(idm.encoder.encode, 2)

    np.testing.assert_equal(idm.label(frames), expected)
    assert max(idm.encoder.encode.sizes) > 2


@torch.no_grad()
def test_embedding_adapts():
    model, frames = tiny.mineclip().eval(), tiny.episode(0, 12).frames
    expected = embed_clips(model, Episode(frames=frames), 8)
    model.encoder.forward = cramped(model.encoder.forward, 2)

    np.testing.assert_allclose(embed_clips(model, Episode(frames=frames), 8), expected, atol=1e-5)
