import json
import shutil
import subprocess
import sys

import pytest
import torch

import craftzoo
from craftzoo.checkpoints.exported import export
from craftzoo.checkpoints.native import build_model
from craftzoo.cli.main import main
from craftzoo.zoo.omnijarvis.layout import Layout, Turn
from craftzoo.zoo.omnijarvis.model import Context
from tests.zoo.omnijarvis import tiny

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FRAMES = (
    torch.randint(256, (3, 64, 64, 3), generator=torch.Generator().manual_seed(0)).byte().numpy()
)


def contexts(model):
    """Of three different lengths."""
    earlier = Turn(model.read("collect wood"), (3, 0, 1))
    return [
        Context(model.read("make wood pickaxe"), ["collect_wood"], FRAMES, [earlier, earlier]),
        Context(model.read("place plant"), [], FRAMES[:1]),
        Context(model.read("collect wood"), ["place_table", "never_recorded"], FRAMES[1:2]),
    ]


def pretrained_flags(name, behaviours):
    return f"--model.pretrained={name}", "--model.language=null", f"--init_from={behaviours}"


def test_the_papers_levels_add_35_behaviour_tokens():
    layout = Layout(100, [8, 8, 8, 6, 5], views=2)

    ids = layout.sequence([1], [2, 3], [Turn([4], [0, 7, 1, 5, 4])])

    assert ids == [100, 1, 101, 2, 3, 102, 102, 4, 103, 104, 119, 121, 133, 138]
    assert layout.size == 104 + 35
    assert layout.turn(ids[7:]) == ((4,), (0, 7, 1, 5, 4))


def test_only_thoughts_and_behaviours_are_scored(trained):
    writer = craftzoo.load(trained).writer
    layout, turns = writer.layout, [Turn([5, 6], [0, 1, 1]), Turn([], [3, 2, 0])]
    sequences = [layout.sequence([1, 2], [3], turns), layout.sequence([4], [], turns[1:])]

    _, targets, rows = writer(sequences, torch.randn(3, 2, 9, 9))

    assert rows.tolist() == [0] * 10 + [1] * 4
    found = [layout.turn(part.tolist()) for part in targets.split([6, 4, 4])]
    assert found == [((5, 6), (0, 1, 1)), ((), (3, 2, 0)), ((), (3, 2, 0))]


def test_cached_writing_in_a_batch_gives_the_likeliest_tokens_of_a_whole_pass(trained):
    writer = craftzoo.load(trained).writer
    layout, grids = writer.layout, torch.randn(3, 2, 9, 9, generator=torch.manual_seed(0))
    openings = [([1, 2, 3], [4], [Turn([5], [0, 1, 1])]), ([6], [], [])]
    prompts = [[*layout.sequence(*opening), layout.observation] for opening in openings]

    turns = writer.write(prompts, grids, torch.zeros(2, 12), 0)

    for (*texts, before), turn, seen in zip(openings, turns, grids.split(2), strict=True):
        logits, targets, _ = writer([layout.sequence(*texts, [*before, turn])], seen)
        assert torch.equal(
            logits.argmax(dim=1)[-len(turn.thought) - 4 :], targets[-len(turn.thought) - 4 :]
        )


@pytest.mark.parametrize("draw", [0.0, 0.4, 1.0])
def test_whatever_is_sampled_is_a_short_thought_and_a_code(trained, draw):
    model = craftzoo.load(trained)
    draws = torch.full((3, model.turn_length), draw)

    turns = model.decide(contexts(model), draws=draws, temperature=50)

    assert max(len(turn.thought) for turn in turns) <= model.thought_length
    assert model.policy.decode_code([turn.digits for turn in turns]).shape == (3, 5)


def test_a_fit_learns_and_leaves_the_behaviour_tokenizer_alone(trained, data, behaviours, tmp_path):
    unsplit = tmp_path / "last.ckpt"  # so that its training recordings can be scored
    torch.save(torch.load(trained) | {"craftzoo_split": None}, unsplit)
    flags = f"--data.table={data}/truth.jsonl", "--data.val_fraction=1"

    assert tiny.command("test", data, tmp_path, *flags) == 0

    scores = json.loads((tmp_path / "metrics.json").read_text())
    assert scores["test/accuracy_thought"] > 0.6
    assert scores["test/loss_behaviour"] < 1.05  # Guessing evenly within each digit gives 1.06.
    held, given = craftzoo.load(trained).behaviours, craftzoo.load(behaviours)
    torch.testing.assert_close(held.state_dict(), given.state_dict(), rtol=0, atol=0)


def test_a_resumed_fit_ends_as_an_unbroken_one_without_its_sources(data, behaviours, tmp_path):
    start = f"--init_from={shutil.copytree(behaviours, tmp_path / 'fsq')}"
    assert tiny.command("fit", data, tmp_path / "whole", start) == 0
    assert tiny.command("fit", data, tmp_path / "parts", start, "--trainer.max_steps=2") == 0
    shutil.rmtree(tmp_path / "fsq")

    assert tiny.command("fit", data, tmp_path / "parts", start) == 0

    whole, parts = (craftzoo.load(tmp_path / name / "last.ckpt") for name in ("whole", "parts"))
    torch.testing.assert_close(parts.state_dict(), whole.state_dict())


def test_a_fit_does_not_resume_with_another_observer(trained, data, capsys):
    assert tiny.command("fit", data, trained.parent, "--model.observer.hidden=4") == 2

    assert "other settings: observer" in " ".join(capsys.readouterr().err.split())


def test_an_export_decides_alike_and_can_be_fine_tuned(trained, data, tmp_path):
    model = craftzoo.load(trained)
    copy = craftzoo.load(folder := export(model, tmp_path / "export"))
    flags = f"--init_from={folder}", "--model.learning_rate=1e-5"

    assert tiny.command("fit", data, tmp_path, *flags) == 0

    assert copy.decide(contexts(copy), temperature=0) == model.decide(
        contexts(model), temperature=0
    )
    tuned = craftzoo.load(tmp_path / "last.ckpt")
    torch.testing.assert_close(tuned.state_dict(), model.state_dict(), rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"_attn_implementation_internal": "someone/kernel"},
        {"attn_implementation": "someone/kernel"},
        {"auto_map": {"AutoModelForCausalLM": "someone/model--code.Model"}},
        {"model_type": "someone"},
    ],
)
def test_settings_that_name_code_are_refused(trained, change):
    model = craftzoo.load(trained)
    model.hparams["parts"]["language"] |= change

    with pytest.raises(craftzoo.InputError, match=r"has no setting|model_type is 'someone'"):
        build_model(type(model), model.hparams, model.state_dict(), trained)


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"])
def test_a_fit_from_a_pretrained_folder_loads_after_that_is_gone(kind, data, behaviours, tmp_path):
    import tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(["collect wood"] * 2, show_progress=False)
    source = tmp_path / "pretrained"
    PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer).save_pretrained(source)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 8, "num_key_value_heads": 2, "vocab_size": 280}
    original = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(kind, **sizes, tie_word_embeddings=True)
    )
    original.save_pretrained(source)
    flags = *pretrained_flags(source, behaviours), "--model.learning_rate=1e-5"

    assert tiny.command("fit", data, tmp_path, *flags, "--trainer.max_steps=1") == 0
    shutil.rmtree(source)

    model = craftzoo.load(export(craftzoo.load(tmp_path / "last.ckpt"), tmp_path / "export"))
    language = model.writer.language
    ours, theirs = (lm.get_input_embeddings().weight for lm in (language, original))
    torch.testing.assert_close(ours[:256], theirs[:256], rtol=0, atol=1e-4)
    assert language.get_output_embeddings().weight is ours
    assert model.spell(model.read("Fäll a tree!")) == "Fäll a tree!"
    assert len(model.decide(contexts(model))) == 3


@pytest.mark.slow
def test_smollm2_is_fine_tuned_and_plays(data, behaviours, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache(SMOL, "model.safetensors"), str):
        pytest.skip(f"tests stay offline: run `hf download {SMOL}` first")
    flags = *pretrained_flags(SMOL, behaviours), "--model.learning_rate=1e-4", "--model.turns=1"
    flags += "--trainer.max_steps=1", "--trainer.limit_val_batches=0", "--data.batch_size=2"
    task = tmp_path / "task.yaml"
    task.write_text("{world: crafter, event: collect_wood, steps: 2}")

    assert tiny.command("fit", data, tmp_path, *flags) == 0

    words = ["play", task, "--agent=tokens", "--checkpoint", tmp_path / "last.ckpt", "--videos=0"]
    assert main([*map(str, words), "--episodes=1", f"--out={tmp_path}/played"]) == 0
    (outcome,) = json.loads((tmp_path / "played/metrics.json").read_text())["outcomes"]
    assert len(outcome["notes"]["turns"][0][2]) == len(tiny.LEVELS)
    (tmp_path / "last.ckpt").unlink()  # 1.6 GB


@pytest.mark.slow
def test_two_ranks_fit_and_score_as_one_would(data, behaviours, tmp_path):
    two = "--trainer.devices=2", "--data.batch_size=2", f"--init_from={behaviours}"
    words = tiny.line("fit", data, tmp_path / "two", *two, "--trainer.max_epochs=1")
    steps = "--trainer.max_steps=-1", "--trainer.logger=true"
    subprocess.run([sys.executable, "-m", "craftzoo", *words, *steps], check=True, timeout=600)

    assert tiny.command("validate", data, tmp_path / "two") == 0

    curves = map(json.loads, (tmp_path / "two/curves.jsonl").read_text().splitlines())
    together = next(row for row in curves if "val/loss" in row)
    alone = json.loads((tmp_path / "two/metrics.json").read_text())
    assert together["val/frames"] == alone["val/frames"]
    assert together["val/loss"] == pytest.approx(alone["val/loss"], rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--init_from=null"], "needs a behaviour tokenizer"),
        (["--init_from=crafter-groot"], "trained with --model.levels"),
        (["--model.pretrained=somewhere"], "--model.language null"),
        (["--model.pretrained=no/such/folder", "--model.language=null"], "cannot be loaded"),
        (["--model.language.hiden_size=8"], "no setting 'hiden_size'"),
        (["--model.language.num_attention_heads=3"], "settings cannot be used"),
        (["--model.language.max_position_embeddings=8"], "language model takes 8"),
        (["--model.tokenizer.tokens=4"], "--model.tokenizer.tokens"),
        (["--data=craftzoo.datamodules.SegmentDataModule"], "TurnDataModule"),
    ],
)
def test_a_fit_that_cannot_work_says_why(flags, message, data, behaviours, tmp_path, capsys):
    assert tiny.command("fit", data, tmp_path, f"--init_from={behaviours}", *flags) == 2

    assert message in " ".join(capsys.readouterr().err.split())
