"""Skills as prompts for `play` and `matrix`, and as a table for `fit`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from craftzoo.corpus.inputs import mark_output
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import digest, owning, write_json
from craftzoo.io.ownership import is_ours, remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings.game.writing import write_state
from craftzoo.recordings.video.writing import write_clip
from craftzoo.segmentation.table import TABLE_NAME, write_table
from craftzoo.skills.stored import Library, as_table, check_own
from craftzoo.suggestions import suggestion

FORMAT = 1
PROMPTS_NAME = "prompts.json"


def export_skills(
    library: Library,
    out: str | Path,
    *,
    skills: Sequence[str] = (),
    prompts: int = 8,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Write a table of the skills' segments, and each skill's most typical ones as videos.

    The videos are lossless. Each ends on the frame after its segment, which shows the result.
    If the recordings have state, each prompt also has a table of it, or is only that table.

    Args:
        library: From `build_library` or `open_library`.
        out: The folder for `segments.jsonl`, `prompts.json` and a folder of videos for each skill.
        skills: The names of the skills to export. By default, all.
        prompts: How many videos to write for each skill, at most.
        progress: Called after each video.

    Returns:
        Each skill's `name`, `event`, number of `segments`, and `videos`, as paths from `out`.
    """
    if prompts < 0:
        raise InputError(f"`prompts` must be 0 or more, not {prompts}.")
    chosen = [library.find(name) for name in skills] or library.skills
    members = {skill.name: library.members(skill) for skill in chosen}
    best = (place for own in members.values() for place in own[:prompts])
    episodes = {name: library.episode(name) for name, _ in library.by_recording(best)}
    suffixes = {name: "jsonl" for name, episode in episodes.items() if episode.state is not None}
    suffixes |= {name: "mp4" for name, episode in episodes.items() if episode.has_frames}
    folders = _folders([skill.name for skill in library.skills])
    videos = {
        name: {
            place: f"{folders[name]}/prompt-{number:02}.{suffix}"
            for number, place in enumerate(own[:prompts])
            if (suffix := suffixes.get(library.rows[place][0]))
        }
        for name, own in members.items()
    }
    files = {place: file for own in videos.values() for place, file in own.items()}
    index = [
        {
            "name": s.name,
            "event": s.event,
            "segments": s.segments,
            "videos": [*videos[s.name].values()],
        }
        for s in library.skills
        if s.name in members
    ]
    out = Path(out).expanduser()
    check_own(out, PROMPTS_NAME)
    with owning(out):
        earlier = _read_index(out) if (out / PROMPTS_NAME).exists() else []
        for path in (path for _, paths in earlier for path in paths):
            remove(path)
            if is_ours(table_path := path.with_suffix(".jsonl")):
                remove(table_path)
        write_json(out / PROMPTS_NAME, {"format": FORMAT, "skills": index})
        places = sorted(place for own in members.values() for place in own)
        table = as_table(library.rows[place] for place in places)
        write_table(out / TABLE_NAME, table, library.identities)
        for done, (place, file) in enumerate(files.items(), start=1):
            name, segment = library.rows[place]
            episode = episodes[name]
            steps = range(segment.first, min(segment.last + 2, len(episode)))
            mark_output((out / file).parent)
            if episode.has_frames:
                write_clip(out / file, episode, steps, exact=True)
            if episode.state is not None:
                write_state((out / file).with_suffix(".jsonl"), episode, steps)
            progress("Writing prompts", done, len(files))
    return index


def exported_prompts(folder: Path) -> dict[str, list[Path]]:
    """The videos of an export, by their skill's main event."""
    videos: dict[str, list[Path]] = {}
    for event, paths in _read_index(folder):
        if event and paths:
            videos.setdefault(event, []).extend(paths)
    return videos


def prompts_of_skill(folder: Path) -> list[Path]:
    """The prompts in the folder of one skill of an export."""
    listed = [path for _, paths in _read_index(folder.parent) for path in paths]
    if own := [path for path in listed if path.parent.name == folder.name]:
        return own
    names = {path.parent.name for path in listed}
    raise InputError(f"{folder}: the export has no such skill. {suggestion(folder.name, names)}")


def _read_index(folder: Path) -> list[tuple[str | None, list[Path]]]:
    path = folder / PROMPTS_NAME
    with expecting(path, "from `craftzoo skills export`", "Export to another folder."):
        check_format(index := read_json(path), FORMAT, path)
        skills = [(s["event"] and str(s["event"]), s["videos"]) for s in index["skills"]]
        for video in (video for _, videos in skills for video in videos):
            if not re.fullmatch(r"\w+/prompt-\d+\.(mp4|jsonl)", video):
                raise ValueError(f"it lists {video!r}")
        return [(event, [folder / video for video in videos]) for event, videos in skills]


def _folders(names: Sequence[str]) -> dict[str, str]:
    """A unique folder name for each skill, made of ASCII letters, digits and underscores."""
    folders: dict[str, str] = {}
    for name in names:
        plain = "_".join(re.findall(r"[a-z0-9]+", name))[:80]
        taken = not plain or plain in folders.values()
        folders[name] = f"{plain}_{digest(name)[:8]}" if taken else plain
    return folders
