"""Keep MineCLIP's embeddings of shards, for training the prior and STEVE-1.

There is one for the clip that ends at each frame, and one for each caption of each event. Run
again, it computes only what is new.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.options import positive_int
from craftzoo.training.launch import launch


def configure(parser: ArgumentParser) -> None:
    def count(option: str, default: int, text: str) -> None:
        text = f"{text} (default: {default})"
        add(option, type=positive_int, default=default, metavar="N", help=text)

    add = parser.add_argument
    add("shards", metavar="SHARDS", help="a folder of shards, or its URL")
    add("--checkpoint", required=True, metavar="C", help="a MineCLIP, or a STEVE-1 that holds one")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    count("--devices", 1, "GPUs, or CPU processes, on each node")
    count("--num_nodes", 1, "nodes, under torchrun or SLURM")
    count("--batch_size", 128, "frames encoded at once")


def run(args: Namespace) -> int:
    from craftzoo.corpus.inputs import FAILURES_NAME
    from craftzoo.pipelines.embed import embed

    device, is_first = launch(args.devices, args.num_nodes, args.device)
    with progress_bars(is_first) as progress:
        result = embed(
            args.shards,
            checkpoint=args.checkpoint,
            out=args.out,
            device=device,
            batch_size=args.batch_size,
            distributed=args.devices * args.num_nodes > 1,
            progress=progress,
        )
    if not is_first:
        return 0  # Any other status would have Lightning kill the first rank.
    print_problems("warning", result.warnings, args.out)
    print_problems("failed", [f.error for f in result.failures], args.out / FAILURES_NAME)
    captions = sum(map(len, result.captions.values()))
    print(
        f"{args.out} holds {result.frames:,} frames of {result.recordings:,} recordings "
        f"({result.reused:,} from before), and {captions:,} captions."
    )
    return 1 if result.failures else 0
