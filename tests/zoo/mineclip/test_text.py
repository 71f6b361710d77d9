import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.segmentation.words.captions import NO_EVENT, Captions, plain_words
from craftzoo.zoo.mineclip.tokenizers import WordTokenizer
from tests.zoo.mineclip import tiny


@pytest.fixture
def tokenizer():
    tokenizer = WordTokenizer(tokens=8, length=5)
    tokenizer.learn(["collect wood", "eat cow"])
    return tokenizer


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("make_wood_pickaxe", "make wood pickaxe"),
        ("mine_block:oak_log", "mine oak log"),
        ("kill_entity:cow", "kill cow"),
        ("pick_up:Red-Key", "pick up red key"),
        ("openDoor", "open door"),
    ],
)
def test_any_games_event_becomes_plain_words(event, words):
    assert plain_words(event) == words


def test_captions_come_from_templates_and_phrases():
    captions = Captions(
        templates=["{event}", "{verb} a {object}"], phrases={"jump": ["hop"]}, uneventful=["wait"]
    )

    assert captions("eat_cow") == ["eat cow", "eat a cow"]
    assert captions("jump") == ["jump", "hop"]
    assert captions(NO_EVENT) == ["wait"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"templates": "{event}"},
        {"templates": ["{thing}"]},
        {"templates": ["{event} {event.upper}"]},
        {"phrases": {"jump": "hop"}},
        {"phrases": ["hop"]},
        {"uneventful": [""]},
    ],
)
def test_malformed_captions_are_refused(wrong):
    with pytest.raises(InputError, match="caption"):
        Captions(**wrong)


@pytest.mark.parametrize("text", ["Collect_WOOD!", " collect\twóod ", "collecting woods"])
def test_spelling_does_not_matter(tokenizer, text):
    assert tokenizer([text]).tolist() == tokenizer(["collect wood"]).tolist() == [[6, 0, 3, 7, 0]]


def test_unknown_words_are_left_out_and_named(tokenizer):
    with pytest.warns(UserWarning, match="unknown words: kindly, cowl"):
        ids = tokenizer(["kindly eat cowl"])

    assert ids.equal(tokenizer(["eat"]))


@pytest.mark.parametrize("text", ["", "?!", "dance"])
def test_a_text_without_a_known_word_is_refused_with_those_there_are(tokenizer, text):
    with pytest.raises(InputError, match="trained on: collect, cow, eat, wood"):
        tokenizer([text])


def test_new_words_leave_the_old_ids_alone_until_there_is_no_room(tokenizer):
    before = tokenizer(["eat wood"])
    tokenizer.learn(["an apple"])

    assert tokenizer(["eat wood"]).equal(before)
    with pytest.raises(InputError, match="tokens` to 9 or more"):
        tokenizer.learn(["pear"])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.text(max_size=30))
def test_whatever_was_learnt_is_known_after_saving(text):
    first, second = WordTokenizer(), WordTokenizer()
    first.learn([f"go {text}"])
    second.load_state_dict(first.state_dict())

    assert second.unknown([text]) == []
    assert second([f"go {text}"]).equal(first([f"go {text}"]))


def test_a_texts_embedding_does_not_depend_on_its_batch_or_padding():
    model = tiny.mineclip()
    model.tokenizer.learn(["eat a big cow"])

    together = model.encode_text(["eat", "eat a big big big cow"])

    torch.testing.assert_close(together[:1], model.encode_text("eat"))
    torch.testing.assert_close(together[:1], model.encode_text(model.tokenizer(["eat"])[:, :3]))


@pytest.mark.parametrize("ids", [[], [[22, 1]], [[22, 24]], [22, 23], [[22.0, 23.0]], [[23] * 7]])
def test_ids_that_no_tokenizer_gives_are_refused(ids):
    with pytest.raises(InputError, match="token ids"):
        tiny.mineclip().encode_text(ids)


def test_only_a_text_needs_transformers(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    model = tiny.mineclip()
    model.tokenizer.learn(["somersault"])

    assert model(torch.zeros(1, 3, 6, 8, 3, dtype=torch.uint8), [[22, 0, 23]]).shape == (1, 1)
    with pytest.raises(ImportError):
        model.encode_text("somersault")
