"""The token agent: OmniJARVIS chooses behaviours, and its FSQ-GROOT carries them out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from craftzoo.agents.policy import Controller
from craftzoo.agents.prompts import task_text
from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.tasks import Task
from craftzoo.zoo.omnijarvis.layout import Turn
from craftzoo.zoo.omnijarvis.model import Context, OmniJARVIS, check_temperature

__all__ = ["TokenAgent"]


@dataclass
class _History:
    """One episode as the model knows it. The first `remembered` events precede its `frames`."""

    slot: EpisodeSlot
    instruction: Sequence[int]
    random: np.random.Generator
    events: list[str] = field(default_factory=list)
    remembered: int = 0
    frames: list[Image] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    step: int = 0
    due: int = 0


class TokenAgent:
    """Writes a thought and a behaviour, acts on that for a while, looks again, and so on.

    It sees the frames, its instruction and the world's events, and never the inventory. Each
    episode has its own generator, so its draws do not depend on the rest of the batch.

    Args:
        model: In eval mode, on any device.
        instructions: Episodes take them in turn. By default, the task's own.
        horizon: The most steps that one behaviour lasts.
        until_event: Whether an event ends it sooner.
        temperature: For the language model. At 0 it takes the likeliest tokens.

    The last three are the model's own by default.
    """

    def __init__(
        self,
        model: OmniJARVIS,
        *,
        instructions: Sequence[str] = (),
        horizon: int | None = None,
        until_event: bool | None = None,
        temperature: float | None = None,
    ) -> None:
        self.horizon = model.horizon if horizon is None else horizon
        self.until_event = model.until_event if until_event is None else until_event
        self.temperature = check_temperature(
            model.temperature if temperature is None else temperature
        )
        if self.horizon < 1:
            raise InputError(f"The horizon is {horizon}. Make it 1 or more.")
        self._model, self._controller = model, Controller(model.policy)
        given = [instructions] if isinstance(instructions, str) else instructions
        self._instructions = [model.read(text) for text in given]

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        self._controller.begin(task, slots)
        told = self._instructions or [self._model.read(task_text(task))]
        self._histories = [
            _History(slot, told[slot.number % len(told)], np.random.default_rng([slot.seed, 5]))
            for slot in slots
        ]

    @torch.no_grad()
    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        deciding = []
        for row, frame in zip(rows, frames, strict=True):
            history = self._histories[row]
            history.events += (events := history.slot.info["events"])
            if history.step >= history.due or (events and self.until_event):
                if len(history.turns) in (0, self._model.turns):
                    history.remembered, history.frames, history.turns = len(history.events), [], []
                history.frames.append(frame.copy())  # or it would keep the whole batch alive
                deciding.append(row)
        if deciding:
            self._decide(deciding)
        for row in rows:
            self._histories[row].step += 1
        return self._controller.act(rows, frames)

    def _decide(self, rows: Sequence[int]) -> None:
        model, histories = self._model, [self._histories[row] for row in rows]
        contexts = [
            Context(
                history.instruction,
                history.events[: history.remembered],
                history.frames,
                history.turns,
            )
            for history in histories
        ]
        draws = np.stack(
            [history.random.random(model.turn_length, np.float32) for history in histories]
        )
        turns = model.decide(contexts, draws=torch.from_numpy(draws), temperature=self.temperature)
        goals = model.policy.decode_code([turn.digits for turn in turns])
        for row, history, turn, goal in zip(rows, histories, turns, goals, strict=True):
            self._controller.steer(row, goal)
            history.turns.append(turn)
            history.due = history.step + self.horizon
            thought, code = model.spell(turn.thought), list(turn.digits)
            history.slot.caption = f"{thought} {code}"
            history.slot.notes.setdefault("turns", []).append([history.step, thought, code])
