from pathlib import Path

import pytest

from craftzoo.io.urls import comparable, joined, without_secrets


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("http://me:SECRET@host/d", "http://host/d"),
        ("HTTPS://SECRET@host:8443/d", "HTTPS://host:8443/d"),
        ("https://me@example.org:SE@CRET@host/d", "https://host/d"),
        ("https://me:SE/C R#E?T@host/d", "https://host/d"),
        ("http://me:SECRET@[::1]:80/d?sig=SECRET", "http://[::1]:80/d"),
        ("https://host/d?se=2030-01-01T00:00:00Z&sig=SE/CR%2BET=", "https://host/d"),
        ("https://host/d?anything=SECRET", "https://host/d"),
        ("sftp://me:SECRET@host/d", "sftp://me@host/d"),
        ("filecache::https://me:SECRET@host/d?sig=SECRET", "filecache::https://host/d"),
        ("zip://d::simplecache::ftp://me:SECRET@h/a.zip", "zip://d::simplecache::ftp://me@h/a.zip"),
        ("--data.root=http://me:SECRET@host/d", "--data.root=http://host/d"),
        ("http://a/d?sig=SECRET,http://me:SECRET@b/d", "http://a/d,http://b/d"),
        ("http://a/d?sig=SECRET: not found. Why?", "http://a/d: not found. Why?"),
        ("403, url='http://a/d?sig=SECRET'", "403, url='http://a/d'"),
        (str(Path("http://me:SECRET@host/d?sig=SECRET")), "http:/host/d"),
    ],
)
def test_passwords_and_queries_are_removed(given, shown):
    assert without_secrets(given) == shown
    assert without_secrets(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "runs/me:you@home/what?.mp4",
        "file:///data/what?.mp4",
        "http://host:8000/a@b",
        "http://host:8000: write to me@example.org",
        "hf://datasets/owner/name@main/d",
        "abfs://container@account.dfs.core.windows.net/d",
        "github://owner:name@main/d",
        "Did you mean http://host/d?",
    ],
)
def test_what_holds_no_secret_is_unchanged(text):
    assert without_secrets(text) == text


def test_nested_values_keep_their_shape():
    url = "http://me:SECRET@host/d"

    shown = without_secrets({"data": {"roots": [url, (url, 3)], url: None}})

    assert shown == {
        "data": {"roots": ["http://host/d", ("http://host/d", 3)], "http://host/d": None}
    }


def test_only_a_query_without_a_signature_tells_addresses_apart():
    signed = ["http://me:pw@a/d", "http://a/d?X-Amz-Date=9&X-Amz-Signature=b", "http://a/d?sig=c"]
    first, second = comparable("http://a/d?version=1"), comparable("http://a/d?version=2")

    assert {comparable(url) for url in signed} == {"http://a/d"}
    assert comparable(first) == first != second
    assert "version" not in first


def test_a_name_goes_before_the_query():
    assert joined("http://a/d/?sig=x/", "b.tar") == "http://a/d/b.tar?sig=x/"
