"""Which class a checkpoint loads as."""

import json
import sys
from importlib.metadata import EntryPoint

import pytest
import torch

import craftzoo
from craftzoo.checkpoints.exported import export
from craftzoo.checkpoints.families import ModelClassNeeded
from craftzoo.checkpoints.transfer import start_from
from craftzoo.cli.main import main
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.mineclip import Prior
from craftzoo.zoo.omnijarvis import OmniJARVIS
from craftzoo.zoo.steve1 import STEVE1
from craftzoo.zoo.vpt import VPT
from tests.training import tiny

SETTINGS = tiny.SETTINGS["VPT"]
MODULE = "from craftzoo.zoo.vpt import VPT\n\nclass Reflex(VPT):\n    pass\n"


class Reflex(VPT):
    pass


class Derived(Reflex):
    pass


class Other(VPT):
    pass


class NoArguments(VPT):
    def __init__(self):
        super().__init__(**SETTINGS)
        self.limit = torch.tensor(2.0).item()  # This fails on the meta device.


class FixesOne(VPT):
    fixed = 4

    def __init__(self, **rest):
        super().__init__(temperature=self.fixed, **rest)


def save_ckpt(model, folder):
    saver = tiny.trainer()
    saver.strategy.connect(model)
    saver.save_checkpoint(folder / "last.ckpt", weights_only=True)
    return folder / "last.ckpt"


@pytest.fixture(params=[save_ckpt, export])
def save(request, tmp_path):
    return lambda model: request.param(model, tmp_path)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """An export whose header names a class in a module that can be imported, and has not been."""
    (tmp_path / "zoo_plugin.py").write_text(MODULE)
    config = export(tiny.vpt(), tmp_path / "export") / "config.json"
    saved = json.loads(config.read_text())
    saved["craftzoo"]["class"] = "zoo_plugin.Reflex"
    config.write_text(json.dumps(saved))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield config.parent
    sys.modules.pop("zoo_plugin", None)


def test_a_subclass_loads_as_itself_or_as_its_own_subclass(save):
    path = save(model := Reflex(**SETTINGS))

    for kind in (Reflex, Derived):
        loaded = craftzoo.load(path, model_class=kind)
        assert (type(loaded), loaded.training) == (kind, False)
        torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_a_subclass_never_loads_as_another_class(save):
    path = save(Derived(**SETTINGS))

    with pytest.raises(ModelClassNeeded, match=r"Derived.*never chooses what is imported"):
        craftzoo.load(path)
    for kind in (VPT, "vpt", Reflex, Other):
        with pytest.raises(craftzoo.InputError, match="neither that nor a subclass"):
            craftzoo.load(path, model_class=kind)


def test_a_built_in_model_loads_as_a_subclass_but_not_as_another_family(save):
    path = save(tiny.vpt())

    assert type(craftzoo.load(path, model_class=Reflex)) is Reflex
    with pytest.raises(craftzoo.InputError, match="family 'vpt', and GROOT"):
        craftzoo.load(path, model_class=GROOT)
    with pytest.raises(craftzoo.InputError, match="must be a subclass"):
        craftzoo.load(path, model_class=dict)


@pytest.mark.parametrize("build", [NoArguments, lambda: FixesOne(**SETTINGS)])
def test_a_constructor_may_fix_the_arguments_of_its_base_class(save, build):
    model = build()

    assert craftzoo.load(save(model), model_class=type(model)).hparams == model.hparams


def test_a_fixed_argument_that_has_changed_since_is_refused(save, monkeypatch):
    path = save(FixesOne(**SETTINGS))
    monkeypatch.setattr(FixesOne, "fixed", 5)

    with pytest.raises(craftzoo.InputError, match="no longer accepts temperature=4"):
        craftzoo.load(path, model_class=FixesOne)


def test_only_the_user_chooses_what_is_imported(module):
    with pytest.raises(ModelClassNeeded):
        craftzoo.load(module)
    assert "zoo_plugin" not in sys.modules

    assert craftzoo.load(module, model_class="zoo_plugin.Reflex").class_path == "zoo_plugin.Reflex"


def test_a_class_with_an_entry_point_needs_no_model_class(module, monkeypatch):
    points = [EntryPoint("reflex", "zoo_plugin:Reflex", "craftzoo.models")]
    monkeypatch.setattr("craftzoo.plugins.entry_points", lambda group: points)

    assert craftzoo.load(module).class_path == "zoo_plugin.Reflex"


def test_the_export_command_takes_the_class_and_keeps_it(module, capsys):
    line = ["export", str(module), "--out=again"]

    assert main(line) == 2
    assert "--model_class" in capsys.readouterr().err
    assert main([*line, "--model_class=zoo_plugin.Reflex"]) == 0

    assert (
        'model_class="zoo_plugin.Reflex"'
        in module.with_name("again").joinpath("README.md").read_text()
    )
    with pytest.raises(ModelClassNeeded):
        craftzoo.load("again")


def test_a_subclass_cannot_be_attached_because_it_would_load_as_its_base():
    class MyPrior(Prior):
        pass

    class MyGroot(GROOT):
        pass

    with pytest.raises(craftzoo.InputError, match="only built-in models can be attached"):
        STEVE1(**SETTINGS, goal_width=2).attach(prior=MyPrior(width=2, hidden=2, latent_width=2))
    with pytest.raises(craftzoo.InputError, match="only built-in models can be attached"):
        OmniJARVIS().attach(MyGroot(**tiny.SETTINGS["GROOT"], levels=[3]))


def test_two_unrelated_classes_of_ones_own_share_only_the_encoder():
    one, other = (type(name, (VPT,), {"family": "custom"}) for name in ("One", "Other"))

    assert start_from(one(**SETTINGS), other(**SETTINGS)) == "the encoder"
    assert start_from(one(**SETTINGS), one(**SETTINGS)) == "all weights"
