"""Episodes that the user made in Python, as the sources of a job."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from craftzoo.actions.custom import space_of
from craftzoo.io.files import digest
from craftzoo.recordings.arrays import INFERRED_SPACE
from craftzoo.recordings.checks import check_episode
from craftzoo.recordings.episode import Episode, Source


def episode_sources(episodes: Sequence[Episode]) -> list[Source]:
    """A source for each episode. One without a name is named by its place in the list."""
    sources = []
    for number, episode in enumerate(_with_shared_choices(episodes)):
        name, key = episode.name or f"episode_{number:06d}", _content_key(episode)
        location = f"{name} (in memory, {key[:8]})"  # So `pack` never takes it for an earlier one.
        opening = partial(check_episode, replace(episode, name=name))
        sources.append(Source(name, location, key, len(episode), opening))
    return sources


def _with_shared_choices(episodes: Sequence[Episode]) -> list[Episode]:
    """An episode that never takes the last choice has the same action space as one that does."""
    spaces = [episode.action_space for episode in episodes]
    inferred = [space for space in spaces if space and space.name == INFERRED_SPACE]
    counts: dict[str, int | None] = {}
    for space in inferred:
        counts |= {head: max(n, counts.get(head) or 0) for head, n in space.heads.items()}
    counts |= {head: None for space in inferred for head in space.numbers}
    return [
        replace(episode, action_space=space_of(space.name, {h: counts[h] for h in space.names}))
        if space and space.name == INFERRED_SPACE
        else episode
        for episode, space in zip(episodes, spaces, strict=True)
    ]


def _content_key(episode: Episode) -> str:
    arrays = [episode.state, episode.rewards, episode.idle, episode.gui, episode.camera]
    arrays += [episode.frames.timestamps, *episode.actions.values(), *episode.annotations.values()]
    return digest(
        episode.frames.fingerprint,
        episode.action_space and episode.action_space.definition,
        repr((episode.fps, episode.state_names, episode.events, episode.instructions)),
        *(None if array is None else array.tobytes() for array in arrays),
    )
