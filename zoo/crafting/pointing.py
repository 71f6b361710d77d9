"""The pointer's attention: where the cursor is, which drag is next, and what to point at for it.

`N` is frames, `D` drags, `P` places of the map and `C` its channels. Every drag goes through the
same weights. An item is only ever compared with the screen and a slot is only ever a point, so the
two cannot become tied to each other.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from craftzoo.worlds.crafting import items as names
from craftzoo.worlds.crafting.slots import PADDING
from craftzoo.zoo.crafting.hand import NEARNESS, bounded, perceptron
from craftzoo.zoo.crafting.history import CLICK_FEATURES, History
from craftzoo.zoo.crafting.screen import centres, read

NOTHING, RESULT = names.item_id(names.NONE), names.item_id(names.RESULT)
FETCH, DROP, PUT_BACK = range(3)
"""What a drag can need: its item fetched, or dropped, or the hand emptied first."""

_LOOK = 8  # features of a slot or of the hand, beside how well it matches an item
_RARE = -4.0  # the log-odds that a place shows a given item, before training
_REACH = 4.0  # Adam moves a parameter by about its rate in a step. Some must go further.
_IMPOSSIBLE = -1e4


class Spots(NamedTuple):
    """A distribution over points: `log_weights` `(N, P)` and `points` `(N, P, 2)`."""

    log_weights: Tensor
    points: Tensor

    def mean(self) -> Tensor:
        return (self.log_weights.exp()[:, None] @ self.points)[:, 0]


class Reading(NamedTuple):
    """What the pointer makes of each frame.

    Attributes:
        cursor: Where the cursor is.
        hand: `(N, C)`, what it holds, to be matched with items.
        steps: `(N, D, 3)`, the log-probability that each drag is next and has each need.
        slots: `(N, D, 2)`, each drag's destination.
        sought: Where the item to fetch is, or an empty slot to put back what is held.
        errand: `(N, 3)`, the shares of `sought` that are a material, the product and an empty slot.
    """

    cursor: Spots
    hand: Tensor
    steps: Tensor
    slots: Tensor
    sought: Spots
    errand: Tensor


class Pointing(nn.Module):
    """Reads a map of features against an instruction. The slots' positions are learnt."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        channels, rows, columns = shape
        self.items = nn.Parameter(0.1 * torch.randn(len(names.vocabulary()), channels))
        self.slots = nn.Parameter(torch.zeros(PADDING + 1, 2))
        self.regions = nn.Parameter(torch.zeros(3, rows * columns))  # where each errand leads
        self.laziness = nn.Parameter(torch.ones(3))  # how much each prefers what is near
        self.step_size = nn.Parameter(torch.full((2,), 0.5))  # of the largest move, on the map
        self.marks = nn.Linear(channels, 6)  # for the cursor and a target: a score and a shift
        self.hand = perceptron(channels, width, channels)
        self.slot_look, self.hand_look = nn.Linear(channels, _LOOK), nn.Linear(channels, _LOOK)
        self.judge = perceptron(2 * (_LOOK + NEARNESS) + CLICK_FEATURES + 7, width, 4)

    def match(self, features: Tensor, items: Tensor) -> Tensor:
        """The log-odds that `features` `(..., K, C)` show each of `items` `(..., I)`."""
        return features @ self.items[items].transpose(-1, -2) + _RARE

    def forward(self, features: Tensor, instruction: Tensor, history: History) -> Reading:
        """Read maps `(N, C, rows, columns)` with `instruction` `(N, D, 2)` and `history`."""
        items, slot_ids = instruction.unbind(dim=-1)
        table = features.permute(0, 2, 3, 1).flatten(1, 2)
        marks = self.marks(table).float().transpose(1, 2).contiguous()
        pitch = 2 / marks.new_tensor(features.shape[:1:-1])
        shifts = marks[:, 2:].tanh().unflatten(1, (2, 2)).transpose(2, 3)
        cursor_points, points = (centres(features) + shifts * pitch).unbind(dim=1)
        cursor = Spots(marks[:, 0].log_softmax(dim=1), cursor_points)
        at, slots = cursor.mean(), _REACH * self.slots[slot_ids]

        seen = read(features, torch.cat([at[:, None], slots], dim=1))
        hand = self.hand(seen[:, 0])
        steps = self._progress(instruction, seen[:, 1:], hand, slots - at[:, None], history)

        needs = steps.exp()
        fetch, put_back = needs[..., FETCH], needs[..., PUT_BACK].sum(dim=1, keepdim=True)
        product = (fetch * (items == RESULT)).sum(dim=1, keepdim=True)
        total = fetch.sum(dim=1, keepdim=True) + put_back + 1e-9
        errand = torch.cat([total - product - put_back, product, put_back], dim=1) / total
        query = (fetch[:, None] @ self.items[items])[:, 0] + put_back * self.items[NOTHING]
        distance = (centres(features) - at.detach()[:, None]).square().sum(dim=-1).add(1e-3).sqrt()
        scores = marks[:, 1] + ((query / total)[:, None] @ table.transpose(1, 2))[:, 0]
        scores = scores + _REACH * (errand @ self.regions)
        scores = scores - _REACH * (errand @ self.laziness)[:, None] * distance
        return Reading(cursor, hand, steps, slots, Spots(scores.log_softmax(dim=1), points), errand)

    def _progress(
        self, instruction: Tensor, shown: Tensor, hand: Tensor, offsets: Tensor, history: History
    ) -> Tensor:
        """Which drag is next and what it needs, from what each destination has `shown`."""
        items, slots = instruction.unbind(dim=-1)
        real, returns = slots != PADDING, items == RESULT
        wanted = torch.stack([items, torch.full_like(items, NOTHING)], dim=-1)
        in_slot = (self.match(shown[:, :, None], wanted)[:, :, 0] / 4).tanh()
        in_hand = (self.match(hand[:, None, None], wanted)[:, :, 0] / 4).tanh()
        of_use = in_hand[..., 0].where(real, -1.0).amax(dim=1, keepdim=True)
        shared = [self.hand_look(hand), history.clicks, of_use, returns.any(dim=1, keepdim=True)]
        offsets = offsets.detach()
        from_click = offsets + (history.travelled * self.step_size)[:, None]
        own = [in_slot, in_hand, returns[..., None], self.slot_look(shown)]
        own += [bounded(offsets).square(), bounded(from_click).square()]
        everywhere = torch.cat(shared, dim=1)[:, None].expand(-1, items.shape[1], -1)
        verdicts = self.judge(torch.cat([*own, everywhere], dim=-1)).float()
        # Drags are done in order, so the odds of each being next are the product of the odds that
        # those before it are done. A slot that a tooltip hides then has no say.
        done = verdicts[..., 0]
        next_drag = (done.cumsum(dim=1) - done).where(real, _IMPOSSIBLE).log_softmax(dim=1)
        steps: Tensor = next_drag[..., None] + verdicts[..., 1:].log_softmax(dim=-1)
        return steps
