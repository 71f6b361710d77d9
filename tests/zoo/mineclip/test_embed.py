import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.datamodules.embeddings import Embeddings
from craftzoo.errors import InputError
from craftzoo.inference.embedding import embed_clips
from craftzoo.pipelines.embed import embed
from craftzoo.recordings.episode import Episode
from tests.paths import STORED
from tests.training.tiny import json_lines
from tests.zoo.mineclip import tiny

NAME = "play-000.npz"
TOWER = {"kind": "clip", "size": [6, 8], "patch": 2, "width": 8, "blocks": 1, "features": 8}


@pytest.fixture
def copy(kept, tmp_path):
    return shutil.copytree(kept, tmp_path / "kept")


def altered(checkpoint, path, change):
    saved = torch.load(checkpoint)
    change(saved)
    torch.save(saved, path)
    return path


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 12), st.integers(1, 5), st.integers(1, 7))
def test_each_row_is_the_clip_that_ends_there_however_frames_are_batched(steps, length, batch):
    model = tiny.mineclip(encoder=TOWER, pool={"kind": "attn"}, clip_length=length)
    frames = tiny.episode(0, steps).frames
    windows = (np.arange(steps)[:, None] + np.arange(1 - length, 1)).clip(min=0)

    with torch.no_grad():
        rows, expected = (
            embed_clips(model, Episode(frames=frames), batch),
            model.encode_video(frames[:][windows]),
        )

    np.testing.assert_allclose(rows, expected, atol=1e-5)


@torch.no_grad()
def test_what_is_kept_is_what_the_model_gives(shards, trained, kept):
    model, embeddings = craftzoo.load(trained), Embeddings(kept)
    frames = Shards(shards).read(NAME).frames

    expected = torch.cat([model.encode_video(frames[: step + 1][None]) for step in (9, 4)])

    np.testing.assert_allclose(embeddings.video(NAME, [9, 4]), expected, atol=2e-3)
    text = model.encode_text("eat a cow")[0]
    np.testing.assert_allclose(embeddings.text()["eat a cow"], text, atol=2e-3, rtol=1e-3)
    assert embeddings.mineclip == model.fingerprint()


def test_a_second_run_computes_only_what_is_missing_or_damaged(shards, trained, kept, copy):
    arrays = [path for path in sorted(copy.glob("*/*.npy")) if len(np.load(path)) in (40, 60)]
    arrays[0].unlink()
    arrays[1].write_bytes(arrays[1].read_bytes()[:-1])
    with pytest.raises(InputError, match="missing or damaged"):
        Embeddings(copy).video(NAME, [0])

    result = embed(shards, checkpoint=trained, out=copy, device="cpu")

    assert (result.recordings, result.reused) == (7, 5)
    assert all(path.read_bytes() == (kept / path.relative_to(copy)).read_bytes() for path in arrays)


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["state_dict"]["pool.layers.2.bias"][0].add_(1),
        lambda saved: saved["hyper_parameters"].update(clip_length=2),
    ],
)
def test_nothing_is_reused_for_another_model(shards, trained, kept, copy, tmp_path, change):
    other = altered(trained, tmp_path / "other.ckpt", change)

    assert embed(shards, checkpoint=other, out=copy).reused == 0

    assert not np.allclose(*(Embeddings(folder).video(NAME, range(9)) for folder in (copy, kept)))


def test_a_recording_that_changed_is_noticed_and_embedded_again(trained, copy, tmp_path):
    changed = tiny.write_corpus(tmp_path / "shards", (41, 1))
    with pytest.raises(InputError, match=f"{NAME} .* was another recording"):
        Embeddings(copy).check(Shards(changed))

    assert embed(changed, checkpoint=trained, out=copy).reused == 1

    Embeddings(copy).check(Shards(changed))


def test_a_damaged_shard_does_not_stop_the_others(shards, trained, tmp_path, capsys):
    root, out = shutil.copytree(shards, tmp_path / "shards"), tmp_path / "out"
    (root / Shards(root).entries[NAME].shard).write_bytes(b"cut")

    assert main(["embed", str(root), f"--checkpoint={trained}", f"--out={out}"]) == 1

    assert [row["file"] for row in json_lines(out / "failures.jsonl")] == [NAME]
    assert "of 6 recordings" in capsys.readouterr().out


def test_captions_with_untrained_words_are_left_out_and_named(shards, trained, tmp_path):
    def add_phrase(saved):
        saved["hyper_parameters"]["captions"] = {"phrases": {"eat_cow": ["have lunch"]}}

    other = altered(trained, tmp_path / "other.ckpt", add_phrase)

    result = embed(shards, checkpoint=other, out=tmp_path / "out")

    assert result.warnings[0].endswith("the captions of: eat_cow.")
    assert sorted(Embeddings(tmp_path / "out").text()) == ["collect wood", "mine oak log"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade craftzoo"),
        ({"mineclip": "../elsewhere"}, "not an index of embeddings"),
        ({"recordings": []}, "not an index of embeddings"),
    ],
)
def test_an_index_that_is_newer_or_damaged_is_refused(copy, change, message):
    index = copy / "embeddings.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | change))

    with pytest.raises(InputError, match=message):
        Embeddings(copy)


def test_another_kind_of_model_is_refused(shards, tmp_path):
    with pytest.raises(InputError, match="VPT is no MineCLIP"):
        embed(shards, checkpoint=STORED / "checkpoints/vpt-1.ckpt", out=tmp_path)


@torch.no_grad()
def test_the_files_of_the_first_format_still_open_and_agree():
    data = STORED / "mineclip"
    model, embeddings = craftzoo.load(data / "mineclip-1.ckpt"), Embeddings(data / "embeddings-1")

    video, text = model.encode_video(tiny.episode(0, 12).frames[:][None]), model.encode_text("wait")

    assert embeddings.mineclip == model.fingerprint()
    np.testing.assert_allclose(embeddings.video(NAME, [11]), video, atol=2e-3)
    np.testing.assert_allclose(embeddings.text()["wait"], text[0], atol=2e-3)
