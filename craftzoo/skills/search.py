"""Finding the segments of a library that look like a clip."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import owning, write_json
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.reading import read
from craftzoo.reports import gallery
from craftzoo.reports.page import write_report
from craftzoo.segmentation.table import TABLE_NAME, Segment, write_table
from craftzoo.skills.describer import Describer, StateDescriber
from craftzoo.skills.gallery import film, picture
from craftzoo.skills.stored import FEATURES_FOLDER, Library, as_table, check_own

if TYPE_CHECKING:
    from craftzoo.zoo.model import Model

FORMAT = 1
MATCHES_NAME = "matches.json"


class Match(NamedTuple):
    """A segment of the recording `file`, with a cosine similarity from -1 to 1."""

    file: str
    segment: Segment
    similarity: float


def find_similar(
    library: Library,
    clip: str | Path | None = None,
    *,
    text: str | None = None,
    frames: tuple[int, int] | None = None,
    count: int = 12,
    out: str | Path | None = None,
    checkpoint: str | Path | None = None,
    model_class: "str | type[Model] | None" = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Match]:
    """The segments that look most like `clip`, or fit `text` best, the nearest first.

    Args:
        library: From `build_library` or `open_library`.
        clip: A video or recording, or the name of one in the library.
        text: Words to search by, if the library was built with a MineCLIP or a STEVE-1.
        frames: The first and last frame of the part to look for. By default it is all of `clip`,
            whose last frame should show the result.
        count: How many to find.
        out: A folder to write the matches to, as `matches.json`, `segments.jsonl` and a gallery.
        checkpoint: The library's model, if it has moved.
        model_class: The model's class, if it is your own.
        device: Where the model runs. The default is a GPU if there is one.
        progress: Called after each clip of the gallery.
    """
    if count < 1:
        raise InputError(f"`count` must be 1 or more, not {count}.")
    if out is not None:
        check_own(out := Path(out).expanduser(), MATCHES_NAME)
    if (clip is None) == (text is None) or (text is not None and frames):
        raise InputError("Give either a clip, with any `frames`, or a `text`.")
    describer, query = _describer(library, checkpoint, model_class, device), None
    if clip is None:
        similarity = _like_text(library, describer, str(text), progress)
    else:
        episode, wanted = _part(library, clip, frames)
        similarity = library.vectors @ library.projection(describer(episode, [wanted]))[0]
        query = gallery.Clip(episode.name, wanted, picture(episode, wanted)) if out else None
    places = (-similarity).argsort(kind="stable")[:count].tolist()
    matches = [Match._make((*library.rows[p], float(similarity[p]))) for p in places]
    if out is not None:
        clips = [
            found._replace(similarity=match.similarity)
            for found, match in zip(film(library, places, progress), matches, strict=True)
        ]
        rows = [{"file": f, **s.to_json(), "similarity": value} for f, s, value in matches]
        asked = {"clip": without_secrets(str(clip))} if text is None else {"text": text}
        title = "Segments like a clip" if text is None else f"Segments that show: {text}"
        with owning(out):
            write_json(
                out / MATCHES_NAME,
                {"format": FORMAT, **asked, "matches": rows},
            )
            table = as_table(library.rows[place] for place in sorted(places))
            write_table(out / TABLE_NAME, table, library.identities)
            write_report(out, title, [gallery.section(clips, query=query)])
    return matches


def _describer(
    library: Library,
    checkpoint: str | Path | None,
    model_class: "str | type[Model] | None",
    device: str | None,
) -> Describer:
    """What described the library's own segments."""
    model = str(checkpoint) if checkpoint else library.settings["checkpoint"]
    if not model and "state" in library.settings:
        return StateDescriber(library.settings["state"])
    from craftzoo.skills.model_describer import ModelDescriber

    backbone = None if model else library.settings["backbone"]
    describer = ModelDescriber(model, backbone, device, model_class)
    if describer.key != library.settings["model"]:
        raise InputError(
            f"{model or 'The pretrained network'} is not the model that the library was built "
            "with. Give that one as `checkpoint`, or build the library again."
        )
    return describer


def _part(
    library: Library, clip: str | Path, frames: tuple[int, int] | None
) -> tuple[Episode, Segment]:
    inside = str(clip) in library.lengths and not Path(clip).is_file()
    episode = library.episode(str(clip)) if inside else read(clip)
    first, last = frames or (0, max(len(episode) - 2, 0))
    if not 0 <= first <= last < len(episode):
        raise InputError(
            f"{clip} has frames 0 to {len(episode) - 1}, not {first} to {last}. Change `frames`."
        )
    return episode, Segment(first, last)


def _like_text(
    library: Library, describer: Describer, text: str, progress: Progress
) -> NDArray[np.float32]:
    """The library's vectors are too reduced to compare with a text, so this reads the cache."""
    compare, found = describer.matcher(text), []
    for name, places in library.by_recording(range(len(library.rows))):
        episode, segments = library.episode(name), [library.rows[place][1] for place in places]
        cached = library.folder and describer.cached(
            episode, segments, library.folder / FEATURES_FOLDER
        )
        found.append(compare(np.load(cached) if cached else describer(episode, segments)))
        progress("Searching", len(found), len(library.lengths))
    return np.concatenate(found)
