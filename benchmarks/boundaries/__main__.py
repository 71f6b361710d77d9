"""Score every method's boundaries against the truth. A run that was stopped goes on.

    python -m benchmarks.boundaries sets --tolerances mocap=15 pusht=3 --out runs/people
    python -m benchmarks.boundaries --out runs/boundaries

FOLDER holds sets of demonstrations. Each is a folder with the recordings in dev/ and test/, and
their true segments in dev_truth.csv and test_truth.csv. Without FOLDER, the scripted worlds are
recorded and scored.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from benchmarks.boundaries import people, scripted
from benchmarks.boundaries.settings import SETTINGS
from craftzoo.errors import InputError


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER")
    parser.add_argument("--out", type=Path, required=True)
    people.configure(parser.add_argument_group("with FOLDER"))
    add = parser.add_argument_group("without FOLDER").add_argument
    add("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    add("--seeds", nargs="+", type=int, default=[901, 902, 903])
    args = parser.parse_args()

    for name in ("settings", "seeds") if args.folder else people.FLAGS:
        if getattr(args, name) != parser.get_default(name):
            parser.error(f"--{name} applies only {'without' if args.folder else 'with'} FOLDER.")
    try:
        if args.folder:
            raise SystemExit(people.run(args))
        scripted.run(args.out, args.settings, args.seeds)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
