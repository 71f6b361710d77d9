"""One recording, opened and reduced to what cutting it needs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import ActionSpace, names_apart
from craftzoo.actions.space import Actions
from craftzoo.errors import InputError
from craftzoo.recordings.contractor.recording import with_exact_camera
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import Identity, identify
from craftzoo.recordings.labels import Stretched
from craftzoo.segmentation.clock import Clock
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors import upstream
from craftzoo.segmentation.method import Method


@dataclass(frozen=True, eq=False)
class Job:
    """A recording without its frames.

    Attributes:
        actions: For each head, the action at each of the `signals.steps`.
        discount: What the loss at each of those is multiplied by.
    """

    name: str
    identity: Identity
    clock: Clock
    warnings: tuple[str, ...]
    signals: Signals
    actions: Actions
    discount: NDArray[np.float64]


def make_job(
    source: Source, episode: Episode, method: Method, action_space: ActionSpace | None
) -> Job:
    """Apply the method's settings. `action_space` is the predictor's, if there is one."""
    _check_log(source, episode, method)
    if episode.action_space and action_space and action_space != episode.action_space:
        ours, theirs = names_apart(episode.action_space, action_space)
        raise InputError(
            f"{source.location}: its actions are {ours}'s, and the checkpoint predicts {theirs}'s. "
            "Use a checkpoint that was trained on this game."
        )
    identity = identify(episode)
    if not method.truncate_camera:
        episode = with_exact_camera(episode)
    nowhere = np.zeros(len(episode), np.bool_)
    skipped = episode.idle if method.skip_idle and episode.idle is not None else nowhere
    if isinstance(episode, Stretched) and episode.between is not None:
        skipped = skipped | episode.between
    steps = np.flatnonzero(~skipped)
    if action_space is None and method.uses("features"):  # A backbone sees idle frames too.
        steps = np.arange(len(episode))
    gui = nowhere if episode.gui is None else episode.gui

    warnings = list(episode.warnings)
    if method.needs_predictor and len(steps) == 0:
        warnings.append(f"{source.location}: every step is idle, so none was scored.")
    by_loss_alone = method.needs_predictor and episode.labelled_by  # Labels never have events.
    cuts_at_events = method.needs("events") or (method.needs_predictor and method.events)
    if cuts_at_events and not (episode.events or by_loss_alone):
        warnings.append(f"{source.name}: it has no events to cut at.")
    latest = max(upstream.renumbered(episode.events), default=0)
    if method.name == "sbd-upstream" and method.events and latest > upstream.LAST_EVENT_FRAME:
        warnings.append(
            f"{source.location}: like the authors' code, sbd-upstream moves all later events to "
            f"frame {upstream.LAST_EVENT_FRAME}. Use --method sbd for longer recordings."
        )
    return Job(
        name=source.name,
        identity=identity,
        clock=Clock.of(episode),
        warnings=tuple(warnings),
        signals=Signals(
            len(episode),
            steps,
            episode.events,
            name=source.name,
            fps=episode.fps,
            action_space=episode.action_space,
            actions=episode.actions,
            idle=episode.idle,
            gui=episode.gui,
            rewards=episode.rewards,
        ),
        actions={head: indices[steps] for head, indices in episode.actions.items()},
        discount=np.where(gui[steps], method.gui_discount, 1.0),
    )


def _check_log(source: Source, episode: Episode, method: Method) -> None:
    lists_events = method.name == "fixed" and method.events
    needs_log = lists_events or any(map(method.needs, ("actions", "events")))
    if episode.action_space is None and needs_log:
        raise InputError(
            f"{source.location}: its log is missing. Put {Path(episode.name).stem}.jsonl beside it "
            "or in a sibling folder named jsonl, or infer its actions with --idm. --method "
            "sbd-plus needs none, nor does --method fixed --events false. For a game of your own, "
            "put its table beside it, with a game.yaml there or above (docs/your_game.md)."
        )
    if method.needs("rewards") and episode.rewards is None:
        raise InputError(
            f"{source.location}: it has no rewards to cut at. Choose another --method."
        )
