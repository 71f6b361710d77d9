import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest
import torch

import craftzoo
from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.vpt_layout import published_key, vpt_arguments
from craftzoo.zoo.vpt import VPT
from tests import conformance

TINY = conformance.manifest("vpt_tiny")


@pytest.fixture
def weights(tmp_path):
    return conformance.publish(TINY, tmp_path)


@pytest.fixture
def hub_folder(tmp_path):
    return conformance.publish(conformance.manifest("vpt_tiny_minestudio"), tmp_path / "hub")


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_real_model_files_load_without_gym3(samples, size):
    net, temperature = read_model_file(samples / f"models/foundation-model-{size}x.model")

    with torch.device("meta"):
        policy = VPT(**vpt_arguments(net, temperature))

    assert "gym3" not in sys.modules
    assert policy.heads.temperature == size
    shapes = {published_key(key): list(value.shape) for key, value in policy.state_dict().items()}
    published = conformance.manifest(f"vpt_{size}x")["state_dict"]
    assert shapes == {key: shape for key, (shape, _) in published.items()}


def test_a_model_file_with_another_stem_and_gym3_spaces_can_be_named(weights):
    weights.with_suffix(".model").unlink()

    policy = craftzoo.load(weights, model_file=conformance.DATA / "vpt_tiny.model")

    assert (policy.heads.temperature, policy.training) == (2.0, False)


def test_without_a_model_file_sizes_come_from_the_tensors(weights):
    expected = dict(craftzoo.load(weights).hparams) | {"temperature": 1.0}
    weights.with_suffix(".model").unlink()

    with pytest.warns(UserWarning, match="temperature is taken to be 1"):
        assert dict(craftzoo.load(weights).hparams) == expected


def test_the_auxiliary_value_head_of_rl_weights_is_ignored(weights):
    torch.save(conformance.tensors(TINY) | {"aux_value_head.linear.bias": torch.ones(1)}, weights)

    assert isinstance(craftzoo.load(weights), VPT)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"net.final_ln.bias": None}, r"1 missing \(net.final_ln.bias\)"),
        ({"net.extra": torch.ones(1)}, r"1 unexpected \(net.extra\)"),
        ({"net.final_ln.bias": torch.ones(3)}, r"net.final_ln.bias is \(3,\), not \(64,\)"),
    ],
)
def test_keys_and_shapes_are_strict(weights, change, message):
    state = conformance.tensors(TINY) | change
    torch.save({key: value for key, value in state.items() if value is not None}, weights)

    with pytest.raises(craftzoo.InputError, match=message):
        craftzoo.load(weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidsize": 2**14}, "of the wrong shape"),
        ({"hidsize": 2**20}, "limit of 20,000,000,000 weights"),
        ({"attention_heads": 5}, "divide"),
        ({"n_recurrence_layers": 10**9}, "`n_recurrence_layers` is 1,000,000,000, and the limit"),
        ({"recurrence_type": "lstm"}, "recurrence_type is 'lstm'"),
        ({"img_shape": None}, "not the settings of a VPT"),
    ],
)
def test_settings_that_do_not_fit_are_refused(hub_folder, change, message):
    config = json.loads((hub_folder / "config.json").read_text())
    config["policy_kwargs"] |= change
    (hub_folder / "config.json").write_text(json.dumps(config))

    with pytest.raises(craftzoo.InputError, match=message):
        craftzoo.load(hub_folder)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return shutil.copy, (__file__, str(self.path))


@pytest.mark.parametrize("suffix", [".model", ".weights"])
def test_code_in_a_file_is_never_run(weights, tmp_path, suffix):
    payload = Touches(tmp_path / "ran")
    if suffix == ".model":
        weights.with_suffix(suffix).write_bytes(pickle.dumps(payload))
    else:
        torch.save({"key": payload}, weights)

    with pytest.raises(craftzoo.InputError, match=rf"policy\{suffix}: .*would run shutil.copy"):
        craftzoo.load(weights)
    assert not payload.path.exists()


@pytest.mark.parametrize("name", ["policy.model", "policy.weights", "hub/model.safetensors"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_file_is_named(weights, hub_folder, tmp_path, name, share):
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])

    with pytest.raises(craftzoo.InputError, match=f"{path.name}: .*Download"):
        craftzoo.load(hub_folder if name.startswith("hub") else weights)


def test_a_hub_id_is_downloaded_but_a_mistyped_path_is_not(hub_folder, monkeypatch):
    asked = []

    def download(name, **options):
        asked.append(name)
        return str(hub_folder)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)

    assert isinstance(craftzoo.load("Owner/MineStudio_VPT.tiny"), VPT)
    for typo in ("weights/policy.weights", Path("Owner/name")):
        with pytest.raises(craftzoo.InputError, match="no such checkpoint"):
            craftzoo.load(typo)
    assert asked == ["Owner/MineStudio_VPT.tiny"]
