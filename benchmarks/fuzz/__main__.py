"""Feed damaged files to every reader, and report any traceback, hang or runaway memory.

python -m benchmarks.fuzz --seed 1 --cases 5000
"""

import argparse
import logging
import math
from pathlib import Path

from benchmarks.fuzz.running import ACCEPTED, REFUSED, fuzz
from benchmarks.fuzz.targets import TARGETS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="with a case's number, it decides the damage")
    add("--cases", type=int, default=1000, help="for each reader; the slow ones get a share")
    add("--only", nargs="+", choices=TARGETS, default=list(TARGETS), help="these readers alone")
    add("--out", type=Path, default=Path("runs/fuzz"), help="gets the input of each finding")
    args = parser.parse_args()
    logging.disable(logging.WARNING)

    findings = 0
    print("| Reader | Cases | Accepted | Refused | Faults |\n|---|---|---|---|---|", flush=True)
    for name in args.only:
        setup, share = TARGETS[name]
        result = fuzz(setup, args.seed, cases := math.ceil(args.cases * share))
        accepted, refused = result.outcomes[ACCEPTED], result.outcomes[REFUSED]
        counts = (cases, accepted, refused, cases - accepted - refused)
        print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)
        for fault, found in result.findings.items():
            folder = args.out / f"{name}-{args.seed}-{found.case}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / Path(found.file).name).write_bytes(found.data)
            (folder / "fault.txt").write_text(f"{fault}\n{found.detail}", errors="replace")
            print(f"    {result.outcomes[fault]} x {fault}: {folder}", flush=True)
            findings += 1
    return int(findings > 0)


if __name__ == "__main__":
    raise SystemExit(main())
