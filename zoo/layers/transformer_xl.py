"""The Transformer-XL of VPT (Dai et al. 2019; Baker et al. 2022), which every policy shares.

`B` is the batch, `T` time, `D` the width, `h` the heads of size `e`, and `W` the window: a step
sees itself and the `W - 1` steps before it. Results do not depend on how a sequence is chunked.

The inverse dynamics model is the unmasked case: a step sees the whole call, past and future, with
no memory and no sense of distance.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.layers.gradient_checkpointing import GradientCheckpointing
from craftzoo.zoo.layers.kv_cache import KVCache
from craftzoo.zoo.layers.linear import LinearUnit, scaled_linear

_BASIS = 10  # Each query mixes this many learnt curves of bias against distance.
_LONGEST_PASS = 256  # steps; attention over a longer call would grow with its square


@dataclass(frozen=True)
class Memory:
    """The recurrent state that a policy carries from one call to the next.

    Attributes:
        past: Tensors whose first axis is the batch. A Transformer-XL has one for each block: the
            keys and values of the last steps, `(B, 2, h, W - 1, e)`.
        age: The steps since each row's episode began, `(B,)`. A Transformer-XL masks older entries.
        caches: The buffers that hold `past`, after a single step without gradients.
    """

    past: tuple[Tensor, ...]
    age: Tensor
    caches: tuple[KVCache, ...] = field(default=(), repr=False, compare=False)

    def detach(self) -> "Memory":
        """The same memory, without gradients."""
        return Memory(tuple(past.detach() for past in self.past), self.age)

    def select(self, rows: Tensor) -> "Memory":
        """The memory of some rows of the batch."""
        if not len(self.age):
            return self
        return Memory(tuple(past[rows] for past in self.past), self.age[rows])


NO_MEMORY = Memory(past=(), age=torch.zeros(0, dtype=torch.int64))
"""The memory of a policy that remembers nothing. It suits a batch of any size."""


class Attention(nn.Module):
    """Causal attention over a window, with a bias that depends on the query and the distance."""

    def __init__(self, width: int, heads: int, window: int, init_scale: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = scaled_linear(width, width, 0.1)
        self.key = scaled_linear(width, width, 0.2, bias=False)
        self.value = scaled_linear(width, width, init_scale**0.5, bias=False)
        self.output = scaled_linear(width, width, init_scale**0.5)
        self.mixture = scaled_linear(width, _BASIS * heads, 0.1)
        self.curves = nn.Parameter(0.2 * torch.randn(_BASIS, window))  # column d is distance d
        if window == 0:  # They have no effect, and a weight without a gradient would stop DDP.
            self.mixture.requires_grad_(False)
            self.curves.requires_grad_(False)

    def forward(
        self, x: Tensor, past: Tensor, hidden: Tensor, cache: KVCache | None = None
    ) -> tuple[Tensor, Tensor]:
        """Attend from `x` `(B, T, D)` to `past` and itself, except where `hidden`."""
        query, key, value, mixture = (
            layer(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value, self.mixture)
        )
        new = torch.stack([key, value], dim=1)
        if cache:
            seen, past = cache.extend(past, new)
        else:
            seen = torch.cat([past.to(key.dtype), new], dim=3)
            past = seen[:, :, :, x.shape[1] :]
        bias = ~hidden
        if self.curves.numel():
            bias = _by_key(mixture @ self.curves.flip(1)).masked_fill(hidden, -torch.inf)
        # VPT divides by the head size, not by its square root.
        mixed = functional.scaled_dot_product_attention(
            query, seen[:, 0], seen[:, 1], attn_mask=bias, scale=1 / query.shape[-1]
        )
        return self.output(mixed.transpose(1, 2).flatten(2)), past


def _by_key(band: Tensor) -> Tensor:
    """Shift row t of `(..., T, W)` right by t, giving `(..., T, W - 1 + T)` with -inf around."""
    steps, window = band.shape[-2:]
    keys = window - 1 + steps
    padded = functional.pad(band, (0, steps), value=-torch.inf)
    return padded.flatten(-2)[..., : steps * keys].reshape(*band.shape[:-1], keys)


class Block(nn.Module):
    def __init__(
        self, width: int, heads: int, window: int, mlp_ratio: int, init_scale: float
    ) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads, window, init_scale)
        self.expand = LinearUnit(width, mlp_ratio * width)
        self.contract = scaled_linear(mlp_ratio * width, width, init_scale)

    def forward(
        self, x: Tensor, past: Tensor, hidden: Tensor, cache: KVCache | None = None
    ) -> tuple[Tensor, Tensor]:
        x = self.norm(x)  # In VPT the residual is the normalised input.
        attended, past = self.attention(x, past, hidden, cache)
        x = x + attended
        return x + self.contract(self.expand(x)), past


class TransformerXL(GradientCheckpointing):
    """Blocks of windowed attention, then VPT's tail: ReLU, a linear layer and a LayerNorm.

    If `window` is None, only the method `unmasked` can be used.
    """

    def __init__(
        self, *, width: int, heads: int, blocks: int, window: int | None, mlp_ratio: int = 4
    ) -> None:
        super().__init__()
        sizes = (width, heads, mlp_ratio, 1 if window is None else window)
        if min(sizes) < 1 or blocks < 0 or width % heads:
            raise InputError(
                f"A Transformer-XL needs positive sizes, and heads ({heads}) that divide its width "
                f"({width}). It was given {blocks} blocks and a window of {window}."
            )
        self.window = window = window or 0
        self._past_shape = (2, heads, max(window - 1, 0), width // heads)
        self.blocks = nn.ModuleList(
            Block(width, heads, window, mlp_ratio, (2 * blocks) ** -0.5) for _ in range(blocks)
        )
        self.last = LinearUnit(width, width).requires_grad_(window > 0)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, x: Tensor, first: Tensor | None = None, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Transform `x` `(B, T, D)`.

        Args:
            x: A vector for each step.
            first: `(B, T)`, true where an episode starts and the memory is reset.
            memory: What the previous call returned. None starts with empty memory.
        """
        if first is None:
            first = torch.zeros(x.shape[:2], dtype=torch.bool, device=x.device)
        if memory is None:
            empty = x.new_zeros(len(x), *self._past_shape)
            memory = Memory((empty,) * len(self.blocks), x.new_zeros(len(x), dtype=torch.int64))
        outputs = []
        for start in range(0, x.shape[1], _LONGEST_PASS):
            span = slice(start, start + _LONGEST_PASS)
            output, memory = self._attend(x[:, span], first[:, span], memory)
            outputs.append(output)
        return self.norm(self.last(functional.relu(torch.cat(outputs, dim=1)))), memory

    def unmasked(self, x: Tensor, first: Tensor) -> Tensor:
        """Transform `x` `(B, T, D)`. A step sees all others that no `first` separates it from.

        As in OpenAI's model, the tail's linear layer is skipped, though its weights are there.
        """
        piece = first.cumsum(dim=1)
        hidden = (piece[:, :, None] != piece[:, None, :]).unsqueeze(1)
        for block in self.blocks:
            x, _ = self.checkpointed(block, x, x.new_zeros(len(x), *self._past_shape), hidden)
        normalised: Tensor = self.norm(functional.relu(x))
        return normalised

    def _attend(self, x: Tensor, first: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        steps = x.shape[1]
        positions = torch.arange(1 - self.window, steps, device=x.device)  # of keys; 0 is x[:, 0]
        began = torch.where(first, positions[-steps:], -memory.age[:, None]).cummax(dim=1).values
        hidden = (positions < began[..., None]).unsqueeze(1)  # (B, 1, T, W - 1 + T)
        caches: tuple[KVCache, ...] = ()
        if steps == 1 and not torch.is_grad_enabled():
            caches = memory.caches or tuple(KVCache() for _ in self.blocks)
        pasts = []
        for place, (block, past) in enumerate(zip(self.blocks, memory.past, strict=True)):
            x, past = self.checkpointed(block, x, past, hidden, caches[place] if caches else None)
            pasts.append(past)
        return x, Memory(tuple(pasts), steps - began[:, -1], caches)
