"""List the checkpoints, configs, pipelines, tasks, models, detectors, readers and worlds.

The lists include the classes that installed packages add. Given a checkpoint's name, the command
shows its source, licence, files and checksums.
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "what",
        nargs="?",
        metavar="KIND|NAME",
        help="checkpoints, configs, pipelines, tasks, models, detectors (or methods), readers, "
        "worlds, or the name of a checkpoint (default: all lists)",
    )


def run(args: Namespace) -> int:
    from craftzoo.cli.catalogue import KINDS, describe_checkpoint, describe_kind

    what = "detectors" if args.what == "methods" else args.what
    if what is None or what in KINDS:
        print("\n\n".join(map(describe_kind, [what] if what else KINDS)))
    else:
        print(describe_checkpoint(what))
    return 0
