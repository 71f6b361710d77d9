import pytest

from tests.datamodules.corpus import write_corpus, write_segments


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """The shards `uneven` and `single`, each with a table of its name."""
    folder = tmp_path_factory.mktemp("corpora")
    write_corpus(folder / "uneven")
    write_segments(folder / "uneven.jsonl")
    write_corpus(folder / "single", [37])
    write_segments(folder / "single.jsonl", [37], longest=9)
    return folder
