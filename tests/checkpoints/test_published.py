import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest
import torch

import craftzoo
from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.published.files import read_original
from craftzoo.checkpoints.published.groot import groot_arguments
from craftzoo.checkpoints.published.vpt import published_key, vpt_arguments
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


@pytest.mark.parametrize("case", ["vpt_tiny", "idm_tiny", "steve1_tiny"])
@pytest.mark.parametrize("name", ["policy", "foundation-model-1x", "4x_idm", "steve1"])
def test_weights_whose_temperature_is_unknown_are_refused(tmp_path, case, name):
    torch.save(conformance.tensors(conformance.manifest(case)), tmp_path / f"{name}.weights")

    with pytest.raises(craftzoo.InputError, match=rf"beside it as {name}\.model, or .*model_file"):
        craftzoo.load(tmp_path / f"{name}.weights")


def test_the_model_file_that_is_published_with_weights_is_found_beside_them(weights):
    weights.with_suffix(".model").rename(weights.with_name("2x.model"))

    policy = craftzoo.load(weights.rename(weights.with_name("bc-early-game-2x.weights")))

    assert policy.heads.temperature == 2


@pytest.mark.parametrize(
    ("name", "size"), [("foundation-model-1x", 1), ("steve1", 2), ("bc-early-game-3x", 3)]
)
def test_only_a_published_name_and_size_stand_for_the_real_model_file(
    samples, tmp_path, name, size
):
    state = {"net.final_ln.weight": torch.ones(1024 * size)}
    for stem in (name, "fine-tuned"):
        torch.save(state, tmp_path / f"{stem}.weights")

    found = read_original(tmp_path / f"{name}.weights")

    real = read_model_file(samples / f"models/foundation-model-{size}x.model")
    assert vpt_arguments(found.net, found.temperature) == vpt_arguments(*real)
    assert read_original(tmp_path / "fine-tuned.weights").temperature is None


def _lightning_checkpoint(path, case):
    state = conformance.tensors(conformance.manifest(case))
    torch.save({"state_dict": {f"mine_policy.{key}": state[key] for key in state}}, path)
    return path


def test_minestudios_checkpoint_without_settings_is_refused_until_they_lie_beside_it(tmp_path):
    path = _lightning_checkpoint(tmp_path / "last.ckpt", "vpt_tiny_minestudio")

    with pytest.raises(craftzoo.InputError, match=r"beside it as last\.model"):
        craftzoo.load(path)
    shutil.copy(conformance.DATA / "vpt_tiny.model", tmp_path / "last.model")
    assert craftzoo.load(path).heads.temperature == 2


def test_minestudios_steve1_has_no_temperature_whatever_its_model_file_says(tmp_path):
    path = _lightning_checkpoint(tmp_path / "last.ckpt", "steve1_tiny")
    model_file = tmp_path / "2x.model"
    model_file.write_bytes(pickle.dumps(conformance.manifest("steve1_tiny")["config"]))

    assert read_model_file(model_file)[1] == 2
    assert craftzoo.load(path, model_file=model_file).heads.temperature == 1


def test_a_groots_backbone_has_the_heads_of_the_model_that_its_config_names():
    config = conformance.manifest("groot")["config"] | {"backbone": "timm/vit_huge_patch14_224"}
    shapes = {
        "cls_token": (1, 1, 1280),
        "pos_embed": (1, 257, 1280),
        "patch_embed.proj.weight": (1280, 3, 14, 14),
    }
    state = {f"backbone.model.{key}": torch.empty(shape) for key, shape in shapes.items()}

    assert groot_arguments(config, state)["encoder"]["options"]["num_heads"] == 16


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
