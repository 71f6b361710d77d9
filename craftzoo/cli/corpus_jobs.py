"""The flags and the output that the commands over a corpus share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.options import positive_int, settings
from craftzoo.training.launch import launch

if TYPE_CHECKING:
    from craftzoo.corpus.inputs import Failure

T = TypeVar("T")


def add_model_options(parser: ArgumentParser, checkpoint: str) -> None:
    """Add the flags that choose a model and where it runs. `checkpoint` is that flag's help."""
    add = parser.add_argument
    add("--checkpoint", required=True, metavar="C", help=checkpoint)
    add("--model_class", metavar="CLASS", help="the checkpoint's class, if it is your own")
    add("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    for flag, text in (
        ("--devices", "GPUs, or CPU processes, on each node"),
        ("--num_nodes", "nodes, under torchrun or SLURM"),
    ):
        add(flag, type=positive_int, default=1, metavar="N", help=f"{text} (default: 1)")


def run_on_ranks(job: Callable[..., T], args: Namespace) -> T | None:
    """Start the ranks that `args` asks for, and call `job` on each. Only the first gets a result.

    The other ranks must exit with status 0, or Lightning kills the first.
    """
    options = settings(args)
    devices, nodes = options.pop("devices", 1), options.pop("num_nodes", 1)
    options["device"], is_first = launch(devices, nodes, options.get("device"))
    with progress_bars(is_first) as progress:
        result = job(**options, distributed=devices * nodes > 1, progress=progress)
    return result if is_first else None


def report_failures(failures: "Sequence[Failure]", out: str | Path) -> int:
    """Print the first few failures, and return the command's exit status."""
    from craftzoo.corpus.inputs import FAILURES_NAME

    print_problems("failed", [failure.error for failure in failures], Path(out, FAILURES_NAME))
    return 1 if failures else 0
