import os
from pathlib import Path

import pytest
from hypothesis import settings

from craftzoo.cli.main import main

SKILLS = ["collect_wood", "collect_drink", "place_table"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real recordings, which belong to other people and are not in the repository."""
    folder = os.environ.get("CRAFTZOO_SAMPLES")
    if not folder:
        pytest.skip("needs real recordings: set CRAFTZOO_SAMPLES to their folder")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """A few Crafter recordings of three skills, with their true segments."""
    out = tmp_path_factory.mktemp("recordings")
    options = ["--episodes", "10", "--steps", "50", "--daylight", "true", "--skills", *SKILLS]
    assert main(["record", "crafter", *options, "--out", str(out)]) == 0
    return out


@pytest.fixture
def craftzoo(capsys):
    """Runs a command, checks its status, and returns all that it printed."""

    def run(*words, status=0):
        found = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    from tests.datamodules.corpus import write_corpus  # Late, as it imports PyTorch.

    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def config(corpus, tmp_path_factory):
    from tests.training import tiny

    return tiny.write_config(tmp_path_factory.mktemp("config") / "vpt.yaml", corpus)


@pytest.fixture(scope="session")
def fitted(config, tmp_path_factory):
    """The folder of a finished fit. Tests must not change it."""
    from tests.training import tiny

    out = tmp_path_factory.mktemp("fitted")
    assert tiny.command("fit", config, out) == 0
    return out
