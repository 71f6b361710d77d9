"""The flags, and the loop over rows, conditions and methods."""

import sys
from argparse import Namespace, _ArgumentGroup
from itertools import product

from benchmarks.boundaries.people import tables
from benchmarks.boundaries.people.runs import (
    CONDITIONS,
    METHODS,
    WITH_PREDICTOR,
    Result,
    Runner,
    applies,
)
from benchmarks.boundaries.people.sets import (
    DEV,
    EXAMPLES,
    TOLERANCE_SECONDS,
    VIDEO_SUFFIX,
    find_rows,
)
from craftzoo.errors import InputError
from craftzoo.io.files import write_json

FLAGS = ("split", "tolerances", "sets", "methods", "given", "backbone", "predictors", "steps")


def configure(group: _ArgumentGroup) -> None:
    add = group.add_argument
    add("--split", choices=(DEV, "test"), default=DEV, help="what to score (default: dev)")
    add(
        "--tolerances",
        nargs="+",
        type=tolerance,
        default=[],
        metavar="SET=FRAMES",
        help=f"how far a boundary may miss (default: the frames in {TOLERANCE_SECONDS} seconds)",
    )
    add("--sets", nargs="+", default=[], help=f"only these rows: SET, or SET{VIDEO_SUFFIX}")
    add("--methods", nargs="+", choices=METHODS, metavar="METHOD", help=", ".join(METHODS))
    add(
        "--given",
        nargs="+",
        choices=CONDITIONS,
        default=CONDITIONS,
        help=f"what the methods are told. The examples are the first {EXAMPLES} recordings of dev "
        "by name, and are never scored.",
    )
    add("--backbone", help="as for `craftzoo segment`")
    add(
        "--predictors",
        action="store_true",
        help="also fit vpt/game to the dev split of each set with actions, and cut with it",
    )
    add("--steps", type=int, default=600, help="of each predictor's fit (default: 600)")


def tolerance(text: str) -> tuple[str, int]:
    name, frames = text.rsplit("=", 1)
    return name, int(frames)


def run(args: Namespace) -> int:
    """Print the tables, and write them to `out` with a picture. Returns 1 if any run failed."""
    rows = find_rows(args.folder, args.split, dict(args.tolerances), args.sets, args.out)
    usual = [one for one in METHODS if not one.endswith(WITH_PREDICTOR)]
    wanted = {*(args.methods or usual), *(set(METHODS) - set(usual) if args.predictors else ())}
    runner, failed = Runner(args.out, args.backbone, args.steps), False
    found: dict[str, dict[str, dict[str, Result | None]]] = {}
    for condition, method, row in product(dict.fromkeys(args.given), METHODS, rows):
        if method not in wanted or not applies(method, row, condition):
            continue
        try:
            result = runner.result(method, row, condition)
            said = f"{result.f1:.3f}, at {result.length_ratio:.2f} times the true length"
        except InputError as error:
            result, said, failed = None, f"failed: {error}", True
        print(f"{row.name}, {method}, given {condition}: {said}", file=sys.stderr, flush=True)
        found.setdefault(condition, {}).setdefault(method, {})[row.name] = result
    if not found:
        raise InputError("None of these methods applies to these sets. Choose other --methods.")

    text = "\n\n".join(tables.table(condition, found[condition], rows) for condition in found)
    print(text)
    scores = [
        {"set": row, "given": condition, "method": method, "scores": result and result.scores}
        for condition, results in found.items()
        for method, by_row in results.items()
        for row, result in by_row.items()
    ]
    write_json(args.out / f"{args.split}.json", scores)
    (args.out / f"{args.split}.md").write_text(text + "\n", encoding="utf-8")
    tables.draw(picture := args.out / f"{args.split}.png", found, rows)
    print(f"\nPicture: {picture}")
    return int(failed)
