import pytest

from tests.downloads.host import serving


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr("craftzoo.downloads.retries.FIRST_WAIT", 0.0)
    with serving() as host:
        yield host
