"""One recording, opened and reduced to what cutting it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import ActionSpace, names_apart
from craftzoo.errors import InputError
from craftzoo.inference.features import FeatureFile
from craftzoo.inference.motion import thumbnails_and_motion
from craftzoo.recordings.contractor.recording import with_exact_camera
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import Identity, identify
from craftzoo.recordings.labels import Stretched
from craftzoo.recordings.observations import ObservationSpace
from craftzoo.segmentation.catalogue import WITHOUT_PREDICTOR
from craftzoo.segmentation.clock import Clock
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.settings import Settings


@dataclass(frozen=True, eq=False)
class Job:
    """A recording without its frames.

    Attributes:
        discount: What the loss at each of the `signals.steps` is multiplied by.
        file: Its cached features, if a model encoded it.
        head_loss: Each head's mean loss without the discount, once a predictor has scored it.
    """

    location: str
    identity: Identity
    clock: Clock
    warnings: tuple[str, ...]
    signals: Signals
    discount: NDArray[np.float64]
    file: FeatureFile | None = None
    head_loss: Mapping[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.signals.name


@dataclass(frozen=True)
class JobPlan:
    """Opens recordings for a detector. It holds no detector, so that workers can unpickle it.

    Attributes:
        space: The predictor's action space, if there is a predictor.
        observations: What the predictor takes.
        cache: The folder that keeps the motion of videos.
    """

    settings: Settings
    needs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    space: ActionSpace | None = None
    observations: ObservationSpace | None = None
    cache: Path | None = None

    def __call__(self, source: Source, episode: Episode) -> tuple[Job, NDArray[np.int64]]:
        """The job, and the steps whose frames a model should encode."""
        self._check(source, episode)
        identity, settings = identify(episode), self.settings
        if not settings.truncate_camera:
            episode = with_exact_camera(episode)
        nowhere = np.zeros(len(episode), np.bool_)
        skipped = episode.idle if settings.skip_idle and episode.idle is not None else nowhere
        if isinstance(episode, Stretched) and episode.between is not None:
            skipped = skipped | episode.between
        if self.space is None and "features" in (*self.needs, *self.uses):
            skipped = nowhere  # A backbone sees idle frames too.
        steps = np.flatnonzero(~skipped)
        signals = Signals(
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
            state=episode.state,
            state_names=episode.state_names,
            camera=episode.camera,
        )
        if "motion" in (*self.needs, *self.uses) and episode.has_frames:
            thumbnails, motion = thumbnails_and_motion(episode.frames, self.cache)
            signals = replace(signals, thumbnails=thumbnails, motion=motion)
        warnings = list(episode.warnings)
        by_loss = "predictor" in self.needs
        if by_loss and len(steps) == 0:
            warnings.append(f"{source.location}: every step is idle, so none was scored.")
        # Actions that a model inferred never come with events.
        expected = by_loss and "events" in self.uses and settings.events and not episode.labelled_by
        if (expected or "events" in self.needs) and not episode.events:
            warnings.append(f"{source.name}: it has no events to cut at.")
        gui = nowhere if episode.gui is None else episode.gui
        discount = np.where(gui[steps], settings.gui_discount, 1.0)
        job = Job(source.location, identity, Clock.of(episode), tuple(warnings), signals, discount)
        return job, steps

    def _check(self, source: Source, episode: Episode) -> None:
        needed = {*self.needs}
        if not episode.has_frames and needed & {"features", "motion"}:
            raise InputError(f"{source.location}: it has no video. Choose another `method`.")
        if episode.state is None and "state" in needed:
            raise InputError(f"{source.location}: it has no state. Choose another `method`.")
        if episode.state is not None and not episode.actions and needed & {"actions", "predictor"}:
            raise InputError(
                f"{source.location}: it has state, but no actions. Infer them with `idm`, or use "
                f'`method="{WITHOUT_PREDICTOR}"`, which needs none.'
            )
        if (
            episode.action_space is None
            and not episode.events
            and {"actions", "events", "predictor"} & needed
        ):
            raise InputError(
                f"{source.location}: its log is missing. Put {Path(episode.name).stem}.jsonl "
                "beside it or in a sibling folder named jsonl, or infer its actions with `idm`. "
                f'`method="{WITHOUT_PREDICTOR}"` needs no log. For a game of your own, put its '
                "table beside it, with a game.yaml in that folder or above."
            )
        if "rewards" in self.needs and episode.rewards is None:
            raise InputError(
                f"{source.location}: it has no rewards to cut at. Choose another `method`."
            )
        if episode.action_space and self.space and self.space != episode.action_space:
            ours, theirs = names_apart(episode.action_space, self.space)
            raise InputError(
                f"{source.location}: its actions are {ours}'s, and the checkpoint predicts "
                f"{theirs}'s. Use a checkpoint that was trained on this game."
            )
        if self.observations:
            self.observations.check(source.location, episode.has_frames, episode.state_names)
