"""Group segments into a library of skills, search it, rename in it, and export from it."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.corpus_jobs import report_failures
from craftzoo.cli.options import CAMERA, positive_int, settings

_COUNT: dict[str, Any] = {"type": positive_int, "metavar": "N"}
_FOLDER: dict[str, Any] = {"type": Path, "metavar": "DIR"}
_SEQUENCES_PRINTED = 5


def configure(parser: ArgumentParser) -> None:
    jobs = parser.add_subparsers(dest="job", required=True, metavar="JOB")
    build, like, export, rename = (
        jobs.add_parser(
            name, help=text, description=text, allow_abbrev=False, argument_default=SUPPRESS
        ).add_argument
        for name, text in {
            "build": "Embed, cluster and name segments, and write a gallery of them.",
            "like": "Find the segments that look like a clip, or fit a text.",
            "export": "Write skills as prompts for play and matrix, and as a table for fit.",
            "rename": "Rename a skill, or merge it into another.",
        }.items()
    )
    build("inputs", nargs="+", metavar="INPUT", help="the recordings or shards that were segmented")
    build("--table", required=True, help="their segment table, or the folder of `segment`")
    build("--out", required=True, **_FOLDER, help="the library's folder")
    build(
        "--checkpoint",
        metavar="C",
        help="a VPT, GROOT, STEVE-1 or MineCLIP to embed the frames (default: a ResNet-18)",
    )
    build("--camera", **CAMERA)
    build("--backbone", metavar="NAME", help="with no checkpoint, a timm model or pixels")
    build(
        "--clusters",
        **_COUNT,
        help="how many skills (default: the best silhouette score, up to 48)",
    )
    build(
        "--by",
        nargs="+",
        choices=("frames", "state", "actions", "events"),
        help="what to group by (default: all that the recordings have)",
    )
    build("--shown", **_COUNT, help="how many clips the gallery shows (default: 300)")
    build("--seed", type=int, metavar="S", help="the seed of the clustering (default: 0)")

    for add in (like, export):
        add("library", metavar="LIBRARY", help="the folder of `craftzoo skills build`")
        add("--recordings", nargs="+", metavar="INPUT", help="its recordings, if they have moved")
    text = "a video or recording, or the name of one in the library"
    like("clip", nargs="?", metavar="CLIP", help=text)
    like("--text", metavar="WORDS", help="search by words, with a MineCLIP's or STEVE-1's library")
    like(
        "--frames",
        nargs=2,
        type=int,
        metavar=("FIRST", "LAST"),
        help="search for only this part of it",
    )
    like("--count", **_COUNT, help="how many segments to find (default: 12)")
    like("--out", **_FOLDER, help="write them here, as a table and a gallery")
    like("--checkpoint", metavar="C", help="the library's model, if it has moved")
    for add in (build, like):
        add("--model_class", metavar="CLASS", help="the checkpoint's class, if it is your own")
        add("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    export("--out", required=True, **_FOLDER, help="the folder for the videos and the table")
    export("--skills", nargs="+", metavar="NAME", help="which to export (default: all)")
    export("--prompts", type=int, metavar="N", help="videos of each skill (default: 8)")
    rename("folder", metavar="FOLDER", help="a library, or a folder that `segment` wrote")
    rename("old", metavar="OLD", help="the skill's name")
    rename("new", metavar="NEW", help="its new name. If a skill has that name, the two are merged")


def run(args: Namespace) -> int:
    from craftzoo.skills.stored import open_library

    options = settings(args)
    if "library" in options:
        options["library"] = open_library(args.library, options.pop("recordings", None))
    return {"build": _build, "like": _like, "export": _export, "rename": _rename}[args.job](options)


def _build(options: dict[str, Any]) -> int:
    from craftzoo.pipelines.skills import build_library
    from craftzoo.reports.page import REPORT_NAME

    with progress_bars() as progress:
        built = build_library(**options, progress=progress)
    out = options["out"]
    print_problems("warning", built.warnings, out / REPORT_NAME)
    status = report_failures(built.failures, out)
    print("segments  frames  skill")
    for skill in built.library.skills:
        print(f"{skill.segments:8,}  {skill.mean_length:6.1f}  {skill.name}")
    for run in built.sequences[:_SEQUENCES_PRINTED]:
        print(
            f"{run.times:,} times, {run.lift:.1f}x as often as by chance: {' > '.join(run.skills)}"
        )
    print(f"Gallery: {out / REPORT_NAME}")
    return status


def _like(options: dict[str, Any]) -> int:
    from craftzoo.reports.page import REPORT_NAME
    from craftzoo.skills.search import find_similar

    with progress_bars() as progress:
        matches = find_similar(**options, progress=progress)
    for file, segment, similarity in matches:
        print(f"{similarity:6.3f}  {file}  {segment.first}-{segment.last}  {segment.label}")
    if "out" in options:
        print(f"Gallery: {options['out'] / REPORT_NAME}")
    return 0


def _rename(options: dict[str, Any]) -> int:
    from craftzoo.skills.naming import rename_skill

    print(f"{rename_skill(**options):,} segments are now named {options['new']}.")
    return 0


def _export(options: dict[str, Any]) -> int:
    from craftzoo.skills.exports import export_skills

    with progress_bars() as progress:
        skills = export_skills(**options, progress=progress)
    for skill in skills:
        print(f"{skill['name']}: {skill['segments']:,} segments, {len(skill['videos'])} prompts")
    print(
        f"Give {options['out']} as --prompt to play, --prompts to matrix, or --data.table to fit."
    )
    return 0
