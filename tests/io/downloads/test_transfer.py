import hashlib
import random
import socket
import tempfile
from pathlib import Path
from threading import Event
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from craftzoo import InputError
from craftzoo.io.downloads.transfer import download
from tests.io.downloads.host import serving
from tests.offline import guarded

DATA = random.Random(0).randbytes(4096)
MD5 = f"md5:{hashlib.md5(DATA).hexdigest()}"


@pytest.fixture
def target(host, tmp_path):
    host.files["file"] = DATA
    return tmp_path / "file"


def get(host, target, *faults, **options):
    host.faults["file"] = list(faults)
    download(f"{host.url}/file", target, **options)
    return target.read_bytes()


def test_dropped_connections_are_resumed_for_as_long_as_they_get_further(host, target):
    shown = []

    assert get(host, target, *["drop"] * 4, retries=1, progress=lambda *x: shown.append(x)) == DATA

    assert host.starts("file") == [0, 2048, 3072, 3584, 3840]
    assert shown[-1][1:] == (4096, 4096)
    assert list(target.parent.iterdir()) == [target]


def test_a_later_run_continues_what_an_earlier_one_gave_up(host, target):
    with pytest.raises(InputError, match=r"503 .*again to resume"):
        get(host, target, "drop", 503, 503, 503, retries=2)
    assert not target.exists()

    assert get(host, target) == DATA
    assert host.starts("file") == [0, *[2048] * 4]


def test_waits_between_attempts_double(host, target, monkeypatch):
    monkeypatch.setattr("craftzoo.io.downloads.retries.FIRST_WAIT", 1.0)
    stop = Mock(is_set=lambda: False)

    assert get(host, target, 503, 429, "hang up", stop=stop) == DATA
    assert [call.args[0] for call in stop.wait.call_args_list] == [1, 2, 4]


def test_a_pause_that_the_host_asks_for_is_kept_or_else_reported(host, target):
    stop = Mock(is_set=lambda: False)

    assert get(host, target, (429, {"Retry-After": 90}), stop=stop) == DATA
    with pytest.raises(InputError, match="asks for a pause of 3,600 s"):
        get(host, target, (503, {"Retry-After": 3600}), stop=stop)
    assert [call.args[0] for call in stop.wait.call_args_list] == [90]


def test_a_password_goes_to_its_own_host_alone_and_is_never_stored(host, target):
    url = host.url.replace("//", "//me:SECRET@") + "/file?sig=SECRET"
    host.faults["file"] = ["drop", 403]
    with pytest.raises(InputError, match="403") as caught:
        download(url, target)
    stored = b"".join(path.read_bytes() for path in target.parent.iterdir())

    with serving() as other:
        other.files["file"] = DATA
        host.faults["file"] = [(302, {"Location": f"{other.url}/file"})]
        download(url.replace("sig=SECRET", "sig=NEW"), target)

    assert "SECRET" not in f"{caught.value} {stored}"
    assert (target.read_bytes(), other.starts("file")) == (DATA, [2048])
    assert (set(host.logins), other.logins) == ({"Basic bWU6U0VDUkVU"}, [None])


def test_a_users_file_at_the_target_is_kept(host, target):
    target.write_text("mine")

    with pytest.warns(UserWarning, match="moved to"):
        assert get(host, target) == DATA
    assert (target.parent / "kept-1/file").read_text() == "mine"


def test_a_machine_with_no_network_is_told_so_soon(host, target, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", look_up := Mock(side_effect=socket.gaierror))

    with pytest.raises(InputError, match="may be offline"):
        get(host, target)
    assert look_up.call_count == 3


@pytest.mark.parametrize(("fault", "cause"), [(404, "404"), (403, "403"), ("page", "a web page")])
def test_a_refusal_is_not_retried(host, target, fault, cause):
    with pytest.raises(InputError, match=cause):
        get(host, target, fault)

    assert len(host.requests) == 1
    assert not list(target.parent.iterdir())


@pytest.mark.parametrize("whose", ["published", "azure", "hub"])
def test_wrong_bytes_are_fetched_once_more_and_then_refused(host, target, whose):
    host.checksums, options = whose, {"checksum": MD5} if whose == "published" else {}

    with pytest.raises(InputError, match="other bytes than were published"):
        get(host, target, "wrong", "drop", "wrong", **options)
    assert not list(target.parent.iterdir())

    assert get(host, target, "wrong", **options) == DATA


@pytest.mark.parametrize("lacks", ["ranges", "tags"])
def test_a_host_that_cannot_resume_safely_sends_it_all_again(host, target, lacks):
    setattr(host, lacks, False)

    assert get(host, target, "drop") == DATA


@pytest.mark.parametrize("tags", [True, False])
@pytest.mark.parametrize("newer", [DATA[::-1], DATA[:100], DATA[::-1] * 2], ids=len)
def test_two_versions_of_a_file_are_never_joined(host, target, newer, tags):
    host.tags = tags

    assert get(host, target, "drop", lambda: host.files.update(file=newer)) == newer


def test_without_a_size_only_a_stream_that_marks_its_end_is_trusted(host, target):
    with pytest.raises(InputError, match="may not be whole"):
        get(host, target, "drop chunked", "drop unsized", retries=0)

    assert get(host, target, "chunked") == DATA


def test_a_stopped_download_keeps_its_part_under_another_name(host, target):
    stop = Event()

    with pytest.raises(KeyboardInterrupt):
        get(host, target, "drop", stop=stop, progress=lambda *_: stop.set())

    assert not target.exists()
    assert get(host, target) == DATA
    assert host.starts("file")[-1] > 0


FAULTS = ["drop", "drop unsized", "drop chunked", "chunked", "hang up", "page", 404, 503]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*FAULTS, "wrong"]), max_size=6), st.booleans(), st.booleans())
def test_whatever_goes_wrong_the_file_is_whole_or_absent(host, target, faults, ranges, tags):
    host.ranges, host.tags = ranges, tags
    checksum = MD5 if "wrong" in faults else None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        try:
            get(host, path, *faults, checksum=checksum, retries=2)
        except InputError:
            assert not path.exists()
            get(host, path, checksum=checksum)
        assert path.read_bytes() == DATA


@pytest.mark.parametrize(
    ("url", "cause"),
    [("https://host.invalid/file", "CRAFTZOO_OFFLINE is set"), ("file:///file", "not an http")],
)
def test_some_addresses_are_refused_before_anything_is_opened(tmp_path, monkeypatch, url, cause):
    monkeypatch.setattr("httpx.Client", opener := Mock())

    with pytest.raises(InputError, match=cause):
        download(url, tmp_path / "file")
    opener.assert_not_called()


def test_tests_can_look_up_no_other_machine():
    look_up = Mock()

    with pytest.raises(pytest.fail.Exception, match="tried to reach"):
        guarded(look_up)("host.invalid", 443)
    look_up.assert_not_called()
