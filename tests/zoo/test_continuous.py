"""Every family with continuous actions, from state, frames or both."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import craftzoo
from craftzoo import InputError
from craftzoo.checkpoints.exported import export
from craftzoo.datamodules import Shards
from craftzoo.pipelines.embed import embed
from craftzoo.pipelines.label import label
from craftzoo.pipelines.pack import pack
from craftzoo.testing import check_policy
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.mineclip import MineCLIP
from craftzoo.zoo.steve1 import STEVE1
from craftzoo.zoo.vpt import VPT
from tests.reaching import NAMES, reaches

SPACE = {"name": "arm", "heads": {"to_x": "number", "grip": "key", "to_y": "number"}}
STATE = {"state": {"columns": list(NAMES), "angles": ["y"], "width": 8, "blocks": 1}}
PATCHES = {"kind": "patch", "size": [16, 16], "patch": 8}
ENCODERS = {"state": {"kind": "none"} | STATE, "frames": PATCHES, "both": PATCHES | STATE}
SIZES = {"width": 16, "heads": 2, "blocks": 1, "window": 4}
ATTENTION = {"kind": "attention", "heads": 2}
OF_GROOT = {
    "token_width": 8,
    "goal_width": 4,
    "clip_length": 3,
    "posterior": ATTENTION | {"frame_layers": 1, "clip_layers": 1},
    "prior": ATTENTION | {"layers": 1},
    "fuser": {"kind": "film"},
}


def fit(config, root, out, steps=2, **settings):
    data = {"root": str(root)} | settings.pop("data", {})
    trainer = {"default_root_dir": str(out), "max_steps": steps, "logger": False}
    craftzoo.fit(config, data=data, trainer=trainer, **settings)
    return craftzoo.load(out / "last.ckpt")


@pytest.fixture(scope="module", params=["state", "both"])
def shards(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    pack([reaches(n, 2, video=request.param == "both")[0] for n in range(5)], folder, workers=1)
    return Shards(folder)


@pytest.mark.parametrize("inputs", ENCODERS)
@pytest.mark.parametrize(
    ("family", "own"), [(VPT, {}), (GROOT, OF_GROOT), (STEVE1, {"goal_width": 4})]
)
def test_every_policy_keeps_its_contract(family, own, inputs):
    policy = family(
        action_space=SPACE, encoder=ENCODERS[inputs], mixture={"chunk": 3}, **SIZES, **own
    )

    check_policy(policy, goal=torch.ones(1, 4) if family is STEVE1 else None)


def test_normalisation_comes_from_the_training_split_and_survives_a_half_export(shards, tmp_path):
    policy = fit("vpt/game", shards.root, tmp_path / "fit", data={"val_fraction": 0.4})
    again = craftzoo.load(export(policy, tmp_path / "half", half=True))

    state = np.vstack([shards.read(name).state for name in shards.split("train", 0.4)])
    assert bool(policy.encoder.observations.size) == shards.has_frames
    for statistics in (policy.encoder.statistics, again.encoder.statistics):
        np.testing.assert_allclose(statistics.mean, state.mean(0, float), rtol=1e-5)
        np.testing.assert_allclose(statistics.deviation, state.std(0, float), rtol=1e-5)


def test_groot_adapts_to_the_shards_and_starts_from_the_predictors_encoder(shards, tmp_path):
    predictor = fit("vpt/game", shards.root, tmp_path / "vpt")
    cuts = craftzoo.segment(shards.root, checkpoint=predictor, out=tmp_path / "cuts", report=False)
    start = str(tmp_path / "vpt" / "last.ckpt")

    table = {"table": str(tmp_path / "cuts")}
    policy = fit("groot/game", shards.root, tmp_path / "groot", data=table, init_from=start)

    assert list(cuts.summary["heads"]) == ["to_x", "to_y"]
    assert policy.encoder.observations == predictor.encoder.observations


def test_steve1_learns_from_goals_that_a_mineclip_makes_of_the_same_inputs(shards, tmp_path):
    narrow = {"state": STATE["state"] | {"width": 2}}  # With its two columns, as wide as a goal.
    encoder = ENCODERS["both" if shards.has_frames else "state"] | narrow
    text = {"tokenizer": {"kind": "words"}, "text_width": 64, "text_blocks": 1}
    mineclip = MineCLIP(
        width=4,
        clip_length=2,
        encoder=encoder,
        pool={"kind": "change" if shards.has_frames else "avg"},
        **text,
    )
    embed(shards.root, tmp_path / "goals", checkpoint=(made := export(mineclip, tmp_path / "clip")))
    model = {"class_path": "craftzoo.zoo.steve1.STEVE1", "action_space": "auto", "goal_width": 4}
    data = {"embeddings": str(tmp_path / "goals"), "window": 4}

    settings = {"model": model | SIZES | {"encoder": encoder}, "data": data, "mineclip": str(made)}
    policy = fit((), shards.root, tmp_path / "fit", **settings)

    seen = policy.goal_observations.read(shards.read("take0"), range(5))
    seen = {key: value[None] for key, value in seen.items()}
    numbers = policy.guided(seen, goal=policy.encode_goal(video=seen), scale=2).log_probs.numbers
    assert numbers.likeliest()["to_y"].numpy(force=True) == pytest.approx(
        seen["state"][..., 1], abs=30
    )


def test_an_idm_infers_continuous_actions_from_state(tmp_path):
    def moving(seed):
        moves = np.random.default_rng(seed).normal(size=(200, 1))
        return craftzoo.Episode(f"take{seed}", state=np.sin(np.cumsum(moves, 0) - moves), fps=10)

    def acted(episode):
        return replace(episode, actions=np.diff(episode.state, axis=0, append=0))

    pack([acted(moving(seed)) for seed in range(6)], tmp_path / "data", workers=1)
    idm = fit("idm/state", tmp_path / "data", tmp_path / "fit", steps=100)

    label([moving(9)], tmp_path / "labelled", checkpoint=idm)

    with pytest.raises(InputError, match="shards that `label` did not write"):
        label([moving(0)], tmp_path / "data", checkpoint=idm)
    found = Shards(tmp_path / "labelled").read("take9")
    assert found.labelled_by
    assert np.corrcoef(found.actions["action.0"], acted(moving(9)).actions["action.0"])[0, 1] > 0.9


def test_shards_that_lack_the_models_inputs_are_refused(tmp_path):
    episodes = [reaches(0, 2)[0], replace(reaches(1, 2)[0], state_names=("x", "z"))]
    pack(episodes, tmp_path / "data", workers=1)

    with pytest.raises(InputError, match=r"take. has the state '.', and take. does not"):
        fit("vpt/game", tmp_path / "data", tmp_path / "a")
    with pytest.raises(InputError, match="take0: it has no video"):
        fit("idm/game", tmp_path / "data", tmp_path / "b")
