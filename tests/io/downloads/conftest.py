import pytest

from tests.io.downloads.host import serving


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr("craftzoo.io.downloads.retries.FIRST_WAIT", 0.0)
    with serving() as host:
        yield host
