import pytest
import torch

from craftzoo import InputError
from craftzoo.checkpoints.exported import export
from craftzoo.datamodules import CaptionDataModule, EmbeddingDataModule
from craftzoo.pipelines.embed import embed
from craftzoo.pipelines.pack import pack
from craftzoo.pipelines.skills import build_library, find_similar, open_library
from craftzoo.segmentation.table import Segment, write_table
from craftzoo.zoo.mineclip import MineCLIP
from tests.reaching import reaches

SEGMENTS = [
    Segment(0, 9, label="Go left"),
    Segment(10, 19, label="unnamed 2"),
    Segment(20, 29, label="rise"),
]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    pack(reaches(0, 2, video=True)[0], folder / "data")
    write_table(folder / "table.jsonl", {"take0": SEGMENTS})
    text = {"tokenizer": {"kind": "words"}, "text_width": 64, "text_blocks": 1}
    encoder = {"kind": "patch", "size": [16, 16]}
    model = MineCLIP(width=4, clip_length=2, encoder=encoder, pool={"kind": "change"}, **text)
    model.tokenizer.learn(["go left", "rise"])
    return folder / "data", folder / "table.jsonl", export(model, folder / "model"), model.eval()


def test_names_caption_the_clips_that_end_their_segments(named, tmp_path):
    data, table, checkpoint, _ = named
    embed(data, tmp_path, checkpoint=checkpoint, table=table)
    prior = EmbeddingDataModule(data, tmp_path, table=table, names=True)

    (batch,) = CaptionDataModule(data, table, names=True, batch_size=2).predict_dataloader()

    texts = [batch["texts"][place] for place in batch["text"]]
    assert dict(zip(texts, batch["step"].tolist(), strict=True)) == {"go left": 10, "rise": 30}
    assert prior.texts == ["go left", "rise"]


def test_a_search_by_words_ranks_by_the_models_own_score(named, tmp_path):
    data, table, checkpoint, model = named
    build_library(data, table, tmp_path / "a", checkpoint=checkpoint)
    frames = reaches(0, 2, video=True)[0].frames

    matches = find_similar(open_library(tmp_path / "a"), text="rise", out=tmp_path / "found")

    with torch.no_grad():
        scores = [
            model(frames[m.segment.last : m.segment.last + 2][None], ["rise"]) for m in matches
        ]
        expected = (torch.cat(scores)[:, 0] / model.log_scale.exp()).tolist()
    assert [match.similarity for match in matches] == pytest.approx(
        sorted(expected)[::-1], abs=1e-4
    )
    with pytest.raises(InputError, match="reads no text"):
        find_similar(
            build_library(data, table, tmp_path / "b", backbone="pixels").library, text="rise"
        )
