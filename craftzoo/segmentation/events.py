"""Which events mark a boundary (SBD paper, appendix B.3)."""

from itertools import pairwise

from craftzoo.recordings.episode import Events

KILL_DELAY = 16  # frames of death animation, which belong with the fight


def boundary_frames(events: Events) -> list[int]:
    """The last frame of each run of equal event sets, with kills delayed, in order.

    Frames without events do not break a run. A delayed frame may lie past the recording's end.
    """
    frames = set()
    for (frame, names), (_, following) in pairwise([*sorted(events.items()), (-1, ())]):
        if set(names) != set(following):
            kills = any(name.startswith("kill_entity:") for name in names)
            frames.add(frame + KILL_DELAY * kills)
    return sorted(frames)
