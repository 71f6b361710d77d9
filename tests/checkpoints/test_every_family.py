"""What holds for the published files of every family."""

import shutil
from functools import cache

import pytest
import torch

import craftzoo
from craftzoo.checkpoints.loading import load_policy
from craftzoo.cli.main import main
from craftzoo.segmentation.table import Segment, write_table
from craftzoo.zoo.mineclip.tokenizers import ClipTokenizer
from tests import conformance, synthetic
from tests.checkpoints.test_published import Touches

PICKLED = ("vpt_tiny", "idm_tiny", "steve1_tiny", "steve1_prior", "mineclip_tiny")
CASES = (*PICKLED, "vpt_tiny_minestudio", "groot_tiny", "steve1_tiny_minestudio")
EVENTS = {5: "mine_block:oak_log", 7: "craft_item:stick"}
manifest = cache(conformance.manifest)


def hollow(name):
    """A case's keys and shapes, in the fewest bytes that its format allows."""
    shapes = {key: shape for key, (shape, _) in manifest(name)["state_dict"].items()}
    if name in PICKLED:
        return {key: torch.zeros(()).expand(shape) for key, shape in shapes.items()}
    return {key: torch.zeros(shape, dtype=torch.uint8) for key, shape in shapes.items()}


def publish(name, folder, state=None):
    return conformance.publish(manifest(name), folder, state)


@pytest.mark.parametrize("name", CASES)
def test_a_whole_file_loads_and_a_truncated_one_is_named(name, tmp_path):
    checkpoint = publish(name, tmp_path, hollow(name))
    path = checkpoint / "model.safetensors" if checkpoint.is_dir() else checkpoint
    assert craftzoo.load(checkpoint).family == manifest(name)["family"]

    path.write_bytes(path.read_bytes()[:-100])

    with pytest.raises(craftzoo.InputError, match=f"{path.name}: the weights are truncated"):
        craftzoo.load(checkpoint)


@pytest.mark.parametrize("name", CASES)
def test_tensors_that_do_not_fit_are_named(name, tmp_path):
    state = hollow(name)
    *_, lost, bent = (key for key in sorted(state) if key.endswith(".bias") and key < "value")
    del state[lost]
    state[bent], state[f"{lost}_too"] = torch.zeros(1, 3), torch.zeros(1)

    with pytest.raises(craftzoo.InputError, match=r"1 missing.*1 unexpected.*wrong shape") as error:
        craftzoo.load(publish(name, tmp_path, state))

    assert all(key.partition(".")[2] in str(error.value) for key in (lost, bent))


@pytest.mark.parametrize("name", PICKLED)
def test_code_among_the_tensors_is_never_run(name, tmp_path):
    payload = Touches(tmp_path / "ran")

    with pytest.raises(craftzoo.InputError, match=r"would run shutil\.copy"):
        craftzoo.load(publish(name, tmp_path, hollow(name) | {"extra": payload}))
    assert not payload.path.exists()


@pytest.mark.parametrize(
    ("name", "other"), [("idm_tiny", "vpt"), ("vpt_tiny", "idm"), ("steve1_tiny", "idm")]
)
def test_the_model_file_of_another_family_is_refused(name, other, tmp_path):
    weights = publish(name, tmp_path, hollow(name))

    with pytest.raises(craftzoo.InputError, match=rf"with .*{other}_tiny\.model: .*not .*settings"):
        craftzoo.load(weights, model_file=conformance.DATA / f"{other}_tiny.model")


def test_a_model_in_the_wrong_role_is_refused(tmp_path):
    steve1, prior = (publish(n, tmp_path / n, hollow(n)) for n in ("steve1_tiny", "steve1_prior"))

    with pytest.raises(craftzoo.InputError, match="family steve1_prior, and mineclip is needed"):
        craftzoo.load(steve1, mineclip=prior)
    with pytest.raises(craftzoo.InputError, match="only STEVE-1 takes a prior"):
        craftzoo.load(prior, prior=prior)
    with pytest.raises(craftzoo.InputError, match="not a policy"):
        load_policy(prior)


@pytest.mark.parametrize("suffix", [".pt", ".ckpt"])
def test_the_weights_of_some_other_network_are_refused(tmp_path, suffix):
    torch.save(torch.nn.Linear(2, 3).state_dict(), path := tmp_path / f"linear{suffix}")

    with pytest.raises(craftzoo.InputError, match=r"linear\.\w+: not .* craftzoo"):
        craftzoo.load(path)


@pytest.mark.parametrize(("prefix", "nested"), [("", False), ("agent.policy.", True)])
def test_the_original_groot_gets_a_pointer_to_minestudios(tmp_path, prefix, nested):
    keys = ("net.condition_encoder.temporal_slot", "net.conditioning_fusion_layer.cls_token")
    state = {prefix + key: torch.zeros(1) for key in keys}
    torch.save({"state_dict": state} if nested else state, tmp_path / "groot_eff_1x.ckpt")

    with pytest.raises(craftzoo.InputError, match=r"original GROOT.*by the name `groot`"):
        craftzoo.load(tmp_path / "groot_eff_1x.ckpt")


@pytest.mark.parametrize("name", ["groot_tiny", "vpt_tiny_minestudio"])
def test_minestudios_lightning_checkpoints_load_as_its_folders_do(name, tmp_path):
    state, options = conformance.tensors(manifest(name)), {}
    saved = {"state_dict": {f"mine_policy.{key}": value for key, value in state.items()}}
    if name == "groot_tiny":
        saved["hyper_parameters"] = {"model": manifest(name)["config"]}
    else:
        options["model_file"] = conformance.DATA / "vpt_tiny.model"
    torch.save(saved, tmp_path / "last.ckpt")

    found = craftzoo.load(tmp_path / "last.ckpt", **options)

    wanted = craftzoo.load(publish(name, tmp_path / "hub", state))
    assert found.hparams == wanted.hparams
    torch.testing.assert_close(found.state_dict(), wanted.state_dict())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minecraft")
    video = synthetic.write_recording(folder / "play.mp4", 8, events=EVENTS)
    assert main(["pack", str(video), "--out", str(folder), "--workers=1"]) == 0
    write_table(folder / "segments.jsonl", {"play.mp4": [Segment(0, 3), Segment(4, 7)]})
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *("groot_tiny", "idm_tiny", "steve1_tiny"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("mineclip_tiny", "steve1_prior")),
    ],
)
def test_a_model_fine_tuned_from_published_files_loads_after_they_are_gone(
    name, data, tmp_path, monkeypatch
):
    # CLIP's tokenizer is a download, and any ids will do.
    monkeypatch.setattr(ClipTokenizer, "split", lambda _, texts: [[len(text)] for text in texts])
    sources, table = tmp_path / "published", f"--data.table={data}/segments.jsonl"
    checkpoint, companions, kept = publish(name, sources), {}, f"--data.embeddings={tmp_path}/kept"
    if name.startswith("steve1"):
        mineclip = publish("mineclip_tiny", sources, hollow("mineclip_tiny"))
        assert main(["embed", str(data), f"--checkpoint={mineclip}", f"--out={tmp_path}/kept"]) == 0
    if name == "steve1_tiny":
        prior = publish("steve1_prior", sources, hollow("steve1_prior"))
        companions = {"mineclip": mineclip, "prior": prior}
    module, *flags = {
        "groot_tiny": ("Segment", table),
        "idm_tiny": ("Window", "--data.window=4"),
        "steve1_tiny": ("Goal", table, "--data.window=4", kept),
        "mineclip_tiny": ("Caption", "--data.batch_size=2"),
        "steve1_prior": ("Embedding", kept),
    }[name]
    flags += [f"--{role}={path}" for role, path in companions.items()]
    line = [
        *("fit", f"--data=craftzoo.datamodules.{module}DataModule", f"--data.root={data}"),
        *("--data.batch_size=1", "--model.learning_rate=1e-4", "--trainer.max_steps=1"),
        *(f"--init_from={checkpoint}", f"--trainer.default_root_dir={tmp_path}", *flags),
    ]
    before = {k: v.clone() for k, v in craftzoo.load(checkpoint, **companions).state_dict().items()}

    assert main(line) == 0
    shutil.rmtree(sources)

    after = craftzoo.load(tmp_path / "last.ckpt").state_dict()
    assert after.keys() == before.keys()
    moved = max((after[key] - before[key]).abs().max() for key in before if before[key].numel())
    assert 0 < moved < 2e-4  # AdamW's first step is at most its rate.
