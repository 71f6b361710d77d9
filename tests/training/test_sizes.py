"""Sizes that a config or checkpoint declares. Unchecked, these would take terabytes."""

import json
import pickle
import re
import shutil
import struct
import zipfile
from contextlib import suppress

import pytest
import torch

import craftzoo
from craftzoo import InputError, limits
from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.sizes import blueprint
from craftzoo.cli.main import main
from craftzoo.io.config_files import shipped_configs
from craftzoo.stages.plan import read_plan
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.training.sizes import check_sizes
from craftzoo.zoo.vpt import VPT
from tests.paths import ROOT, STORED
from tests.training import tiny

CHECKPOINT, EXPORT = STORED / "checkpoints/vpt-1.ckpt", STORED / "export-1"
PAST = [
    ({"width": 10**9}, "`width` is 1,000,000,000"),
    ({"width": 10**6}, "limit of 20,000,000,000 weights"),
    ({"blocks": 10**6}, "`blocks` is 1,000,000"),
    ({"window": 10**7}, "`window` is 10,000,000"),
    ({"encoder": {"kind": "patch", "size": [10**5, 10**5]}}, "pixels in `size`"),
    ({"encoder": {"kind": "impala", "channels": [4] * 2000}}, "length of `channels`"),
    ({"encoder": {"kind": "timm", "options": {"depth": 10**7}}}, "`depth` is 10,000,000"),
]


def build(*flags, config="vpt/small"):
    return Parser("fit", "", Arguments.split(["-c", config, "--data.root=x", *flags])).build_parts()


@pytest.mark.parametrize(("change", "message"), PAST)
def test_a_model_past_the_limits_is_refused_wherever_it_is_declared(change, message, tmp_path):
    saved = torch.load(CHECKPOINT)
    saved["hyper_parameters"] |= change
    torch.save(saved, tmp_path / "large.ckpt")
    config = json.loads((EXPORT / "config.json").read_text())
    config["settings"] |= change
    (shutil.copytree(EXPORT, tmp_path / "large") / "config.json").write_text(json.dumps(config))

    for name in ("large.ckpt", "large"):
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            craftzoo.load(tmp_path / name)
    with pytest.raises(InputError, match=message):
        build(*(f"--model.{key}={json.dumps(value)}" for key, value in change.items()))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--data.batch_size=1000000000", "`batch_size` is"),
        ("--data.window=1000000000", "`window` is"),
        ("--data.num_workers=100000", "`num_workers` is"),
        ("--trainer.devices=100000", "`devices` is"),
        ("--data.batch_size=4096 --data.window=4096", "a batch's frames"),
    ],
)
def test_a_batch_or_a_number_of_processes_past_the_limits_is_refused(flags, message):
    with pytest.raises(InputError, match=message):
        build(*flags.split())


@pytest.mark.parametrize("flag", ["--workers=100000", "--size=100000"])
def test_other_commands_refuse_such_numbers_too(flag, tmp_path, capsys):
    with suppress(SystemExit):
        main(["pack", "a.mp4", "--out", str(tmp_path), flag])

    assert "the limit" in capsys.readouterr().err


def test_a_language_model_is_measured_although_it_is_built_later():
    language = {"model_type": "gpt2", "n_embd": 2**20, "n_head": 1}

    with pytest.raises(InputError, match="limit of 20,000,000,000 weights"):
        build(f"--model.language={json.dumps(language)}", config="omnijarvis/crafter")


def test_a_model_that_gets_its_encoder_later_is_let_through():
    assert build(config="omnijarvis/crafter")[0].behaviours is None


def test_a_model_that_this_machine_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 1000)

    with pytest.raises(InputError, match="weights alone need"):
        build()


def test_building_stops_at_the_first_module_too_many(monkeypatch):
    monkeypatch.setattr(limits, "MODULES", 100)

    with pytest.raises(InputError, match="limit of 100 modules"):
        blueprint(VPT, tiny.SETTINGS["VPT"] | {"blocks": 1000})

    assert len(tiny.vpt(blocks=20).transformer.blocks) == 20  # Nothing counts any longer.


def test_measuring_a_model_leaves_its_seeded_weights_as_they_were():
    model, _ = build("--seed_everything=3")
    torch.manual_seed(3)

    settings = {key: value for key, value in model.hparams.items() if key[0] != "_"}
    torch.testing.assert_close(model.state_dict(), VPT(**settings).state_dict(), rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_configs("model"))
def test_every_shipped_config_is_far_within_the_limits(name, monkeypatch):
    for limit in ("WEIGHTS", "MODULES", "BATCH_BYTES"):
        monkeypatch.setattr(limits, limit, getattr(limits, limit) // 10)
    needs = ["--data.embeddings=x"] * name.startswith(("steve1/", "prior/"))
    monkeypatch.setattr("craftzoo.training.parsing.resolve_auto", lambda config: None)
    parser = Parser("fit", "", Arguments.split(["-c", name, "--data.root=x", *needs]))

    check_sizes(parser.config.as_dict(), None)


def test_weights_that_declare_far_more_than_their_file_holds_are_refused(tmp_path):
    torch.save({"weight": torch.zeros(()).expand(10**6, 10**6)}, tmp_path / "hollow.pt")
    with (
        zipfile.ZipFile(tmp_path / "packed.pt", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("packed/data/0", "w") as member,
    ):
        member.writelines([bytes(2**20)] * 65)

    for name in ("hollow.pt", "packed.pt"):
        with pytest.raises(InputError, match=f"{name}: the size that its tensors declare"):
            craftzoo.load(tmp_path / name)


@pytest.mark.parametrize("length", [None, 2**40])
def test_a_safetensors_header_that_declares_more_than_the_file_holds_is_refused(length, tmp_path):
    tensor = {"dtype": "F32", "shape": [10**6, 10**6], "data_offsets": [0, 4 * 10**12]}
    header = json.dumps({"weight": tensor}).encode()
    folder = shutil.copytree(EXPORT, tmp_path / "export")
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", length or len(header)) + header)

    with pytest.raises(InputError, match=r"model\.safetensors: the weights are truncated"):
        craftzoo.load(folder)


def model_file(net):
    return pickle.dumps({"model": {"args": {"net": {"args": net}}}})


def doubled(times):
    return [inner := doubled(times - 1), inner] if times else []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x80\x03}r\xff\xff\xff\xff.", "LONG_BINPUT points outside"),
        (b"\x80\x05\x96" + struct.pack("<Q", 2**40) + b".", "expected 1099511627776 bytes"),
        (b"\x80\x03})" + b"\x85" * 500_000 + b"Ns.", "opcodes"),
        (model_file({"n_recurrence_layers": 10**6}), "`n_recurrence_layers` is 1,000,000"),
        (model_file({"recurrence_type": doubled(60)}), "number of settings"),
    ],
    ids=["memo", "bytes", "nesting", "layers", "shared lists"],
)
def test_a_model_file_past_the_limits_is_refused(data, message, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SETTINGS_BYTES", max(len(data), 1000))
    (tmp_path / "1x.model").write_bytes(data)

    with pytest.raises(InputError, match=rf"1x\.model: .*{message}"):
        read_model_file(tmp_path / "1x.model")


def test_a_loop_of_a_billion_stages_is_refused(tmp_path):
    loops = "{for a in n: {for b in n: {for c in n: {stage: list}}}}"
    (tmp_path / "p.yaml").write_text(f"values: {{n: {[*range(1000)]}}}\nstages: {loops}")

    with pytest.raises(InputError, match="the number of stages"):
        read_plan(tmp_path / "p.yaml", tmp_path, {})


def test_values_that_multiply_one_another_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COMMAND_CHARACTERS", 10_000)
    values = {"m0": {"x": "word"}} | {f"m{n + 1}": {"x": f"{{v{n}}}" * 9} for n in range(20)}
    stages = {"stage": "list {v20}"}
    for n in reversed(range(21)):
        stages = {f"for v{n} in m{n}": stages}
    (tmp_path / "p.yaml").write_text(json.dumps({"values": values, "stages": stages}))

    with pytest.raises(InputError, match="the command's length"):
        read_plan(tmp_path / "p.yaml", tmp_path, {})


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/formats.md").read_text()

    stated = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) ", page, re.MULTILINE)

    assert dict(stated) == {name: f"{n:,}" for name, n in vars(limits).items() if name.isupper()}
