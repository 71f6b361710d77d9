"""List what has a name: checkpoints, training configs, pipelines, tasks and segmenting methods.

Given a checkpoint's name, it shows that one's source, licence, files and checksums.
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "what",
        nargs="?",
        metavar="KIND|NAME",
        help="checkpoints, configs, pipelines, tasks, methods, or a checkpoint (default: all)",
    )


def run(args: Namespace) -> int:
    from craftzoo.cli.catalogue import KINDS, describe_checkpoint, describe_kind

    if args.what is None or args.what in KINDS:
        print("\n\n".join(map(describe_kind, [args.what] if args.what else KINDS)))
    else:
        print(describe_checkpoint(args.what))
    return 0
