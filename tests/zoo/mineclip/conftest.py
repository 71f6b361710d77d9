import pytest

from craftzoo.datamodules import CaptionDataModule
from craftzoo.pipelines.embed import embed
from tests.training.tiny import trainer
from tests.zoo.mineclip import tiny


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    return tiny.write_corpus(tmp_path_factory.mktemp("lamps"))


@pytest.fixture(scope="session")
def trained(shards, tmp_path_factory):
    """A MineCLIP's checkpoint."""
    path, fit = tmp_path_factory.mktemp("mineclip") / "last.ckpt", trainer(max_steps=60)
    fit.fit(tiny.mineclip(), CaptionDataModule(shards, batch_size=16, val_fraction=0))
    fit.save_checkpoint(path)
    return path


@pytest.fixture(scope="session")
def kept(shards, trained, tmp_path_factory):
    """Its embeddings. Tests must not change them."""
    out = tmp_path_factory.mktemp("embeddings")
    embed(shards, checkpoint=trained, out=out, device="cpu")
    return out
