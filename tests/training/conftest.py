import pytest

from tests.data.corpus import write_corpus
from tests.training import tiny


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def config(corpus, tmp_path_factory):
    return tiny.write_config(tmp_path_factory.mktemp("config") / "vpt.yaml", corpus)


@pytest.fixture(scope="session")
def fitted(config, tmp_path_factory):
    """The folder of a finished fit. Tests must not change it."""
    out = tmp_path_factory.mktemp("fitted")
    assert tiny.command("fit", config, out) == 0
    return out
