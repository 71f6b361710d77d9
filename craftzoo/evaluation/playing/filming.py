"""Saving episodes while they are played. A long one would not fit in memory."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from craftzoo.agents.rollout import EpisodeSlot, Watcher
from craftzoo.corpus.inputs import mark_output
from craftzoo.io.files import digest, remove_partial_files, replacing
from craftzoo.io.ownership import is_ours, remove
from craftzoo.recordings.played import play_log_path, write_play_log
from craftzoo.recordings.video_writing import video_writer
from craftzoo.reports.subtitles import subtitled
from craftzoo.worlds.demonstration import recorded_inputs

_VIDEO_HEIGHT = 384  # Smaller frames are enlarged by a whole factor, up to this.


@contextmanager
def studio(folder: Path) -> Iterator[tuple[Path, Callable[[], None]]]:
    """A place for new videos, and a function that moves them to `folder`, over earlier ones."""
    place = folder.with_name(f".{folder.name}.filming")

    def publish() -> None:
        for earlier in filter(is_ours, folder.glob("episode-*.mp4")):
            remove(earlier)
        remove_partial_files(folder)
        for video in place.glob("*.mp4"):
            mark_output(folder)
            with replacing(folder / video.name) as temporary:
                shutil.copyfile(video, temporary)

    shutil.rmtree(place, ignore_errors=True)  # A killed run's.
    try:
        yield place, publish
    finally:
        shutil.rmtree(place, ignore_errors=True)


def film(path: Path, seat: EpisodeSlot) -> Watcher:
    """A video to watch. It has captions if the agent, or else the world, starts with one."""
    with video_writer(path, seat.world.fps) as add:
        moment = yield
        captioned = bool(seat.caption or moment.info.get("caption"))
        factor = max(1, _VIDEO_HEIGHT // moment.frame.shape[0])
        while True:
            frame = moment.frame.repeat(factor, 0).repeat(factor, 1) if factor > 1 else moment.frame
            caption = seat.caption or moment.info.get("caption", "")
            add(subtitled(frame, caption) if captioned else frame)
            if moment.action is None:
                return
            moment = yield


def record(folder: Path, settings: Mapping[str, Any], seat: EpisodeSlot) -> Watcher:
    """A recording to learn from. The last frame is kept as an idle step, to show the last result.

    Its name depends on the run's `settings`, so that many runs can share a folder.
    """
    run = digest({key: value for key, value in settings.items() if key != "episodes"})[:8]
    path = folder / f"{settings['task']['name'].replace('/', '-')}-{run}-{seat.number:03d}.mp4"
    world, verdicts = seat.world, set(seat.world.verdicts)
    actions, gui, rewards, events = list[Any](), [], [], {}
    with video_writer(path, world.fps) as add:
        while True:
            moment = yield
            add(moment.frame)
            if logged := sorted(set(moment.info["events"]) - verdicts):
                events[len(actions)] = logged
            actions.append(world.idle_action if moment.action is None else moment.action)
            gui.append(moment.info.get("gui"))
            rewards.append(moment.reward)
            if moment.action is None:
                break
        remove(play_log_path(path))  # It must not stand beside a newer video.
    if isinstance(world.idle_action, dict):  # Keys that an action lacks are not pressed.
        actions = [world.idle_action | dict(action) for action in actions]
    inputs = recorded_inputs(actions, world.actions)
    fields = {
        "settings": settings,
        "seed": seat.seed,
        "fps": world.fps,
        "action_space": world.actions.name,
        "actions": {head: indices.tolist() for head, indices in inputs["actions"].items()},
        "camera": inputs["camera"].tolist() if "camera" in inputs else None,
        "idle": inputs["idle"].tolist(),
        "gui": None if None in gui else gui,
        "events": events,
        "rewards": [*rewards[1:], 0.0],
    }
    write_play_log(path, fields)
