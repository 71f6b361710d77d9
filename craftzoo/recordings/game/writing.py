"""Writing a part of a recording's state as a table that opens as a recording again."""

from pathlib import Path

import yaml

from craftzoo.io.files import write_json_lines, write_text
from craftzoo.recordings.episode import Episode


def write_state(path: Path, episode: Episode, steps: range) -> None:
    """Write the JSONL table `path`, and the `game.yaml` that describes all those in its folder."""
    assert episode.state is not None
    names, rows = list(episode.state_names), episode.state[steps].tolist()
    write_json_lines(path, [dict(zip(names, row, strict=True)) for row in rows])
    game = {"fps": float(episode.fps), "state": names}
    write_text(path.with_name("game.yaml"), yaml.safe_dump(game, allow_unicode=True))
