"""The shared readers of JSON, lines and YAML."""

import gzip
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from craftzoo import InputError, limits
from craftzoo.io.documents import check_format, expecting, parse_json, read_json, text_lines
from craftzoo.io.yaml_files import parse_yaml, read_yaml
from craftzoo.suggestions import check_keys, nearest

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("ab :#é\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_what_the_libraries_write_is_read_back(value, encoding):
    assert parse_json(json.dumps([value], ensure_ascii=False).encode(encoding)) == [value]
    assert parse_yaml(yaml.safe_dump(value, allow_unicode=True).encode(encoding)) == value


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("1e-4", 1e-4),
        ("1E-4", 1e-4),
        ("-.5e-1", -0.05),
        ("1e4", 10_000),
        ("2.5e5", 250_000),
        ("1.25e1", 12.5),
        ("1.0", 1.0),
        ("100_000", 100_000),
        ("'1e-4'", "1e-4"),
        ("010", "010"),
        ("12:30:00", "12:30:00"),
        ("2024-05-01", "2024-05-01"),
        ("2024_05_01", "2024_05_01"),
        ("yes", True),
    ],
)
def test_a_yaml_value_is_what_people_mean_by_it(typed, value):
    found = parse_yaml(f"key: {typed}")["key"]

    assert (found, type(found)) == (value, type(value))


def doubling(levels):
    lines = (f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(levels))
    return "k0: &k0 x\n" + "".join(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a:\n\tb: 1", "line 2: it has a tab"),
        ("a: b\xa0c\nd:\xa01".encode("utf-16"), "line 2: it has a no-break space"),
        (b"a: 1\nb: 2\na: 3", "'a' is given twice, on lines 1 and 3"),
        (b"a: caf\xe9\n", "save it as UTF-8"),
        (b"a: [1, 2\nb: 3", "line 2: .* from line 1"),
        (b"a: !!python/name:os.getcwd", "tag !!python/name:os.getcwd is not allowed"),
        (b"a: &a [*a]", "inside itself"),
        (b"- a", "lines of `name: value`"),
        (b"", "lines of `name: value`"),
        pytest.param(b"a: " + b"[" * 200, "nested deeper than the limit", id="deep"),
        pytest.param(doubling(60).encode(), "aliases make it larger", id="aliases"),
        pytest.param(b"#" * (limits.SETTINGS_BYTES + 1), "larger than the limit", id="long"),
    ],
)
def test_yaml_that_cannot_be_trusted_is_refused_with_its_cause(text, message, tmp_path):
    (tmp_path / "my.yaml").write_bytes(text)

    with pytest.raises(InputError, match=rf"my\.yaml: .*{message}"):
        read_yaml(tmp_path / "my.yaml")


@pytest.mark.parametrize("parse", [parse_json, parse_yaml])
def test_nesting_is_read_up_to_the_limit_and_no_further(parse):
    def nested(depth):
        return "[[], " + "[" * (depth - 1) + "]" * depth

    assert parse(nested(limits.NESTING))
    for depth in (limits.NESTING + 1, 100_000):
        with pytest.raises(ValueError, match="nested deeper"):
            parse(nested(depth))


def test_a_json_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "sparse.json").open("wb") as file:
        file.truncate(limits.JSON_BYTES + 1)

    with pytest.raises(ValueError, match="larger than the limit"):
        read_json(tmp_path / "sparse.json")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_keep_their_numbers_however_they_were_saved(pack, encoding, end, tmp_path):
    (tmp_path / "rows").write_bytes(pack(end.join(["é", " ", "b"]).encode(encoding)))

    assert list(text_lines(tmp_path / "rows")) == [(1, "é\n"), (3, "b")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\n" + b"b" * 21, "line 2 is longer"),
        (b"\n" * 11, "limit of 10 lines"),
        ((b" " * 15 + b"\n") * 9, "limit of 100 characters"),
        (gzip.compress(b"a\n", mtime=0)[:-4], "cut short"),
    ],
)
def test_lines_past_a_limit_are_refused(data, message, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 20)
    monkeypatch.setattr(limits, "LINES", 10)
    (tmp_path / "rows").write_bytes(data)

    with pytest.raises(InputError, match=message):
        list(text_lines(tmp_path / "rows", limit=100))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"kind": "a", "format": 3}, "f is from a newer craftzoo"),
        ({"kind": "b", "format": 3}, r"f: not an a \(its kind is 'b'\)\. Mend it\."),
        ({"kind": "a", "format": "1"}, "its format is '1'"),
        ({"kind": "a"}, "it has no 'format'"),
        ([], "f: not an a"),
    ],
)
def test_another_kind_or_a_newer_format_is_told_apart(document, message):
    with pytest.raises(InputError, match=message), expecting("f", "an a", "Mend it."):
        check_format(document, 2, "f", kind="a")


def test_only_a_near_name_is_offered():
    known = ["max_steps", "seed"]

    assert [nearest(name, known) for name in ("Max-Steps", "sede", "colour")] == [*known, None]
    with pytest.raises(InputError, match=r"^f: unknown key 7\. There are: max_steps, seed\.$"):
        check_keys(["seed", 7], known, "f")
