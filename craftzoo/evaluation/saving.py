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
from craftzoo.recordings.video.writing import video_writer
from craftzoo.reports.subtitles import subtitled
from craftzoo.worlds.demonstration import recorded_inputs
from craftzoo.worlds.world import state_of

_VIDEO_HEIGHT = 384  # Smaller frames are enlarged by a whole factor, up to this.


@contextmanager
def staged_videos(folder: Path) -> Iterator[tuple[Path, Callable[[], None]]]:
    """A hidden folder for new videos, and a function that replaces `folder`'s with them."""
    place = folder.with_name(f".{folder.name}.partial")

    def publish() -> None:
        for earlier in filter(is_ours, folder.glob("episode-*.mp4")):
            remove(earlier)
        remove_partial_files(folder)
        for video in place.glob("*.mp4"):
            mark_output(folder)
            with replacing(folder / video.name) as temporary:
                shutil.copyfile(video, temporary)

    shutil.rmtree(place, ignore_errors=True)  # A killed run may have left it.
    try:
        yield place, publish
    finally:
        shutil.rmtree(place, ignore_errors=True)


def save_video(path: Path, slot: EpisodeSlot) -> Watcher:
    """Write a video to watch. It has captions if the agent or the world gives one at first."""
    with video_writer(path, slot.world.fps) as add:
        transition = yield
        captioned = bool(slot.caption or transition.info.get("caption"))
        factor = max(1, _VIDEO_HEIGHT // transition.frame.shape[0])
        while True:
            frame = transition.frame.repeat(factor, 0).repeat(factor, 1)
            caption = slot.caption or transition.info.get("caption", "")
            add(subtitled(frame, caption) if captioned else frame)
            if transition.action is None:
                return
            transition = yield


def save_recording(folder: Path, settings: Mapping[str, Any], slot: EpisodeSlot) -> Watcher:
    """Write a video and a log of its actions. The last frame is kept with an idle action.

    The file's name depends on the run's `settings`, so that many runs can share a folder.
    """
    run = digest({key: value for key, value in settings.items() if key != "episodes"})[:8]
    path = folder / f"{settings['task']['name'].replace('/', '-')}-{run}-{slot.number:03d}.mp4"
    world, verdicts = slot.world, set(slot.world.verdicts)
    actions, gui, rewards, states, events = list[Any](), [], [], [], {}
    with video_writer(path, world.fps) as add:
        while True:
            transition = yield
            add(transition.frame)
            if logged := sorted(set(transition.info["events"]) - verdicts):
                events[len(actions)] = logged
            states.append(state_of(world, transition.info).tolist())
            gui.append(transition.info.get("gui"))
            rewards.append(transition.reward)
            if transition.action is None:
                break
            actions.append(transition.action)
        remove(play_log_path(path))  # An old log must never lie beside a new video.
    inputs = recorded_inputs(actions, world)
    fields = {
        "settings": settings,
        "seed": slot.seed,
        "fps": world.fps,
        "action_space": world.actions.definition,
        "actions": {head: indices.tolist() for head, indices in inputs["actions"].items()},
        "camera": inputs["camera"].tolist() if "camera" in inputs else None,
        "idle": inputs["idle"].tolist(),
        "gui": None if None in gui else gui,
        "events": events,
        "rewards": [*rewards[1:], 0.0],
    }
    if world.state_names:
        fields |= {"state": states, "state_names": world.state_names}
    write_play_log(path, fields)
