import numpy as np
import pytest
import torch

from craftzoo.errors import InputError
from craftzoo.inference.backbone import Thumbnails
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.extraction import Decoder, FeatureExtractor
from craftzoo.inference.features import FeatureStore
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.frames import ArrayFrames
from tests.datamodules.corpus import source

CPU, GPU = torch.device("cpu"), torch.device("cuda")
WITH_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(
    ("device", "settings", "message"),
    [
        (CPU, {"precision": "float16"}, "not available on cpu"),
        (GPU, {"precision": "int8"}, "not available on cuda"),
        (CPU, {"compile": True}, "`compile` is for a CUDA GPU"),
        (GPU, {"precision": "bfloat16"}, "not available on cuda"),
    ],
)
def test_settings_that_a_device_lacks_are_refused(device, settings, message):
    with pytest.raises(InputError, match=message):
        EncoderBackend(device, **settings)


def test_a_cpu_without_bfloat16_says_that_it_would_be_slower(monkeypatch):
    monkeypatch.setattr("craftzoo.inference.backend.has_bfloat16", lambda: False)

    with pytest.raises(InputError, match="would be slower"):
        EncoderBackend(CPU, "bfloat16")


def test_only_settings_that_change_the_features_change_the_key():
    backends = [
        EncoderBackend(CPU),
        EncoderBackend(GPU, compile=True),
        EncoderBackend(GPU, "float16"),
    ]

    assert [backend.key for backend in backends] == ["float32", "float32", "float16"]


def test_on_a_gpu_tf32_is_off_only_during_inference():
    with EncoderBackend(GPU).inference():
        assert (torch.is_grad_enabled(), torch.backends.cudnn.allow_tf32) == (False, False)

    assert (torch.is_grad_enabled(), torch.backends.cudnn.allow_tf32) == (True, True)


def test_features_are_the_encoders_and_are_computed_once(tmp_path):
    def damaged(*_):
        raise InputError("It cannot be opened.")

    def encode(sources):
        batches = []
        found = extractor.encode(sources, even_steps, lambda name, _: batches.append(name))
        return list(found), batches

    def even_steps(source, episode):
        return len(episode), torch.arange(0, len(episode), 2).numpy()

    encoder, good = Thumbnails(), source(0, 41)
    extractor = FeatureExtractor(encoder, EncoderBackend(CPU), tmp_path)

    (failure, ready), batches = encode([source(1, 5, damaged), good])

    frames = torch.stack([*map(torch.tensor, good.open().frames.read(size=encoder.size))])
    torch.testing.assert_close(torch.tensor(ready.file.read(0, 21)), encoder(frames[::2]))
    assert (failure.file, ready.job, batches) == ("play-001.npz", 41, [good.name] * 2)
    assert encode([good]) == ([ready], [])


@pytest.mark.parametrize("device", [CPU, pytest.param(GPU, marks=WITH_GPU)])
@pytest.mark.parametrize(("stored", "sent"), [((20, 30), (20, 30)), ((90, 160), (64, 64))])
def test_a_gpu_is_sent_the_smaller_frames_and_gives_the_same_features(
    tmp_path, device, stored, sent
):
    pixels = np.random.default_rng(0).integers(256, size=(5, *stored, 3), dtype=np.uint8)
    episode, encoder = Episode("noise", ArrayFrames(pixels), 20), Thumbnails()
    sources = [Source("noise", "noise", "", 5, lambda: episode)]
    store = FeatureStore(tmp_path, "key", encoder.size, encoder.shape)

    batch, _ = Decoder(sources, lambda *_: (None, np.arange(5)), store, 8, for_gpu=True)
    features = EncoderBackend(device).batch_encoder(encoder).start(batch.frames)()

    assert batch.frames.shape[1:3] == sent
    expected = encoder(torch.tensor(episode.frames.stack(range(5), encoder.size)))
    torch.testing.assert_close(features, expected)
