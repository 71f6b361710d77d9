import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real recordings, which belong to other people and are not in the repository."""
    folder = os.environ.get("CRAFTZOO_SAMPLES")
    if not folder:
        pytest.skip("needs real recordings: set CRAFTZOO_SAMPLES to their folder")
    return Path(folder).absolute()
