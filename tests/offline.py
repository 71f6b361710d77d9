"""A pytest plugin that keeps every test on this machine, and out of the user's cache.

The variables reach the processes that tests start. Refusing to look up names stops the libraries
that heed neither.
"""

import os
import socket

import pytest

os.environ |= {"CRAFTZOO_OFFLINE": "1", "HF_HUB_OFFLINE": "1", "no_proxy": "*"}
HERE = (None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0", socket.gethostname())


def guarded(look_up):
    def refuse_others(host, *arguments, **options):
        if host not in HERE:
            pytest.fail(f"A test tried to reach {host}.")
        return look_up(host, *arguments, **options)

    return refuse_others


@pytest.fixture(autouse=True, scope="session")
def _stay_here(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRAFTZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo))
        yield
