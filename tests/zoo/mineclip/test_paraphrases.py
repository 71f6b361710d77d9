import pytest
import torch

import craftzoo
from craftzoo.zoo.mineclip import paraphrases


@pytest.fixture(scope="module")
def steve():
    return craftzoo.load("crafter-steve1")


def test_captions_never_ask_for_the_sentence_encoder(steve, monkeypatch):
    monkeypatch.setattr(paraphrases, "_sentence_encoder", pytest.fail)

    goals = steve.encode_goal(text=["collect wood", "Collect_Wood!", "chop a tree"])

    torch.testing.assert_close(goals[0], goals[1])
    assert not steve.knows("sleep")
    assert not steve.knows("eat a table")


def test_without_the_sentence_encoder_the_known_words_count(steve, monkeypatch):
    monkeypatch.setattr(paraphrases, "SENTENCE_ENCODER", "nobody/nothing")
    monkeypatch.setattr(paraphrases, "_sentence_encoder", paraphrases._sentence_encoder.__wrapped__)

    with pytest.warns(UserWarning, match="could not be downloaded|ignores unknown words: down"):
        goal = steve.encode_goal(text=["chop down a tree"])

    torch.testing.assert_close(goal, steve.encode_goal(text=["chop a tree"]))


def test_new_wordings_get_the_goal_of_their_caption(steve):
    from huggingface_hub import try_to_load_from_cache

    name = paraphrases.SENTENCE_ENCODER
    if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"tests stay offline: run `hf download {name}` first")

    with pytest.warns(UserWarning, match="is taken to mean"):
        goals = steve.encode_goal(text=["get me some timber", "eat cow", "gulp from the river"])

    exact = steve.encode_goal(text=["collect wood", "eat cow", "collect drink"])
    torch.testing.assert_close(goals, exact)
    with pytest.raises(craftzoo.InputError, match="like nothing that the model has learnt"):
        steve.encode_goal(text=["quarterly tax returns are due in April"])
