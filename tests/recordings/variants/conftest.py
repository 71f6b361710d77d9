import pytest

import craftzoo
from tests.recordings.variants.forms import film, with_log


@pytest.fixture(scope="session")
def clean_video(tmp_path_factory):
    return with_log(film(tmp_path_factory.mktemp("clean") / "play.mp4"))


@pytest.fixture(scope="session")
def clean(clean_video):
    return craftzoo.read(clean_video)
