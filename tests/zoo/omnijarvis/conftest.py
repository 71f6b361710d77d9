import pytest

from craftzoo.checkpoints.exported import export
from craftzoo.pipelines.record import record
from tests.zoo.omnijarvis import tiny


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("goals")
    record("crafter", folder, episodes=9, steps=40, goals=tiny.GOALS, varied_starts=0, workers=1)
    return folder


@pytest.fixture(scope="session")
def behaviours(tmp_path_factory):
    return export(tiny.groot(), tmp_path_factory.mktemp("fsq"))


@pytest.fixture(scope="session")
def trained(data, behaviours, tmp_path_factory):
    out = tmp_path_factory.mktemp("tokens")
    flags = f"--init_from={behaviours}", f"--data.table={data}/truth.jsonl"
    assert tiny.command("fit", data, out, *flags, "--trainer.max_steps=40") == 0
    return out / "last.ckpt"
