import json
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard

import craftzoo
from craftzoo.checkpoints import registry
from craftzoo.checkpoints.exported import export
from craftzoo.checkpoints.families import FAMILIES, find_model_class
from craftzoo.cli.main import main
from craftzoo.io.config_files import find_config
from craftzoo.io.yaml_files import read_yaml
from tests.datamodules.corpus import write_corpus
from tests.paths import STORED
from tests.training import tiny

VERSION_1 = STORED / "export-1"
CKPT = STORED / "checkpoints/vpt-1.ckpt"
BUNDLED = [entry.name for entry in registry.entries().values() if not entry.files]


def crafter_model(family):
    name = f"{family.removeprefix('steve1_')}/crafter"
    if family.startswith(("crafting_", "pointer")):
        name = f"crafting/{family.removeprefix('crafting_')}"
    settings = read_yaml(find_config(name, "model"))["model"]["init_args"]
    return find_model_class(family)(**settings)


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "export"))


def test_format_1_always_opens_and_computes_the_same():
    frames = (torch.arange(7 * 6 * 8 * 3) * 37 % 251).to(torch.uint8).view(1, 7, 6, 8, 3)

    loss = craftzoo.load(VERSION_1).nll(frames, {"action": torch.arange(7)[None]})

    assert loss.sum().item() == pytest.approx(19.85690, abs=1e-4)


# An OmniJARVIS is whole only once it has been trained, so its own tests export one.
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "omnijarvis"])
def test_every_family_loads_back_exactly(family, tmp_path):
    model = crafter_model(family)
    if family == "steve1":
        model.attach(mineclip=crafter_model("mineclip"), prior=crafter_model("steve1_prior"))

    loaded = craftzoo.load(export(model, tmp_path))

    assert (type(loaded), loaded.hparams, loaded.training) == (type(model), model.hparams, False)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert family in ModelCard.load(tmp_path / "README.md").data.tags


def test_the_command_writes_a_card_and_can_halve_the_weights(tmp_path):
    line = ["export", str(CKPT), "--out", str(tmp_path), "--half", "--license=mit"]
    line += ["--about=A: test.", "--command=craftzoo record", "--command=craftzoo fit"]

    assert main([*line, "--score", "wood | stone", "2.5 ± 0.1", "--notes=Two seeds."]) == 0

    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.license, card.data.pipeline_tag) == ("mit", "reinforcement-learning")
    for text in ("A: test.", "craftzoo record\ncraftzoo fit", r"| wood \| stone | 2.5 ± 0.1 |"):
        assert text in card.text
    assert card.text.endswith("Two seeds.\n")
    rounded = {key: value.half().float() for key, value in craftzoo.load(CKPT).state_dict().items()}
    torch.testing.assert_close(craftzoo.load(tmp_path).state_dict(), rounded, rtol=0, atol=0)


def test_weights_that_float16_cannot_hold_are_refused(tmp_path):
    model = tiny.vpt()
    next(model.parameters()).data.fill_(1e6)

    with pytest.raises(craftzoo.InputError, match="without `half`"):
        export(model, tmp_path, half=True)


def test_only_an_earlier_export_is_overwritten(folder, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")

    with pytest.raises(craftzoo.InputError, match="not from an export"):
        export(tiny.vpt(), tmp_path)

    assert (tmp_path / "README.md").read_text() == "Mine."
    assert craftzoo.load(export(tiny.vpt(width=4), folder)).hparams["width"] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"craftzoo": {"format": 1, "family": "os.system"}}, "never chooses what is imported"),
        ({"craftzoo": {"format": 1, "family": "groot"}}, "settings"),
        ({"craftzoo": 1}, "not a checkpoint that craftzoo wrote"),
        ({"settings": None}, "entries are missing"),
        ({"settings": tiny.SETTINGS["VPT"] | {"width": 4}}, "wrong shape"),
    ],
)
def test_a_config_that_cannot_be_used_is_explained(folder, change, message):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | change))

    with pytest.raises(craftzoo.InputError, match=message):
        craftzoo.load(folder)


def test_one_changed_byte_is_noticed(folder):
    data = bytearray((folder / "model.safetensors").read_bytes())
    data[-1] ^= 1
    (folder / "model.safetensors").write_bytes(data)

    with pytest.raises(craftzoo.InputError, match=r"model\.safetensors: damaged"):
        craftzoo.load(folder)


def test_a_bundled_export_is_found_by_name_and_starts_a_fit(folder, tmp_path, monkeypatch):
    for module in ("registry", "cache"):
        monkeypatch.setattr(f"craftzoo.checkpoints.{module}.BUNDLED", tmp_path)
    (elsewhere := tmp_path / "elsewhere/export").mkdir(parents=True)
    monkeypatch.chdir(elsewhere.parent)  # A folder of that name is no checkpoint, and hides none.
    config = tiny.write_config(tmp_path / "vpt.yaml", write_corpus(tmp_path / "data", (20, 20)))
    flags = ("--init_from=export", "--model.learning_rate=0", "--trainer.max_steps=1")

    assert tiny.command("fit", config, "fit", *flags) == 0

    fitted = craftzoo.load("fit/last.ckpt").state_dict()
    torch.testing.assert_close(fitted, craftzoo.load(folder).state_dict())


def test_no_bundled_weights_are_stored_twice():
    files = [path.read_bytes() for path in registry.BUNDLED.glob(f"*/{registry.WEIGHTS}")]

    assert len(set(files)) == len(files) == len(BUNDLED) - 3


def test_bundled_weights_stay_under_25_mb():
    assert sum(path.stat().st_size for path in registry.BUNDLED.glob("*/*")) < 25e6
    assert not set(BUNDLED) & {entry.name for entry in registry.published()}


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_weights_load_and_their_card_has_the_command_and_scores(name):
    card = ModelCard.load(registry.entries()[name].source)

    assert craftzoo.load(name).family == registry.entries()[name].family
    assert card.data.license == "mit"
    assert "## Training\n\n```sh\ncraftzoo " in card.text
    assert "## Scores" in card.text
