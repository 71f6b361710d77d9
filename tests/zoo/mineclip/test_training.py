import json
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

import craftzoo
from craftzoo.cli.main import main
from craftzoo.datamodules import CaptionDataModule, EmbeddingDataModule, WindowDataModule
from craftzoo.datamodules.captions import moments
from craftzoo.errors import InputError
from craftzoo.segmentation.table import Segment, write_table
from craftzoo.segmentation.words.captions import NO_EVENT, plain_words
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.zoo.mineclip.contrast import Pairs, contrast
from tests.datamodules import corpus
from tests.paths import ROOT
from tests.training.tiny import command, json_lines, trainer, vpt
from tests.zoo.mineclip import tiny

pytestmark = pytest.mark.filterwarnings("ignore:.*(LeafSpec|val_dataloader|frames were resized)")


def pairs(meaning, caption=None):
    video, text = functional.normalize(torch.randn(2, len(meaning), 5), dim=-1)
    return Pairs(video, text, torch.tensor(meaning), torch.tensor(caption or meaning))


def test_with_distinct_captions_the_loss_is_clips():
    rows = pairs([0, 1, 2, -1])
    logits, labels = 3 * rows.video[:3] @ rows.text[:3].T, torch.arange(3)

    total, _, _ = contrast(rows, rows, torch.tensor(3.0))

    both = functional.cross_entropy(logits, labels) + functional.cross_entropy(logits.T, labels)
    torch.testing.assert_close(total / 3, both / 2)


@pytest.mark.parametrize(("meaning", "caption"), [([0, 0, 1], [0, 1, 2]), ([0, 1, 2], [0, 0, 1])])
def test_rows_that_say_the_same_are_not_pushed_apart(meaning, caption):
    video = functional.normalize(torch.tensor([[1, 0.1, 0], [1, -0.1, 0], [0, 0, 1]]), dim=-1)
    rows = Pairs(video.requires_grad_(), video, torch.tensor(meaning), torch.tensor(caption))

    contrast(rows, rows, torch.tensor(10.0))[0].backward()

    assert video.grad[0, 1] > 0 > video.grad[1, 1]  # A step against it brings them together.


def test_a_segment_gives_a_clip_for_each_event_and_for_a_quiet_end():
    events = {3: ("a", "b"), 6: ("a",), 7: ("c",)}

    found = list(moments(events, [(0, 2), (3, 5), (6, 9), (10, 11)], steps=12, clip_length=3))

    assert found == [(3, "a"), (3, "b"), (6, "a"), (7, "c"), (10, NO_EVENT), (11, NO_EVENT)]


def test_an_epoch_serves_each_event_of_the_table_once_with_the_clip_that_ends_in_it(
    shards, tmp_path
):
    write_table(tmp_path / "segments.jsonl", {"play-000.npz": [Segment(0, 20)]})
    data, events = CaptionDataModule(shards, tmp_path, batch_size=4), tiny.episode(0, 40).events
    served = []

    with pytest.warns(UserWarning, match="using the 1 recordings"):
        batches = list(data.predict_dataloader())

    for batch in batches:
        for row in (batch["meaning"] >= 0).nonzero()[:, 0]:
            step = int(batch["step"][row])
            served.append(step)
            assert batch["texts"][batch["text"][row]] == plain_words(events[step][0])
            assert batch["clip"][row, :, 0, 0, 1].tolist() == [
                max(at, 0) for at in range(step - 15, step + 1)
            ]
    assert sorted(served) == [step for step in events if step <= 21]


def test_after_training_a_caption_finds_its_clips_in_a_new_recording(trained):
    model, episode = craftzoo.load(trained), tiny.episode(9, 60)
    steps = [step for step in episode.events if step > 1]
    clips = torch.stack([torch.from_numpy(episode.frames[: step + 1][-3:]) for step in steps])

    chosen = model(clips, ["Collect wood", "eat a cow", "mine oak log", "wait"]).argmax(dim=1)

    assert chosen.tolist() == [tiny.EVENTS.index(episode.events[step][0]) for step in steps]
    assert model.log_scale.exp() <= 8.001


def test_after_training_the_prior_gives_a_goal_like_the_clips_of_its_text(shards, trained, kept):
    model, prior, episode = craftzoo.load(trained), tiny.prior(), tiny.episode(9, 60)
    data = EmbeddingDataModule(shards, kept, batch_size=16, val_fraction=0)
    trainer(max_steps=80).fit(prior, data)
    last = {events[0]: step for step, events in episode.events.items()}
    clips = [torch.from_numpy(episode.frames[: last[event] + 1][-3:]) for event in tiny.EVENTS]

    goals = prior.sample(model.encode_text([*map(plain_words, tiny.EVENTS)]), deterministic=True)

    videos = model.encode_video(torch.stack(clips))
    assert functional.cosine_similarity(goals, videos).min() > 0.9
    assert torch.cdist(goals, videos).argmin(dim=1).tolist() == [0, 1, 2]


def test_a_seed_fixes_the_priors_goal():
    prior, text = tiny.prior(), torch.randn(3, 8)

    one, same, other = (
        prior.sample(text, generator=torch.Generator().manual_seed(seed)) for seed in (1, 1, 2)
    )

    assert one.equal(same)
    assert not one.equal(other)


@pytest.mark.slow
def test_two_ranks_get_the_gradients_scores_and_embeddings_of_one(shards, trained, kept, tmp_path):
    line = [sys.executable, "-m", "tests.zoo.mineclip.two_ranks", shards, trained, kept, tmp_path]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr

    for family in ("mineclip", "steve1_prior"):
        one, two = (torch.load(tmp_path / f"{family}-{ranks}.pt") for ranks in (1, 2))
        assert all(gradient.any() for gradient in one["gradients"])
        torch.testing.assert_close(two, one, atol=1e-4, rtol=1e-3)
    for path in (kept / "embeddings.json", *kept.glob("*/*.npy")):
        assert (tmp_path / "shared" / path.relative_to(kept)).read_bytes() == path.read_bytes()


def test_the_crafter_configs_run_as_a_recipe(shards, tmp_path, capsys):
    clip, kept, prior = tmp_path / "clip", tmp_path / "kept", tmp_path / "prior"
    flags = "--data.root", shards, "--trainer.max_steps=1", "--data.batch_size=8"

    assert command("fit", "mineclip/crafter", clip, *flags) == 0
    assert main(["embed", str(shards), f"--checkpoint={clip}/last.ckpt", f"--out={kept}"]) == 0
    assert command("fit", "prior/crafter", prior, *flags, "--data.embeddings", kept) == 0
    assert command("test", clip / "config.yaml", clip) == 0
    assert command("predict", prior / "config.yaml", prior) == 2

    assert "Prior predicts no actions" in capsys.readouterr().err
    assert json.loads((clip / "metrics.json").read_text())["val/loss"] > 0
    assert json_lines(prior / "curves.jsonl")[-1]["train/squared_error"] > 0
    text = craftzoo.load(clip / "last.ckpt").encode_text("chop a tree")
    assert craftzoo.load(prior / "last.ckpt").sample(text).shape == (1, 32)


def test_the_papers_prior_keeps_its_best_epoch(shards, kept, tmp_path):
    sizes = "--model.width=8", "--model.hidden=8", "--model.latent_width=2"
    data = "--data.root", shards, "--data.embeddings", kept, "--data.val_fraction=0.4"

    assert command("fit", "prior/paper", tmp_path, *sizes, *data, "--trainer.max_epochs=2") == 0

    assert craftzoo.load(tmp_path / "tensorboard/checkpoints/best.ckpt").family == "steve1_prior"


@pytest.mark.parametrize(
    ("name", "flags", "count"),
    [("mineclip/attn", [], 158_537_730), ("prior/paper", ["--data.embeddings=e"], 2_366_976)],
)
def test_the_large_configs_have_the_published_sizes(name, flags, count):
    line = ["--config", name, "--data.root=data", "--trainer.accelerator=cpu", *flags]
    parser = Parser("fit", "", Arguments.split(line))

    with torch.device("meta"):
        model, _ = parser.build_parts()
    parser.build_trainer([])

    assert sum(weight.numel() for weight in model.parameters()) == count


@pytest.mark.parametrize("pool", ["attn", "avg"])
def test_the_published_networks_train_every_weight_in_mixed_precision(shards, pool):
    tower = {"kind": "clip", "size": [6, 8], "patch": 2, "width": 8, "blocks": 1, "features": 8}
    model = tiny.mineclip(encoder=tower, pool={"kind": pool}, max_scale=100)
    before = [weight.clone() for weight in model.parameters()]

    trainer(max_steps=1, precision="bf16-mixed").fit(
        model, CaptionDataModule(shards, val_fraction=0)
    )

    for old, new in zip(before, model.parameters(), strict=True):
        assert new.isfinite().all()
        assert not new.equal(old)


def test_data_that_cannot_serve_is_refused(shards, kept, tmp_path):
    plain = corpus.write_corpus(tmp_path, (5, 6))
    cases = [
        (tiny.mineclip(), CaptionDataModule(plain), "no segment has an event"),
        (tiny.mineclip(), WindowDataModule(shards), "CaptionDataModule"),
        (vpt(), CaptionDataModule(shards), "serves the family mineclip, not vpt"),
        (tiny.prior(width=5), EmbeddingDataModule(shards, kept), "Set `model.width=8`"),
        (tiny.prior(), EmbeddingDataModule(plain, kept), "was another recording"),
        (tiny.prior(), EmbeddingDataModule(shards, plain), "no embeddings.json here"),
    ]
    for model, data, message in cases:
        with pytest.raises(InputError, match=message):
            trainer(max_steps=1).fit(model, data)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pool": {"kind": "avg"}}, "encoder's `features`"),
        ({"clip_length": 1}, "clip_length of 2 or more"),
        ({"pool": {"kind": "change", "focus": [0, 0]}}, "inside a 3x4 grid"),
        ({"text_width": 100}, "heads of 64"),
        ({"captions": {"template": []}}, "no setting 'template'"),
    ],
)
def test_settings_that_describe_no_model_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        tiny.mineclip(**changes)
