import pytest

from craftzoo.cli.main import main

SKILLS = ["collect_wood", "collect_drink", "place_table"]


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
