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
from craftzoo.worlds.crafting.slots import OUTPUT, PADDING, SLOTS
from craftzoo.zoo.crafting.hand import NEARNESS, bounded
from craftzoo.zoo.crafting.history import History
from craftzoo.zoo.crafting.screen import Glimpse, perceptron

NOTHING, RESULT = names.item_id(names.NONE), names.item_id(names.RESULT)
FETCH, DROP, PUT_BACK = range(3)
"""What a drag can need: its item fetched, or dropped, or the hand emptied first."""
ERRANDS = 5
"""Why it goes to a slot: for a material, for the product, to put back, to place, or to store."""

# Its button, and whether it has yet to act. A policy that knew more would go by the demonstrator's
# pace, which is not its own.
_LAST_CLICK = [0, -2, -1]
_REACH = 4.0  # Adam moves a parameter by about its rate in a step. Some must go further.
_UNLIKELY, _IMPOSSIBLE = -12.0, -1e4
_NEAR = 0.12  # A click this close to the result, which has no neighbour, was on it.


class Reading(NamedTuple):
    """What the pointer makes of each frame.

    Attributes:
        slots: `(S, 2)`, where it has learnt that the slots are.
        items: `(N, S + 1, V)`, log-probabilities of what each slot holds, and then the hand.
        steps: `(N, D + 1, 3)`, the log-probability that each drag is next and has each need.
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
        self.doubt = nn.Parameter(torch.tensor(2.0))
        self.step_size = nn.Parameter(torch.full((2,), 0.5))  # of the largest move, on the screen
        self.slot_glimpse = Glimpse(glimpse, width, items)
        self.hand_glimpse = Glimpse([side + 2 for side in glimpse], 2 * width, items)
        self.judge = perceptron(2 * NEARNESS + len(_LAST_CLICK) + 3, width, 1)

    def forward(
        self, images: Tensor, cursor: Tensor, instruction: Tensor, history: History
    ) -> Reading:
        """Read `images` `(N, 3, H, W)`, given the `cursor` `(N, 2)` and ids `(N, D, 2)`."""
        slots = _REACH * self.slots
        in_slots = self.slot_glimpse(images, slots.expand(len(images), -1, -1))
        items = torch.cat([in_slots, self.hand_glimpse(images, cursor[:, None])], dim=1)
        items = items.log_softmax(dim=-1)
        # One more drag follows the last. It names nothing, so all that it can need is a free hand.
        padding = instruction.new_tensor([NOTHING, PADDING]).expand(len(images), 1, 2)
        instruction = torch.cat([instruction, padding], dim=1)
        named, places = instruction.unbind(dim=-1)
        wanted = torch.cat([named, torch.full_like(named[:, :1], NOTHING)], dim=1)
        offsets = (slots - cursor[:, None]).detach()
        hand = items[:, SLOTS]
        if not self.training:
            hand = self._recalled(hand, named, offsets[:, OUTPUT], history)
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
        habits = searches @ self.regions - (searches @ self.laziness)[:, None] * offsets.norm(dim=2)
        sought = ((matches[..., 0] + _REACH * habits) / total).log_softmax(dim=1)
        ends = places[:, None] == torch.arange(SLOTS, device=places.device)[:, None]
        drops = ends.to(drop.dtype) @ torch.stack([drop * ~returns, drop * returns], dim=-1)
        errands = torch.cat([sought.exp()[..., None] * searches[:, None], drops], dim=-1)
        return Reading(slots, items, steps, sought, errands)

    def _recalled(self, hand: Tensor, named: Tensor, offset: Tensor, history: History) -> Tensor:
        """What was just taken from the result is no material, however much it looks like one."""
        there = (offset + history.travelled * self.step_size).norm(dim=1) < _NEAR
        took = there & (history.clicks[:, -2:].sum(dim=1) > 0) & (named == RESULT).any(dim=1)
        materials = torch.zeros_like(hand).scatter(1, named, (named > RESULT).to(hand.dtype))
        return torch.log_softmax(hand + _UNLIKELY * took[:, None] * materials, dim=1)

    def _next_drag(
        self, instruction: Tensor, shown: Tensor, offsets: Tensor, history: History
    ) -> Tensor:
        """The score of each drag being next, `(N, D)`, from whether those before it look done.

        Their odds are multiplied, so a slot that the cursor or a tooltip hides has no say.
        """
        named, places = instruction.unbind(dim=-1)
        real, frames = places != PADDING, torch.arange(len(named), device=named.device)[:, None]
        drags, places = torch.arange(named.shape[1], device=named.device), places * real
        held, offsets = shown[:, SLOTS].exp(), offsets[frames, places]
        there = shown[frames, places, drags][..., None]
        from_click = offsets + (history.travelled * self.step_size)[:, None]
        parts = [there.exp(), (there / 6).tanh(), bounded(offsets).square()]
        parts.append(bounded(from_click).square())
        # Taking the product empties the grid, and only the hand then shows that all was placed.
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
        # The hand seldom holds what the instruction does not name, unless it is the product.
        held = hand[:, None] - self.doubt * ~(listed | own | empty)
        chances = held.softmax(dim=-1)
        needs = [chances[..., NOTHING], (chances * own).sum(-1), (chances * ~(own | empty)).sum(-1)]
        return (torch.stack(needs, dim=-1) + 1e-9).log()
