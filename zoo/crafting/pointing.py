"""The pointer's attention: which drag is next, and which slot to go to for it.

`N` is frames, `D` drags, `S` the 46 slots and `V` items. Every drag goes through the same weights.
An item is only ever looked for and a slot is only ever a point, so that the two cannot become tied
to each other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from craftzoo.worlds.crafting import items as names
from craftzoo.worlds.crafting.slots import PADDING, SLOTS
from craftzoo.zoo.crafting.hand import NEARNESS, bounded
from craftzoo.zoo.crafting.history import CLICK_FEATURES, History
from craftzoo.zoo.crafting.screen import Glimpse, perceptron

NOTHING, RESULT = names.item_id(names.NONE), names.item_id(names.RESULT)
FETCH, DROP, PUT_BACK = range(3)
"""What a drag can need: its item fetched, or dropped, or the hand emptied first."""
ERRANDS = 5
"""Why it goes to a slot: for a material, for the product, to put back, to place, or to store."""

_LOOK = 8  # features of a slot or of the hand, beside the item that it shows
_REACH = 4.0  # Adam moves a parameter by about its rate in a step. Some must go further.
_IMPOSSIBLE = -1e4


class Reading(NamedTuple):
    """What the pointer makes of each frame.

    Attributes:
        slots: `(S, 2)`, where it has learnt that the slots are.
        items: `(N, S + 1, V)`, log-probabilities of what each slot holds, and then the hand.
        steps: `(N, D, 3)`, the log-probability that each drag is next and has each need.
        sought: `(N, S)`, that of each slot being the one to fetch from, or to put back into.
        errands: `(N, S, ERRANDS)`, the probability of going to each slot for each reason.
    """

    slots: Tensor
    items: Tensor
    steps: Tensor
    sought: Tensor
    errands: Tensor


class Pointing(nn.Module):
    """Reads the screen against an instruction. The slots start at random points, and are learnt."""

    def __init__(self, items: int, glimpse: Sequence[int], width: int) -> None:
        super().__init__()
        self.slots = nn.Parameter((torch.rand(SLOTS, 2) - 0.5) / _REACH)
        self.regions = nn.Parameter(torch.zeros(3, SLOTS))  # where each search tends to end
        self.laziness = nn.Parameter(torch.ones(3))  # how much each prefers what is near
        self.step_size = nn.Parameter(torch.full((2,), 0.5))  # of the largest move, on the screen
        self.slot_glimpse = Glimpse(glimpse, width, items + _LOOK)
        self.hand_glimpse = Glimpse([side + 2 for side in glimpse], 2 * width, items + _LOOK)
        self.judge = perceptron(2 * (_LOOK + NEARNESS) + CLICK_FEATURES + 11, width, 4)

    def forward(
        self, images: Tensor, cursor: Tensor, instruction: Tensor, history: History
    ) -> Reading:
        """Read `images` `(N, 3, H, W)`, given the `cursor` `(N, 2)` and ids `(N, D, 2)`."""
        slots = _REACH * self.slots
        in_slots = self.slot_glimpse(images, slots.expand(len(images), -1, -1))
        seen = torch.cat([in_slots, self.hand_glimpse(images, cursor[:, None])], dim=1)
        items, looks = seen[..., :-_LOOK].log_softmax(dim=-1), seen[..., -_LOOK:]
        named, places = instruction.unbind(dim=-1)
        wanted = torch.cat([named, torch.full_like(named[:, :1], NOTHING)], dim=1)
        shown = items.gather(2, wanted[:, None].expand(-1, SLOTS + 1, -1))  # (N, S + 1, D + 1)
        offsets = (slots - cursor[:, None]).detach()
        steps = self._progress(instruction, shown, looks, offsets, history)

        fetch, drop, put_back = steps.exp().unbind(dim=-1)
        returns, put_back = named == RESULT, put_back.sum(dim=1, keepdim=True)
        materials, product = fetch * ~returns, (fetch * returns).sum(dim=1, keepdim=True)
        searches = torch.cat([materials.sum(dim=1, keepdim=True), product, put_back], dim=1)
        total = searches.sum(dim=1, keepdim=True) + 1e-9
        matches = shown[:, :SLOTS] @ torch.cat([materials, put_back], dim=1)[..., None]
        habits = searches @ self.regions - (searches @ self.laziness)[:, None] * offsets.norm(dim=2)
        sought = ((matches[..., 0] + _REACH * habits) / total).log_softmax(dim=1)
        ends = places[:, None] == torch.arange(SLOTS, device=places.device)[:, None]
        drops = ends.to(drop.dtype) @ torch.stack([drop * ~returns, drop * returns], dim=-1)
        errands = torch.cat([sought.exp()[..., None] * searches[:, None], drops], dim=-1)
        return Reading(slots, items, steps, sought, errands)

    def _progress(
        self, instruction: Tensor, shown: Tensor, looks: Tensor, offsets: Tensor, history: History
    ) -> Tensor:
        """Which drag is next and what it needs, from what its destination and the hand show."""
        named, places = instruction.unbind(dim=-1)
        real, returns = places != PADDING, named == RESULT
        frames = torch.arange(len(named), device=named.device)[:, None]
        drags, places = torch.arange(named.shape[1], device=named.device), places * real
        held = shown[:, SLOTS]
        evidence = [shown[frames, places, drags], shown[frames, places, -1], held[:, :-1]]
        own = torch.stack([*evidence, held[:, -1:].expand_as(named)], dim=-1)
        offsets = offsets[frames, places]
        from_click = offsets + (history.travelled * self.step_size)[:, None]
        parts = [own.exp(), (own / 6).tanh(), returns[..., None], looks[frames, places]]
        parts += [bounded(offsets).square(), bounded(from_click).square()]
        of_use = (held[:, :-1].exp() * real).amax(dim=1, keepdim=True)
        shared = [looks[:, SLOTS], history.clicks, of_use, returns.any(dim=1, keepdim=True)]
        parts.append(torch.cat(shared, dim=1)[:, None].expand(-1, len(drags), -1))
        verdicts = self.judge(torch.cat(parts, dim=-1)).float()
        # Drags are done in order, so the odds of each being next are the product of the odds that
        # those before it are done. A slot that a tooltip hides then has no say.
        done = verdicts[..., 0]
        next_drag = (done.cumsum(dim=1) - done).where(real, _IMPOSSIBLE).log_softmax(dim=1)
        steps: Tensor = next_drag[..., None] + verdicts[..., 1:].log_softmax(dim=-1)
        return steps
