"""What the datamodules hand to the models. `B` is the batch, `T` time, `K` a clip's frames."""

from typing import NotRequired, TypedDict

from torch import Tensor

PREVIOUS_STEPS = 32
"""How many of its own past actions a crafting policy is given."""
UNKNOWN = -1
"""In derived targets, an item that the demonstration does not reveal."""


class Batch(TypedDict):
    """Steps to imitate. In a stream of windows, row b goes on from row b of the batch before.

    Attributes:
        frames: `(B, T, H, W, 3)` uint8, unless the model takes only state.
        state: `(B, T, N)` float32, if the model takes any.
        actions: For each head, `(B, T)`: int64, or float32 for a continuous head.
        action_chunk: `(B, T, C, A)`: the continuous actions of each step and of those after it, if
            the model predicts several at once.
        first: `(B, T)` bool, true where nothing earlier may be remembered.
        mask: `(B, T)` bool, true for steps that count in the loss. Padding does not.
        step: `(B, T)` int64, each step's place in its recording, or -1 for padding.
        features: The encoder's output for `frames`, if a callback has kept it.
    """

    frames: Tensor
    state: NotRequired[Tensor]
    actions: dict[str, Tensor]
    action_chunk: NotRequired[Tensor]
    first: Tensor
    mask: Tensor
    step: NotRequired[Tensor]
    features: NotRequired[Tensor]


class SegmentBatch(Batch):
    """A segment in each row, from `first[:, 0]`, with the clip that describes its goal.

    Attributes:
        clip: `(B, K, H, W, 3)` uint8. Frames spread evenly from the segment's first to the one
            after its last action, where the recording has it, so that the result is in view.
        clip_mask: `(B, K)` bool, false for the padding at the end of a short clip.
        clip_state: As `state`, for the clip.
        clip_step: As `step`, for the clip.
        clip_features: As `features`, for the clip.
    """

    clip: Tensor
    clip_mask: Tensor
    clip_state: NotRequired[Tensor]
    clip_step: NotRequired[Tensor]
    clip_features: NotRequired[Tensor]


class GoalBatch(Batch):
    """Windows whose every step has a goal.

    Attributes:
        goal: `(B, T, G)` float32. All zeros where it is withheld.
    """

    goal: Tensor


class InstructionBatch(Batch):
    """Steps of one crafting instruction in each row. They need not be neighbours.

    Attributes:
        instruction: `(B, 10, 2)` int64, the item and the slot of each drag.
        previous: For each head, `(B, T, PREVIOUS_STEPS)`: the actions before each step, the latest
            first.
        annotations: The recorded annotations or the derived targets, `(B, T, ...)` by name, if
            either was asked for.
    """

    instruction: Tensor
    previous: dict[str, Tensor]
    annotations: dict[str, Tensor]


class TurnBatch(TypedDict):
    """Rows of consecutive segments. The S turns of all rows are laid end to end.

    Attributes:
        turns: `(B,)` int64, how many each row has.
        counted: `(B,)` bool, false for a row that is padding.
        instructions: A text for each row.
        memories: For each row, a text of what happened before it.
        thoughts: A text for each turn.
        frames: `(S, H, W, 3)` uint8, each turn's first.
        clip: `(S, K, H, W, 3)` uint8, as in `SegmentBatch`.
        clip_mask: `(S, K)` bool.
    """

    turns: Tensor
    counted: Tensor
    instructions: list[str]
    memories: list[str]
    thoughts: list[str]
    frames: Tensor
    clip: Tensor
    clip_mask: Tensor
