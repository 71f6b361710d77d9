"""Finding the segments of a library that look like a clip."""

from pathlib import Path
from typing import NamedTuple

from craftzoo.errors import InputError
from craftzoo.io.files import owning, write_json
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent
from craftzoo.recordings.reading import read
from craftzoo.reports import gallery
from craftzoo.reports.page import write_report
from craftzoo.segmentation.table import TABLE_NAME, Segment, write_table
from craftzoo.skills.describer import StateDescriber
from craftzoo.skills.gallery import film, picture
from craftzoo.skills.model_describer import ModelDescriber
from craftzoo.skills.stored import Library, as_table, check_own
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
    clip: str | Path,
    *,
    frames: tuple[int, int] | None = None,
    count: int = 12,
    out: str | Path | None = None,
    checkpoint: str | Path | None = None,
    model_class: str | type[Model] | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Match]:
    """The segments that look most like `clip`, the nearest first. Actions are ignored.

    Args:
        library: From `build_library` or `open_library`.
        clip: A video or recording, or the name of one in the library.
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
    inside = str(clip) in library.lengths and not Path(clip).is_file()
    episode = library.episode(str(clip)) if inside else read(clip)
    first, last = frames or (0, max(len(episode) - 2, 0))
    if not 0 <= first <= last < len(episode):
        raise InputError(
            f"{clip} has frames 0 to {len(episode) - 1}, not {first} to {last}. Change `frames`."
        )
    model = str(checkpoint) if checkpoint else library.settings["checkpoint"]
    backbone = None if model else library.settings["backbone"]
    scales = None if model else library.settings.get("state")
    describer = (
        StateDescriber(scales) if scales else ModelDescriber(model, backbone, device, model_class)
    )
    wanted = Segment(first, last)
    if describer.key != library.settings["model"]:
        raise InputError(
            f"{model or 'The pretrained network'} is not the model that the library was built "
            "with. Give that one as `checkpoint`, or build the library again."
        )
    similarity = library.vectors @ library.projection(describer(episode, [wanted]))[0]
    places = (-similarity).argsort(kind="stable")[:count].tolist()
    matches = [Match._make((*library.rows[p], float(similarity[p]))) for p in places]
    if out is not None:
        query = gallery.Clip(episode.name, wanted, picture(episode, wanted))
        clips = [
            found._replace(similarity=match.similarity)
            for found, match in zip(film(library, places, progress), matches, strict=True)
        ]
        rows = [{"file": f, **s.to_json(), "similarity": value} for f, s, value in matches]
        with owning(out):
            write_json(
                out / MATCHES_NAME,
                {"format": FORMAT, "clip": without_secrets(str(clip)), "matches": rows},
            )
            table = as_table(library.rows[place] for place in sorted(places))
            write_table(out / TABLE_NAME, table, library.identities)
            write_report(out, "Segments like a clip", [gallery.section(clips, query=query)])
    return matches
