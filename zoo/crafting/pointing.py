"""The pointer's attention: which drag is next, and which slot to go to for it.

`N` is frames, `D` drags, `S` the 46 slots and `V` items. Every drag goes through the same weights.
Items are used only for matching, and slots only as positions, so the model cannot learn to tie an
item to a slot. "The hand" is the stack that the cursor holds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from craftzoo.worlds.crafting import items as names
from craftzoo.worlds.crafting.slots import OUTPUT, PADDING, SLOTS
from craftzoo.zoo.crafting.controller import OFFSET_FEATURES, squashed
from craftzoo.zoo.crafting.history import History
from craftzoo.zoo.crafting.perception import Glimpse, mlp

NOTHING, RESULT = names.item_id(names.NONE), names.item_id(names.RESULT)
FETCH, DROP, PUT_BACK = range(3)
"""A drag's possible needs: to fetch its item, to drop it, or first to empty the hand."""
PURPOSES = 5
"""The reasons to go to a slot: fetch a material, take the product, put back, place, or store."""

# The last click's button, and whether it has yet to take effect. With more of the history, the
# policy would rely on the demonstrator's timing, which differs from its own.
_LAST_CLICK = [0, -2, -1]
_GAIN = 4.0  # Multiplies some parameters, so that they learn faster at the same learning rate.
_UNLIKELY, _IMPOSSIBLE = -12.0, -1e4
_NEAR = 0.12  # A click this close to the result slot counts as on it. No other slot is near.


class Estimate(NamedTuple):
    """The pointer's estimate of the state of the crafting table in each frame.

    Attributes:
        slots: `(S, 2)`, the learnt position of each slot.
        items: `(N, S + 1, V)`, log-probabilities of what each slot holds, and then the hand.
        steps: `(N, D + 1, 3)`, the joint log-probability of which drag is next and what it needs:
            `FETCH`, `DROP` or `PUT_BACK`.
        sought: `(N, S)`, the log-probability of each slot being the one to fetch from or fill.
        purposes: `(N, S, PURPOSES)`, the probability of going to each slot for each reason.
    """

    slots: Tensor
    items: Tensor
    steps: Tensor
    sought: Tensor
    purposes: Tensor


class Pointing(nn.Module):
    """Chooses the next drag and its target slot. The slots' positions are learnt."""

    def __init__(self, items: int, glimpse: Sequence[int], width: int) -> None:
        super().__init__()
        self.slots = nn.Parameter((torch.rand(SLOTS, 2) - 0.5) / _GAIN)
        self.regions = nn.Parameter(torch.zeros(3, SLOTS))  # each search's prior over slots
        self.laziness = nn.Parameter(torch.ones(3))  # each search's penalty on distance
        self.doubt = nn.Parameter(torch.tensor(2.0))  # the penalty on holding an unnamed item
        self.step_size = nn.Parameter(torch.full((2,), 0.5))  # the largest move, on the screen
        self.slot_glimpse = Glimpse(glimpse, width, items)
        self.hand_glimpse = Glimpse([side + 2 for side in glimpse], 2 * width, items)
        self.judge = mlp(2 * OFFSET_FEATURES + len(_LAST_CLICK) + 3, width, 1)

    def forward(
        self, images: Tensor, cursor: Tensor, instruction: Tensor, history: History
    ) -> Estimate:
        """Read `images` `(N, 3, H, W)`, given the `cursor` `(N, 2)` and ids `(N, D, 2)`."""
        slots = _GAIN * self.slots
        in_slots = self.slot_glimpse(images, slots.expand(len(images), -1, -1))
        items = torch.cat([in_slots, self.hand_glimpse(images, cursor[:, None])], dim=1)
        items = items.log_softmax(dim=-1)
        # Append a final drag with no item, whose only job is to empty the hand.
        padding = instruction.new_tensor([NOTHING, PADDING]).expand(len(images), 1, 2)
        instruction = torch.cat([instruction, padding], dim=1)
        named, places = instruction.unbind(dim=-1)
        wanted = torch.cat([named, torch.full_like(named[:, :1], NOTHING)], dim=1)
        offsets = (slots - cursor[:, None]).detach()
        hand = items[:, SLOTS]
        if not self.training:
            hand = self._corrected(hand, named, offsets[:, OUTPUT], history)
        believed = torch.cat([items[:, :SLOTS], hand[:, None]], dim=1)
        shown = believed.gather(2, wanted[:, None].expand(-1, SLOTS + 1, -1))  # (N, S + 1, D + 2)
        real = places != PADDING
        closing = (~real).cumsum(dim=1) == 1
        possible = torch.stack([real, real, real | closing], dim=-1)
        steps = self._next_drag(instruction, shown, offsets, history)[..., None]
        steps = (steps + self._needs(named, hand)).where(possible, _IMPOSSIBLE)
        steps = steps - steps.logsumexp(dim=(1, 2), keepdim=True)

        fetch, drop, put_back = steps.exp().unbind(dim=-1)
        returns, put_back = named == RESULT, put_back.sum(dim=1, keepdim=True)
        materials, product = fetch * ~returns, (fetch * returns).sum(dim=1, keepdim=True)
        searches = torch.cat([materials.sum(dim=1, keepdim=True), product, put_back], dim=1)
        total = searches.sum(dim=1, keepdim=True) + 1e-9
        matches = shown[:, :SLOTS] @ torch.cat([materials, put_back], dim=1)[..., None]
        prior = searches @ self.regions - (searches @ self.laziness)[:, None] * offsets.norm(dim=2)
        sought = ((matches[..., 0] + _GAIN * prior) / total).log_softmax(dim=1)
        ends = places[:, None] == torch.arange(SLOTS, device=places.device)[:, None]
        drops = ends.to(drop.dtype) @ torch.stack([drop * ~returns, drop * returns], dim=-1)
        purposes = torch.cat([sought.exp()[..., None] * searches[:, None], drops], dim=-1)
        return Estimate(slots, items, steps, sought, purposes)

    def _corrected(self, hand: Tensor, named: Tensor, offset: Tensor, history: History) -> Tensor:
        """An item just taken from the result slot is the product, whatever it looks like."""
        there = (offset + history.travelled * self.step_size).norm(dim=1) < _NEAR
        took = there & (history.clicks[:, -2:].sum(dim=1) > 0) & (named == RESULT).any(dim=1)
        materials = torch.zeros_like(hand).scatter(1, named, (named > RESULT).to(hand.dtype))
        return torch.log_softmax(hand + _UNLIKELY * took[:, None] * materials, dim=1)

    def _next_drag(
        self, instruction: Tensor, shown: Tensor, offsets: Tensor, history: History
    ) -> Tensor:
        """The score of each drag being next, `(N, D)`, from whether those before it look done.

        The score sums the earlier drags' log-odds of being done. A slot hidden by the cursor or a
        tooltip has even odds, and so adds nothing.
        """
        named, places = instruction.unbind(dim=-1)
        real, frames = places != PADDING, torch.arange(len(named), device=named.device)[:, None]
        drags, places = torch.arange(named.shape[1], device=named.device), places * real
        held, offsets = shown[:, SLOTS].exp(), offsets[frames, places]
        there = shown[frames, places, drags][..., None]
        from_click = offsets + (history.travelled * self.step_size)[:, None]
        parts = [there.exp(), (there / 6).tanh(), squashed(offsets).square()]
        parts.append(squashed(from_click).square())
        # Taking the product empties the grid, so a held product means that all was placed.
        returns = (named == RESULT).any(dim=1, keepdim=True)
        of_use = (held[:, :-1] * real).amax(dim=1, keepdim=True)
        product = returns * (1 - of_use - held[:, -1:])
        shared = torch.cat([history.clicks[:, _LAST_CLICK], product], dim=1)
        parts.append(shared[:, None].expand(-1, len(drags), -1))
        done: Tensor = self.judge(torch.cat(parts, dim=-1)).float()[..., 0]
        return done.cumsum(dim=1) - done

    def _needs(self, named: Tensor, hand: Tensor) -> Tensor:
        """What each drag needs, `(N, D, 3)`, given the log-probability of each item in the hand."""
        kinds = torch.arange(hand.shape[1], device=hand.device)
        own = (named[..., None] == kinds) & (kinds > RESULT)  # A material is what its drag names.
        listed, empty = own.any(dim=1, keepdim=True), kinds == NOTHING
        own = own.where(named[..., None] != RESULT, ~listed & ~empty)
        # Penalise items that the instruction does not name, except as the product.
        held = hand[:, None] - self.doubt * ~(listed | own | empty)
        chances = held.softmax(dim=-1)
        needs = [chances[..., NOTHING], (chances * own).sum(-1), (chances * ~(own | empty)).sum(-1)]
        return (torch.stack(needs, dim=-1) + 1e-9).log()
