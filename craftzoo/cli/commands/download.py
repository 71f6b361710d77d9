"""Download the recordings in one of OpenAI's index files, or a checkpoint by its name.

Run it again to resume. Entries that are missing or empty on the host are listed in failures.jsonl.
A checkpoint goes to the cache, for a machine that will be offline later.
"""

from argparse import SUPPRESS, ArgumentParser, Namespace

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.corpus_jobs import report_failures
from craftzoo.cli.options import positive_int, settings
from craftzoo.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="INDEX|NAME",
        help="an index file or its address, or a checkpoint's name from `craftzoo list`",
    )
    add = parser.add_argument_group("for an index", argument_default=SUPPRESS).add_argument
    add("--out", metavar="DIR", help="the folder for the recordings (required)")
    add("--limit", type=positive_int, metavar="N", help="stop at N whole recordings (default: all)")
    add("--workers", type=positive_int, metavar="N", help="downloads at once (default: 4)")
    add("--retries", type=positive_int, metavar="N", help="after a failed attempt (default: 5)")


def run(args: Namespace) -> int:
    from craftzoo.checkpoints.registry import entries

    options = settings(args)
    del options["source"]
    if args.source in entries():
        if options:
            raise InputError(
                f"--{min(options)} is for an index, and {args.source} is a checkpoint. Leave it "
                "out. CRAFTZOO_CACHE chooses the folder for checkpoints."
            )
        return _checkpoint(args.source)

    from craftzoo.corpus.download import download_recordings, read_index

    if "out" not in options:
        count = len(read_index(args.source).stems)
        raise InputError(
            f"{args.source} lists {count:,} recordings. Give --out, and maybe --limit."
        )
    with progress_bars() as progress:
        result = download_recordings(args.source, **options, progress=progress)
    status = report_failures(result.failures, args.out)
    size = sum(video.stat().st_size for video in result.videos)
    print(
        f"{args.out} has {len(result.videos):,} of the {result.listed:,} recordings listed: "
        f"{size / 1e6:,.1f} MB of video."
        + (f" {result.reused:,} had been fetched before." if result.reused else "")
        + (f" {len(result.failures):,} could not be had." if result.failures else "")
    )
    return status if result.videos else 2


def _checkpoint(name: str) -> int:
    from craftzoo.checkpoints.cache import fetch
    from craftzoo.checkpoints.registry import entries
    from craftzoo.checkpoints.tensors import read_data

    known, folders, errors = entries(), {}, []
    with progress_bars() as progress:
        for wanted in (name, *known[name].companions.values()):
            try:
                folder = fetch(known[wanted], progress)
                for file in known[wanted].files:
                    # Without a checksum, only opening the file shows if it is an error page.
                    if not file.checksum and file.name.endswith(
                        (".weights", ".pt", ".safetensors")
                    ):
                        read_data(folder / file.name)
                folders[wanted] = folder
            except InputError as error:  # Name at once every file that needs a browser.
                errors.append(str(error))
    for wanted, folder in folders.items():
        print(f"{wanted} is in {folder}")
    if not errors and known[name].files and known[name].family in ("mineclip", "steve1"):
        from craftzoo.zoo.mineclip.tokenizers import ClipTokenizer

        ClipTokenizer().split(["fetch"])  # The first use downloads its vocabulary.
    print_problems("failed", errors, "")
    return 2 if not folders else 1 if errors else 0
