from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.io.urls import comparable, escape_login, joined, without_secrets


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
        ("https://host/my data?sig=SECRET", "https://host/my data"),
        ("https://host/1: Mr. X's?sig=SECRET: gone.", "https://host/1: Mr. X's: gone."),
        ("https://host/d?sig=SE CR ET", "https://host/d"),
        ('https://host/d?as=a; name="b, c: d"&sig=SECRET', "https://host/d"),
        ("https://host/d?next=http://a/b&sig=SE'CR\"ET", "https://host/d"),
        (
            "Cannot read http://a/b c?sig=SE CRET. Try again.",
            "Cannot read http://a/b c. Try again.",
        ),
        ("'filecache::http://a/d?sig=SE CRET' is wrong", "'filecache::http://a/d' is wrong"),
        ("fit --root http://a/d?sig=SECRET --seed 1", "fit --root http://a/d --seed 1"),
        ("{'a': 'http://me:SECRET@a/d', 'b': 'c@d'}", "{'a': 'http://a/d', 'b': 'c@d'}"),
        ("https://me:SECRET@host/d?user=a@b.org&sig=SECRET", "https://host/d"),
        ("https://host:8000/d?user=a@b.org&sig=SECRET", "https://host:8000/d"),
        ("https://my name:SECRET@host/d", "https://host/d"),
        ("https://me:SE@CR/ET@host/d", "https://host/d"),
        ("https://me:123/SECRET@host/d", "https://host/d"),
        ("https://me:123 SECRET@host/d", "https://host/d"),
        ("https://me:'SE CRET\"@host/d", "https://host/d"),
        ("s3://KEY:/SECRET@bucket/d", "s3://KEY@bucket/d"),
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
        "http://127.0.0.1:8000/a@v1.2/d",
        "http://host: write to me@example.org",
        "sftp://me@host:22/d: a@b.mp4 is missing",
        "http://host/d has no what?.mp4",
        "hf://datasets/owner/name@main/d",
        "abfs://container@account.dfs.core.windows.net/d",
        "github://owner:name@main/d",
        "Did you mean http://host/d?",
    ],
)
def test_what_holds_no_secret_is_unchanged(text):
    assert without_secrets(text) == text


@given(
    password=st.from_regex(r"""[SE1@/ '"?#.,\\\[]{0,6}S[SE1@/ '"?#.,:\\\[]{0,8}""", fullmatch=True),
    query=st.sampled_from(["", "?sig=S S"]),
    text=st.sampled_from(["{}", "--root={}", "{}: not found.", "filecache::{}"]),
)
def test_no_part_of_an_odd_password_is_left(password, query, text):
    given = text.format(f"https://me:{password.lstrip()}@host/my data{query}")

    assert without_secrets(given) == text.format("https://host/my data")


def test_a_password_is_escaped_once():
    escaped = escape_login("filecache::http://me:a/b c'::d@host/d?sig=x@y")

    assert escaped == "filecache::http://me:a%2Fb%20c%27%3A%3Ad@host/d?sig=x@y"
    assert escape_login(escaped) == escaped


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("http://me:SE@CR/ET@host/d", "%2F"),
        ("http://me:12/SECRET@host/d", "%2F"),
        ("sftp://me:SE/CRET@host/d", "FSSPEC_SFTP_PASSWORD"),
    ],
)
def test_a_password_that_could_be_taken_for_a_host_is_refused(address, advice):
    with pytest.raises(InputError, match=rf"^\w+://(me@)?host/d: it is unclear.*{advice}"):
        escape_login(address)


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
