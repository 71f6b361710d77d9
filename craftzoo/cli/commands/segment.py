"""Find the skill boundaries of recordings.

Writes boundaries.jsonl, segments.jsonl, times.jsonl, summary.json and report.html. Run again, it
resumes, and another gap reuses the cached frame features.
"""

import shlex
from argparse import SUPPRESS, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.cli.console import print_problems
from craftzoo.cli.corpus_jobs import report_failures, run_on_ranks
from craftzoo.cli.detector_flags import add_detector_flags, take_detector
from craftzoo.cli.options import CAMERA, CommandParser, boolean, positive_int
from craftzoo.segmentation.catalogue import DETECTORS

_SWITCH: dict[str, Any] = {"type": boolean, "nargs": "?", "const": True, "metavar": "true|false"}
_COUNT: dict[str, Any] = {"type": positive_int, "metavar": "N"}


def configure(parser: CommandParser) -> None:
    parser.argument_default = SUPPRESS  # The defaults are those of craftzoo.segment.
    parser.before_parsing = add_detector_flags
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="recordings, datasets, shards, or folders")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add("--checkpoint", metavar="C", help="the predictor: a weights file, .ckpt, Hub folder or id")
    add("--model_class", metavar="CLASS", help="the checkpoint's class, if it is your own")
    add("--model_file", metavar="FILE", help="OpenAI's .model file, if it is named differently")
    add("--camera", **CAMERA)
    add("--clips", **_SWITCH, help="write each segment as a video (default: false)")
    add("--report", **_SWITCH, help="write report.html (default: true)")

    add = parser.add_argument_group("videos without a log").add_argument
    add(
        "--backbone",
        metavar="B",
        help="with no checkpoint, a timm model, pixels or none (default: resnet18.a1_in1k for a "
        "method that needs features, and otherwise none)",
    )
    add("--idm", metavar="C", help="the model that infers their actions")
    add("--idm_model_file", metavar="FILE", help="its .model file, if it is named differently")
    add("--resample", **_SWITCH, help="skip frames to match the IDM's rate (default: true)")

    add = parser.add_argument_group("where to cut").add_argument
    add(
        "--method",
        metavar="M",
        help=f"{', '.join(DETECTORS)}, or your own module.Class, whose settings --help then lists "
        "(default: sbd with --checkpoint or --idm, and otherwise sbd-plus)",
    )
    add("--labels", metavar="FILE", help="for the method labels: a segment table, or a CSV file")
    add(
        "--examples",
        metavar="TABLE",
        help="a segment table or CSV file for a few of the inputs, to learn cuts and names from",
    )
    add("--learnt", metavar="DIR", help="cut as an earlier run with --examples learnt to")
    add(
        "--gap",
        type=float,
        metavar="G",
        help="the threshold (default for sbd-plus: 1; for sbd: 18 nats with OpenAI's "
        "predictors, and otherwise twice the standard deviation of the losses)",
    )
    add(
        "--mean_length",
        type=float,
        metavar="N",
        help="find the gap that gives segments of N frames; for fixed, the length (default: 128)",
    )
    add(
        "--sweep",
        nargs="*",
        type=float,
        metavar="G",
        help="also show the lengths that these gaps give (default: six around the one used)",
    )
    add("--events", **_SWITCH, help="use the log's events; fixed only lists them (default: true)")
    add("--min_length", **_COUNT, help="merge shorter segments into those that follow")
    add("--max_length", **_COUNT, help="split longer segments")

    add = parser.add_argument_group(
        "the predictor's losses (the gap of 18 assumes the defaults)"
    ).add_argument
    add("--skip_idle", **_SWITCH, help="hide steps without input (default: true)")
    add("--gui_discount", type=float, metavar="X", help="scale the loss in menus (default: 0.75)")
    add("--truncate_camera", **_SWITCH, help="cut camera motion to whole degrees (default: true)")
    add("--cursor", metavar="PNG", help="the mouse cursor to draw in menus (default: our own)")

    add = parser.add_argument_group("speed").add_argument
    add("--cache", metavar="DIR", help="where frame features are cached (default: OUT/features)")
    add("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--devices", **_COUNT, default=1, help="GPUs, or CPU processes, on each node (default: 1)")
    add("--num_nodes", **_COUNT, default=1, help="nodes, under torchrun or SLURM (default: 1)")
    add(
        "--precision",
        metavar="P",
        help="float32 (default); faster: float16 on a GPU, bfloat16 on a CPU",
    )
    add("--compile", **_SWITCH, help="compile the encoder, on a GPU (default: false)")
    add("--winograd", **_SWITCH, help="no effect: a CPU always uses it where it is faster")
    add("--workers", type=int, metavar="N", help="decoding processes (default: to suit the device)")


def run(args: Namespace) -> int:
    from craftzoo.inference.segmenting.summary import SUMMARY_NAME
    from craftzoo.pipelines.segment import segment
    from craftzoo.reports.page import REPORT_NAME
    from craftzoo.segmentation.table import BOUNDARIES_NAME

    if "method" in args:
        args.method = take_detector(vars(args))
    if getattr(args, "sweep", None) == []:
        args.sweep = True
    if (result := run_on_ranks(segment, args)) is None:
        return 0
    print_problems("warning", result.summary["warnings"], args.out / SUMMARY_NAME)
    status = report_failures(result.failures, args.out)
    print(_describe(result.summary))
    written = [args.out / name for name in (BOUNDARIES_NAME, REPORT_NAME)]
    print("Wrote", " and ".join(str(path) for path in written if path.exists()))
    print(f"To watch and correct the cuts: craftzoo review {shlex.quote(str(args.out))}")
    return status


def _describe(summary: Mapping[str, Any]) -> str:
    from craftzoo.reports.evidence import evidence_in_words

    method = summary["method"]
    quantiles = ", ".join(f"{name} {value}" for name, value in summary["length_quantiles"].items())
    rows = {
        "method": method["name"] + ("" if method["gap"] is None else f", gap {method['gap']:g}"),
        "recordings": f"{summary['recordings']:,} done, {summary['failed']:,} failed",
        "hours": f"{summary['hours']:.2f} ({summary['frames']:,} frames)",
        "segments": f"{summary['segments']:,}",
        "length": f"mean {summary['mean_length']:.1f}, {quantiles}",
    }
    for name, head in summary["heads"].items():
        rows[f"loss, {name}"] = f"{head['loss']:.2f} nats (chance {head['chance']:.2f})"
    rows |= evidence_in_words(summary)
    for row in summary.get("sweep", ()):
        lengths = f"mean {row['mean']:.1f}, p10 {row['p10']}, median {row['median']}"
        rows[f"at gap {row['gap']:g}"] = f"{lengths}, p90 {row['p90']}"
    if "sweep" in summary:
        rows["to use one"] = f"--method {method['name']} --gap G"
    return "\n".join(f"{name:<15} {value}" for name, value in rows.items())
