"""What every command shows: progress, warnings and failures."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from craftzoo.cli.flags import for_terminal
from craftzoo.errors import folded
from craftzoo.progress import Progress, ProgressLines, silent

_MOST_LINES = 20


@contextmanager
def progress_bars(shown: bool = True) -> Iterator[Progress]:
    """A bar for each phase on a terminal, and an occasional plain line in a log file."""
    from rich import progress as rich
    from rich.console import Console

    if not shown or not sys.stderr.isatty():
        yield ProgressLines() if shown else silent
        return
    columns = (*rich.Progress.get_default_columns(), rich.TimeElapsedColumn())
    with rich.Progress(*columns, console=Console(stderr=True), speed_estimate_period=600) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def update(phase: str, done: float, total: float) -> None:
            if phase not in tasks:
                tasks[phase] = bars.add_task(phase, total=total, completed=int(done))
            bars.update(tasks[phase], completed=done, total=total)

        yield update


def print_problems(kind: str, messages: Sequence[str], rest_in: object) -> None:
    """Print the first few `messages`, and where the rest can be read."""
    messages = folded(messages) if kind == "warning" else messages
    for message in messages[:_MOST_LINES]:
        print(f"{kind}: {for_terminal(message)}", file=sys.stderr)
    if len(messages) > _MOST_LINES:
        print(f"... and {len(messages) - _MOST_LINES} more in {rest_in}", file=sys.stderr)
