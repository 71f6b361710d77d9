"""A language model that `transformers` runs in this process."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from jinja2 import TemplateError

from craftzoo.agents.language import THINKING_TOKENS, LanguageError, LanguageModel, Message
from craftzoo.io.downloads.connection import is_offline
from craftzoo.io.downloads.retries import RetryableError

_SPEAKERS = {"system": "", "user": "Question: ", "assistant": "Answer: "}
_NEXT_QUESTION = f"\n{_SPEAKERS['user'].strip()}"


class LocalModel(LanguageModel):
    """Decodes greedily. It reads safetensors only, and runs no code that comes with a model.

    What was computed for one question is kept, so the examples that the next one shares with it
    are not read again. The time is checked after each token.
    """

    def __init__(self, name: str, *, device: str, timeout: float, retries: int) -> None:
        super().__init__(name, timeout=timeout, retries=retries)
        self._device = device
        self._kept: tuple[list[int], Any] | None = None

    def complete(self, messages: Sequence[Message], max_tokens: int) -> str:
        tokenizer, network = self._loaded
        prompt = self._encode(messages)
        room = getattr(network.config, "max_position_embeddings", None)
        if room and len(prompt) >= room:
            raise LanguageError(
                f"{self.name}: the question takes {len(prompt):,} tokens, and the model has room "
                f"for {room:,}. Choose a model with a longer context."
            )
        ids, started = torch.tensor([prompt], device=network.device), time.monotonic()
        plain = not tokenizer.chat_template  # Such a model goes on to ask itself questions.
        with torch.inference_mode():
            output = network.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=min(max_tokens, room - len(prompt)) if room else max_tokens,
                max_time=self.timeout,
                do_sample=False,
                num_beams=1,
                pad_token_id=tokenizer.eos_token_id,
                return_dict_in_generate=True,
                **({"stop_strings": _NEXT_QUESTION, "tokenizer": tokenizer} if plain else {}),
                **self._resume(prompt),
            )
        tokens = output.sequences[0].tolist()
        if not network.config.is_encoder_decoder:
            self._kept, tokens = (tokens, output.get("cache")), tokens[len(prompt) :]
        if time.monotonic() - started > self.timeout:
            raise RetryableError(f"no whole answer within {self.timeout:g} s")
        # Some templates open the thinking themselves, at the end of the prompt.
        if "<think>" in tokenizer.decode(prompt[-8:] + tokens).rpartition("</think>")[2]:
            if len(tokens) == max_tokens < THINKING_TOKENS:
                return self.complete(messages, max_tokens + THINKING_TOKENS)
            raise LanguageError(
                f"{self.name}: the model was still thinking after {len(tokens):,} tokens, and gave "
                "no answer. Choose another model."
            )
        text: str = tokenizer.decode(tokens, skip_special_tokens=True)
        return text.removesuffix(_NEXT_QUESTION).rpartition("</think>")[2].strip()

    def _encode(self, messages: Sequence[Message]) -> list[int]:
        tokenizer, _ = self._loaded
        if not tokenizer.chat_template:
            lines = [_SPEAKERS[message["role"]] + message["content"] for message in messages]
            return list(tokenizer("\n".join([*lines, _SPEAKERS["assistant"].strip()]))["input_ids"])
        try:
            text = tokenizer.apply_chat_template(
                list(messages), add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        except TemplateError as error:
            if messages[0]["role"] != "system":
                raise LanguageError(
                    f"{self.name}: its chat template fails ({error}). Choose another model."
                ) from error
            system, first, *rest = messages  # Some templates have no place for a system message.
            joined = f"{system['content']}\n\n{first['content']}"
            return self._encode([Message(role="user", content=joined), *rest])
        return list(tokenizer(text, add_special_tokens=False)["input_ids"])

    def _resume(self, prompt: list[int]) -> dict[str, Any]:
        """The keys and values of the start that `prompt` shares with the last exchange."""
        from transformers.cache_utils import DynamicLayer

        (tokens, cache), self._kept = self._kept or ([], None), None
        layers = getattr(cache, "layers", ())
        if cache is None or not layers or any(type(layer) is not DynamicLayer for layer in layers):
            return {}  # Sliding windows and recurrent states cannot be wound back.
        shared, most = 0, min(cache.get_seq_length(), len(prompt) - 1)
        while shared < most and tokens[shared] == prompt[shared]:
            shared += 1
        if surplus := cache.get_seq_length() - shared:
            cache.crop(-surplus)
        return {"cache": cache} if shared else {}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers

        options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": is_offline()}
        try:
            device = torch.device(self._device)
            config = transformers.AutoConfig.from_pretrained(self.name, **options)
            family: Any = transformers.AutoModelForCausalLM
            if config.is_encoder_decoder:
                family = transformers.AutoModelForSeq2SeqLM
            dtype = torch.float32 if device.type == "cpu" else "auto"
            network = family.from_pretrained(
                self.name, use_safetensors=True, dtype=dtype, **options
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, **options)
            return tokenizer, network.to(device).eval()
        except Exception as error:  # The Hub client raises its HTTP library's errors too.
            cause = str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
            raise LanguageError(
                f"{self.name}: cannot be loaded as a language model: {cause}. Give a Hub id or a "
                "folder with safetensors weights, or the endpoint that serves it."
            ) from error
