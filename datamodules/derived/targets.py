"""Each step's targets, from an episode's clicks and the layout of the screen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.batches import UNKNOWN
from craftzoo.datamodules.derived.clicks import Attempt, attempts
from craftzoo.datamodules.derived.layout import Layout
from craftzoo.recordings.episode import Episode
from craftzoo.worlds.crafting.items import NONE, RESULT, item_id
from craftzoo.worlds.crafting.slots import SLOTS

Targets = dict[str, NDArray[Any]]
_EMPTY = item_id(NONE)


def derive_targets(episode: Episode, layout: Layout) -> Targets:
    """`cursor`, `aim`, `aim_slot`, `drag`, `held` and `slots`, as in the recorded annotations.

    A slot's item is known only if that slot is clicked, and is otherwise `UNKNOWN`. Every product
    is `result`. If an instruction's clicks cannot be read, all its items and `held` are `UNKNOWN`.
    """
    steps = len(episode)
    targets: Targets = {name: np.zeros((steps, 2), np.float32) for name in ("cursor", "aim")}
    targets |= {name: np.full(steps, UNKNOWN, np.int16) for name in ("aim_slot", "drag", "held")}
    targets["slots"] = np.full((steps, SLOTS), UNKNOWN, np.int16)
    for attempt in attempts(episode):
        if not np.isnan(layout.slots[[slot for _, slot in attempt.drags]]).any():
            span = slice(attempt.first, attempt.first + len(attempt.path))
            _fill({name: values[span] for name, values in targets.items()}, attempt, layout)
    return targets


def _fill(targets: Targets, attempt: Attempt, layout: Layout) -> None:
    """Write each click's targets from the last click's effect to the end. The next overwrites."""
    cursor, contents, start = targets["cursor"], targets["slots"], 0
    for click in attempt.clicks:
        name, destination = attempt.drags[click.drag]
        # The screen's edge stops the cursor and not the sum, so anchor it at the nearest drop.
        path = attempt.path[start:] - attempt.path[attempt.drops[click.drag].step]
        cursor[start:] = layout.slots[destination] + layout.scale * path
        item, takes = item_id(name), click.role == "take"
        slot = destination if click.role == "drop" else layout.nearest(cursor[click.step])
        targets["aim"][start:], targets["aim_slot"][start:] = layout.slots[slot], slot
        targets["drag"][start:] = -1 if click.role == "put_back" else click.drag
        targets["held"][start:] = _EMPTY if takes else item
        crafts = takes and name == RESULT
        before = contents[start if crafts else 0 : click.seen, slot]
        if click.role != "put_back":
            before[before == UNKNOWN] = item if takes else _EMPTY
        contents[click.seen :, slot] = _EMPTY if takes else item
        if crafts:
            contents[click.seen :, [cell for _, cell in attempt.drags[:-1]]] = _EMPTY
        start = click.seen
    targets["aim"][start:], targets["aim_slot"][start:] = cursor[start:], -1
    targets["drag"][start:], targets["held"][start:] = len(attempt.drags), _EMPTY
