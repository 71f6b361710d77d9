"""Checkpoints by name, with the registry's own entries served from loopback."""

import hashlib
import json
import pickle
import subprocess
import sys
import time
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch

import craftzoo
from craftzoo.checkpoints import registry
from craftzoo.checkpoints.cache import fetch
from craftzoo.checkpoints.families import FAMILIES
from craftzoo.checkpoints.loading import load_family, load_policy
from craftzoo.cli.main import main
from tests import conformance
from tests.checkpoints.test_every_family import hollow, publish

PUBLISHED = {entry.name: entry for entry in registry.published()}
NAME, WEIGHTS = "vpt-bc-early-game-2x", "bc-early-game-2x.weights"


@pytest.fixture(autouse=True)
def cache(host, tmp_path, monkeypatch):
    moved = [
        replace(entry, files=tuple(replace(f, url=f"{host.url}/{f.name}") for f in entry.files))
        for entry in PUBLISHED.values()
    ]
    monkeypatch.setattr(registry, "published", lambda: moved)
    monkeypatch.setenv("CRAFTZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return conformance.publish(conformance.manifest("vpt_tiny"), tmp_path_factory.mktemp("vpt"))


@pytest.fixture
def offered(host, weights):
    host.files[WEIGHTS] = weights.read_bytes()
    host.files["2x.model"] = (conformance.DATA / "vpt_tiny.model").read_bytes()


def test_every_entry_is_complete():
    assert len(PUBLISHED) == 26
    assert len({entry.files[-1].url for entry in PUBLISHED.values()}) == 26
    for entry in PUBLISHED.values():
        assert entry.family in FAMILIES
        assert all(text.startswith("https://") for text in (entry.source, entry.files[-1].page))
        assert entry.licence
        assert set(entry.companions.values()) <= PUBLISHED.keys()


@pytest.mark.usefixtures("offered")
def test_a_name_is_downloaded_once_and_then_loads_without_its_host(host, weights, capsys):
    host.faults[WEIGHTS] = ["drop", 503]

    policy = craftzoo.load(NAME)

    assert f"Downloading {WEIGHTS}" in capsys.readouterr().err
    assert policy.heads.temperature == 2
    torch.testing.assert_close(policy.state_dict(), craftzoo.load(weights).state_dict())
    host.files.clear()
    host.requests.clear()
    assert craftzoo.load(NAME).hparams == policy.hparams
    assert not host.requests


def test_a_hub_folder_is_fetched_by_name(host, tmp_path):
    folder = conformance.publish(conformance.manifest("vpt_tiny_minestudio"), tmp_path / "hub")
    host.files |= {name: (folder / name).read_bytes() for name in registry.FILES}
    host.checksums = "hub"

    assert craftzoo.load("minestudio-vpt-foundation-1x").hparams == craftzoo.load(folder).hparams


@pytest.mark.usefixtures("offered")
def test_a_damaged_file_in_the_cache_says_what_to_delete(cache):
    assert main(["download", NAME]) == 0
    (cache / NAME / WEIGHTS).write_bytes(b"PK")

    with pytest.raises(craftzoo.InputError, match=f"truncated.*delete {cache / NAME}"):
        craftzoo.load(NAME)


def test_where_a_browser_is_needed_the_error_says_what_to_fetch_and_where_to_put_it(host, cache):
    entry = registry.entries()["mineclip-attn"]
    file = replace(entry.files[0], checksum=f"md5:{hashlib.md5(b'weights').hexdigest()}")
    entry, path = replace(entry, files=(file,)), cache / "mineclip-attn/attn.pth"
    host.files["attn.pth"], host.faults["attn.pth"] = b"", ["page"]

    with pytest.raises(craftzoo.InputError, match="web page") as caught:
        fetch(entry)
    assert str(caught.value).endswith(f"{file.page} in a browser and save the file as {path}")

    path.write_bytes(b"weights")
    assert fetch(entry) == path.parent
    path.write_bytes(b"weigh")
    with pytest.raises(craftzoo.InputError, match="not all of it"):
        fetch(entry)
    assert (path.read_bytes(), len(host.requests)) == (b"weigh", 1)


def test_other_bytes_than_the_published_checksum_are_never_kept(host, cache):
    host.files["attn.pth"] = b"something else"

    with pytest.raises(craftzoo.InputError, match="not md5:b5ece9198337cfd117a3bfbd921e56da"):
        craftzoo.load("mineclip-attn")
    assert not (cache / "mineclip-attn/attn.pth").exists()


def test_two_processes_share_one_download(host, cache, tmp_path):
    host.files["steve1_prior.pt"] = b"weights" * 100
    (tmp_path / "entry").write_bytes(pickle.dumps(registry.entries()["steve1-prior"]))
    script = (
        "import pathlib, pickle, sys; from craftzoo.checkpoints.cache import fetch; "
        "entry = pickle.loads(pathlib.Path('entry').read_bytes()); "
        "fetch(entry, lambda phase, *_: phase[0] == 'W' and pathlib.Path('waiting').touch())"
    )

    def hold_until_the_other_waits():
        deadline = time.monotonic() + 20
        while not (tmp_path / "waiting").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return "drop"

    host.faults["steve1_prior.pt"] = [hold_until_the_other_waits]
    both = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) for _ in range(2)]

    assert [process.wait() for process in both] == [0, 0]
    assert (tmp_path / "waiting").exists()
    assert host.starts("steve1_prior.pt") == [0, 350]
    assert (cache / "steve1-prior/steve1_prior.pt").read_bytes() == b"weights" * 100


def test_downloading_a_name_reports_every_companion_that_is_missing(host, capsys):
    assert main(["download", "steve1"]) == 2

    errors = capsys.readouterr().err
    assert all(name in errors for name in ("2x.model", "steve1_prior.pt", "attn.pth"))


def test_steve1_comes_with_its_companions_and_their_tokenizer(host, tmp_path, monkeypatch):
    cases = ("steve1_tiny", "steve1_prior", "mineclip_tiny")
    for case, name in zip(cases, ("steve1.weights", "steve1_prior.pt", "attn.pth"), strict=True):
        host.files[name] = publish(case, tmp_path, hollow(case)).read_bytes()
    host.files["2x.model"] = (tmp_path / "policy.model").read_bytes()
    (attn,) = (entry := registry.entries()["mineclip-attn"]).files
    attn = replace(attn, checksum=f"md5:{hashlib.md5(host.files['attn.pth']).hexdigest()}")
    changed = [*registry.published(), replace(entry, files=(attn,))]
    monkeypatch.setattr(registry, "published", lambda: changed)
    monkeypatch.setattr("craftzoo.zoo.mineclip.tokenizers.ClipTokenizer.split", split := Mock())

    assert main(["download", "steve1"]) == 0
    host.files.clear()
    policy = craftzoo.load("steve1")

    assert (policy.mineclip.family, policy.prior.family) == ("mineclip", "steve1_prior")
    split.assert_called_once()


def test_mistakes_are_caught_before_anything_is_downloaded(host):
    with pytest.raises(craftzoo.InputError, match="such as vpt-foundation-1x"):
        craftzoo.load("vpt-fundation-1x")
    with pytest.raises(craftzoo.InputError, match="family vpt, and idm is needed"):
        load_family(NAME, "idm")
    with pytest.raises(craftzoo.InputError, match="IDM, which is not a policy"):
        load_policy("idm-4x")
    with pytest.raises(craftzoo.InputError, match="only STEVE-1 takes a prior"):
        craftzoo.load(NAME, prior="steve1-prior")
    assert not host.requests


@pytest.mark.usefixtures("offered")
def test_list_shows_every_kind_and_what_is_cached(capsys):
    main(["download", NAME])
    capsys.readouterr()

    assert main(["list"]) == 0

    lines = [line.split() for line in capsys.readouterr().out.splitlines() if line[:1] == " "]
    rows = {words[0]: words[1:] for words in reversed(lines)}
    assert {*PUBLISHED, "vpt/1x", "demo", "crafter/collect_wood", "sbd"} <= rows.keys()
    assert (rows[NAME][:3], rows["groot"][1]) == (["vpt", "cached", "MIT"], "download")
    assert main(["list", "mineclip-avg"]) == 0
    assert "md5:d97a07f2830095a2016a8da22abcff52" in capsys.readouterr().out
    assert main(["list", "nothing"]) == 2


def test_list_does_not_wait_for_pytorch():
    script = (
        "import json, sys; from craftzoo.cli.main import main; main(['list']); "
        "print(json.dumps(list(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)

    assert not {"torch", "numba", "transformers"} & set(json.loads(printed.splitlines()[-1]))
