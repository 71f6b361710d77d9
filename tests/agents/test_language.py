import time
from email.utils import formatdate

import pytest
import torch

from craftzoo.agents import language
from craftzoo.agents.language import LanguageError, language_model
from craftzoo.errors import InputError
from tests.agents.chat_server import HANG, HANG_UP, TRICKLE, chatting

SECRET = "sk-a-secret-key"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(language, "sleep", waited.append)
    monkeypatch.delenv("CRAFTZOO_API_KEY", raising=False)
    return waited


def served(server, **options):
    return language_model("tiny", endpoint=server.url, **options)


def test_an_endpoint_gets_the_conversation_and_no_key_unless_one_is_set():
    with chatting("<think>6 or 7?</think> 7") as server:
        answer = served(server).ask(
            "3+4", int, system="Add.", examples=[("1+1", "2")], max_tokens=9
        )

    (request,) = server.requests
    assert answer == 7
    assert (server.paths, server.keys) == (["/v1/chat/completions"], [None])
    assert (request["model"], request["max_tokens"]) == ("tiny", 9)
    assert [message["content"] for message in request["messages"]] == ["Add.", "1+1", "2", "3+4"]


def test_a_refused_answer_goes_back_with_its_fault():
    with chatting("seven", "7") as server:
        assert served(server).ask("3+4", int) == 7

    _, answered, told = server.requests[1]["messages"]
    assert answered == {"role": "assistant", "content": "seven"}
    assert "invalid literal" in told["content"]


def test_nonsense_ends_after_the_retries_with_a_short_printable_message():
    with chatting("\x1b[2J" + "la\n" * 9000) as server, pytest.raises(LanguageError) as caught:
        served(server, retries=1).ask("3+4", int, max_tokens=10)

    assert len(server.requests) == 2
    assert "no usable answer in 2 tries" in str(caught.value)
    assert str(caught.value).isprintable()
    assert [len(text) for text, _ in caught.value.answers] == [320, 320]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (HANG, "no answer within 0.2 s"),
        (TRICKLE, "no answer within 0.2 s"),
        (HANG_UP, "no answer"),
        ((503, {"error": {"message": "loading"}}), "answered 503, 'loading'"),
        ((200, b"<html>"), "not a chat completion"),
        ((200, {"choices": []}), "not a chat completion"),
        ((200, b"[" * 100_000), "not a chat completion"),
        ((200, b" " * 2**21), "over 1,048,576 bytes"),
    ],
    ids=["hang", "trickle", "hang up", "busy", "page", "no choice", "nested", "flood"],
)
def test_a_failing_endpoint_is_tried_again_and_then_named(fault, cause):
    timeout = 0.2 if fault in (HANG, TRICKLE) else 60
    with chatting(fault) as server, pytest.raises(LanguageError, match=cause) as caught:
        served(server, timeout=timeout, retries=1).ask("3+4", int)

    assert str(caught.value).startswith(f"tiny at {server.url}: ")
    assert "2 tries" in str(caught.value)


def test_a_server_gets_the_pause_that_it_asks_for(waits):
    def until_a_date(_):
        return 503, {}, {"Retry-After": formatdate(time.time() + 100, usegmt=True)}

    busy = [(429, {}, {"Retry-After": pause}) for pause in (45, "20.5", "soon")]
    with chatting(*busy, until_a_date, "7") as server:
        assert served(server, retries=4).ask("3+4", int) == 7

    assert waits == [45, 20.5, 4, pytest.approx(100, abs=5)]


def completion(content, finish_reason, **fields):
    message = {"role": "assistant", "content": content, **fields}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((429, {"error": {"code": "insufficient_quota"}}), "quota is spent"),
        ((429, {"error": {"type": "insufficient_quota", "code": None}}), "quota is spent"),
        ((429, {}, {"Retry-After": 86400}), "pause of 86,400 s"),
        (completion(None, "stop", refusal="I cannot help."), "refused to answer.*I cannot help"),
        (completion("7", "content_filter"), "content filter"),
    ],
)
def test_what_no_retry_cures_is_named_at_once(reply, cause, waits):
    with chatting(reply) as server, pytest.raises(LanguageError, match=cause):
        served(server).ask("3+4", int)

    assert (len(server.requests), waits) == (1, [])


def test_settings_that_a_reasoning_model_refuses_are_changed():
    def strict(request):
        refused = [name for name in ("max_tokens", "temperature") if name in request]
        return (400, {"error": {"param": refused[0]}}) if refused else "7"

    with chatting(strict) as server:
        assert served(server, retries=0).ask("3+4", int, max_tokens=9) == 7

    assert server.requests[-1]["max_completion_tokens"] == 25_009


@pytest.mark.parametrize("so_far", [None, "", "<think>Perhaps 6", "6"])
@pytest.mark.parametrize("context", [8_192, 128_000])
def test_a_reasoning_model_gets_room_to_think(so_far, context):
    def thinker(request):
        limit = request.get("max_tokens", context)
        if limit > context:
            return 400, {"error": {"message": "max_tokens is too large"}}
        return completion("67", "stop") if limit > 5_000 else completion(so_far, "length")

    with chatting(thinker) as server:
        model = served(server, retries=0)
        assert model.ask("60+7", int) == 67
        server.requests.clear()
        assert model.ask("60+7", int) == 67

    assert len(server.requests) == 1


def test_an_answer_that_was_cut_off_is_never_used():
    with chatting(completion("6", "length")) as server:
        with pytest.raises(LanguageError, match="ran out of tokens"):
            served(server).ask("60+7", int)

        assert len(server.requests) == 2


def test_the_key_is_sent_but_never_shown(monkeypatch):
    monkeypatch.setenv("CRAFTZOO_API_KEY", f"{SECRET}\n")
    with chatting(f"I saw {SECRET}", (401, {"error": {"message": f"bad {SECRET}"}})) as server:
        model = language_model("tiny", endpoint=f"{server.url}/chat/completions?token={SECRET}")
        answer = model.ask("3+4", str)
        with pytest.raises(LanguageError, match="Check the key in CRAFTZOO_API_KEY") as caught:
            model.ask("3+4", str)

    assert server.keys == [f"Bearer {SECRET}"] * 2
    assert server.paths[0] == f"/v1/chat/completions?token={SECRET}"
    assert SECRET not in f"{answer} {model.name} {caught.value}"


def test_a_redirect_does_not_carry_the_key_elsewhere():
    with chatting("7") as other, chatting((307, b"", {"Location": other.url})) as server:
        with pytest.raises(LanguageError, match="Redirects are not followed"):
            served(server).ask("3+4", int)

        assert not other.requests


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("tiny", {"endpoint": "localhost:8000"}, "not an http or https address"),
        ("tiny", {"endpoint": f"http://me:{SECRET}@localhost/v1"}, "Put the key in"),
        ("http://localhost/v1", {}, "cannot be an address"),
        ("tiny", {"timeout": float("nan")}, "timeout must be"),
        ("tiny", {"retries": -1}, "retries 0 or more"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(name, options, cause):
    with pytest.raises(InputError, match=cause) as caught:
        language_model(name, **options)

    assert SECRET not in str(caught.value)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A random Llama that spells letter by letter, whose template has no system message."""
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    path = tmp_path_factory.mktemp("llama")
    letters = {
        letter: n for n, letter in enumerate(["<|endoftext|>", *sorted(ByteLevel.alphabet())])
    }
    tokenizer = transformers.GPT2Tokenizer(vocab=letters, merges=[])
    tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no') }}{% endif %}"
        "{{ m.role }}:{{ m.content }};{% endfor %}"
    )
    tokenizer.save_pretrained(path)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=257,
        num_hidden_layers=2,
        max_position_embeddings=96,
        initializer_range=1.0,
        **sizes,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(path)
    return str(path)


def test_a_local_model_answers_alike_whatever_it_was_asked_before(folder):
    questions = ["a hoe", "a hoe", "an axe", "a hoe"]
    options = {"system": "Craft.", "examples": [("a bow", "string")], "max_tokens": 12}
    model = language_model(folder)

    in_a_row = [model.ask(question, str, **options) for question in questions]

    assert in_a_row == [language_model(folder).ask(text, str, **options) for text in questions]
    assert len(set(in_a_row)) == 2


def test_a_local_model_is_bounded_in_time_and_context(folder):
    with pytest.raises(LanguageError, match="no whole answer within"):
        language_model(folder, timeout=1e-9).ask("a hoe", str)
    with pytest.raises(LanguageError, match="has room for 96"):
        language_model(folder).ask("a hoe" * 30, str)


def test_a_local_models_unfinished_thinking_gets_more_room_and_is_no_answer(folder):
    model = language_model(folder)
    model._loaded[0].chat_template = "{{ messages[0].content }}<think>"

    with pytest.raises(LanguageError, match="still thinking after 84 tokens"):  # the context's end
        model.ask("a hoe", str, max_tokens=4)


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(LanguageError, match="cannot be loaded as a language model"):
        language_model(str(tmp_path)).ask("a hoe", str)
