"""`craftzoo.segment`: from recordings to skill boundaries and a page that shows them."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from craftzoo.corpus.inputs import Failure, Inputs, find_sources
from craftzoo.corpus.process_group import joined
from craftzoo.errors import InputError
from craftzoo.inference.backbone_choice import check_backbone, find_backbone
from craftzoo.inference.segmenting.clips import write_clips
from craftzoo.inference.segmenting.cutter import Cutter
from craftzoo.inference.segmenting.output import (
    OUTPUT_NAMES,
    Segmentation,
    give_up,
    write_page,
    write_tables,
)
from craftzoo.inference.segmenting.predictive_cutter import PredictiveCutter
from craftzoo.inference.segmenting.results import RESULTS_FOLDER, Recording
from craftzoo.inference.segmenting.signal_reader import Reader
from craftzoo.inference.segmenting.summary import summarise
from craftzoo.inference.segmenting.sweep import check_sweep, sweep_gaps
from craftzoo.inference.segmenting.tuned_cutter import TunedCutter
from craftzoo.inference.segmenting.user_labels import read_labels
from craftzoo.io.files import owning, remove_partial_files
from craftzoo.io.ownership import refuse_overwriting
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.method import LABELLED_GAP, PAPER_GAP, Method
from craftzoo.segmentation.table import TABLE_NAME

if TYPE_CHECKING:
    from craftzoo.zoo.idm import IDM
    from craftzoo.zoo.policy import Policy

__all__ = ["Failure", "Recording", "Segmentation", "segment"]

FEATURES_FOLDER = "features"


def segment(
    inputs: Inputs,
    *,
    out: str | Path | None = None,
    checkpoint: "str | Path | Policy | None" = None,
    model_file: str | Path | None = None,
    idm: "str | Path | IDM | None" = None,
    idm_model_file: str | Path | None = None,
    resample: bool = True,
    method: str | None = None,
    backbone: str | None = None,
    labels: str | Path | None = None,
    gap: float | None = None,
    mean_length: float | None = None,
    sweep: bool | Sequence[float] = False,
    events: bool = True,
    skip_idle: bool = True,
    gui_discount: float = 0.75,
    truncate_camera: bool = True,
    min_length: int | None = None,
    max_length: int | None = None,
    cursor: str | Path | None = None,
    cache: str | Path | None = None,
    clips: bool = False,
    report: bool = True,
    device: str | None = None,
    precision: str = "float32",
    compile: bool = False,
    winograd: bool = False,
    workers: int | None = None,
    distributed: bool = False,
    progress: Progress = silent,
) -> Segmentation:
    """Find the skill boundaries of recordings. With the same `out`, it resumes.

    Args:
        inputs: Recordings, folders of them, or folders of shards.
        out: The folder for the tables, the report and unfinished work. None writes nothing.
        checkpoint: The predictor: anything that `craftzoo.load` reads, or a loaded policy.
        model_file: OpenAI's `.model` file, if it has another stem than the weights.
        idm: An inverse dynamics model, to infer the actions of videos that have none.
        idm_model_file: Its `.model` file, if that has another stem than its weights.
        resample: Whether to pass over frames of a video that is faster than the IDM's `fps`.
        method: `sbd` (the paper), `sbd-plus` (ours), or another of those in docs/methods.md. The
            default is `sbd` with a checkpoint, an IDM or a gap, and otherwise `sbd-plus`.
        backbone: What gives features when there is no checkpoint: a pretrained model in `timm`,
            `pixels`, or `none`. The default is a ResNet-18.
        labels: For the method `labels`, a segment table or a CSV file of timings.
        gap: The threshold. For `sbd`, how many nats above its running mean a loss must be to cut.
            By default it is twice the standard deviation of the losses. For OpenAI's predictors
            and for `sbd-upstream` it is 18, or 17 if the actions come from an IDM.
        mean_length: Find the gap that gives segments this many frames long. For `fixed`, the
            length, which is 128 by default.
        sweep: Gaps whose lengths the summary and the report also show. True tries a range.
        events: Whether events cut too.
        skip_idle: Whether steps without input are hidden from the predictor.
        gui_discount: What the loss is multiplied by while a menu is open.
        truncate_camera: Whether camera motion is cut to whole degrees before it is binned.
        min_length: Merge shorter segments into those that follow.
        max_length: Split longer segments.
        cursor: A PNG to draw as the mouse cursor in menus, in place of our own arrow.
        cache: The folder for kept features. The default is `out/features`.
        clips: Whether to write each segment as a video, under `out/clips`.
        report: Whether to write `out/report.html`.
        device: Where the predictor runs. The default is a GPU if there is one, and for a loaded
            policy, where it is.
        precision: Of the frame encoder: `float32`, or `float16` on a GPU.
        compile: Whether to spend about half a minute compiling the encoder, on a GPU.
        winograd: Whether an IMPALA encoder on a CPU convolves with less arithmetic. Its features
            differ by rounding, and are kept apart.
        workers: Processes that decode. The default is none (one thread) for a predictor on the
            CPU, and the spare cores for one on a GPU.
        distributed: Whether to share the recordings among the ranks of the running process group.
            All of them must make this call, and see the same `out`.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: A setting or the checkpoint is unusable, or no recording could be segmented.
    """
    if method is None:
        by_loss = checkpoint is not None or idm is not None or gap is not None
        method = "labels" if labels is not None else "sbd" if by_loss else "sbd-plus"
    asked = Method(
        name=method,
        gap=gap,
        mean_length=mean_length,
        events=events,
        skip_idle=skip_idle,
        gui_discount=gui_discount,
        truncate_camera=truncate_camera,
        min_length=min_length,
        max_length=max_length,
    )
    if asked.needs_predictor and checkpoint is None:
        raise InputError(
            f"The method {method} needs a predictor. Give --checkpoint, or use --method sbd-plus, "
            "which needs none."
        )
    if idm is None and (idm_model_file or not resample):
        raise InputError("--idm_model_file and --resample are settings of an IDM. Give --idm too.")
    if idm is not None and not asked.uses("actions"):
        raise InputError(f"The method {method} does not use actions. Leave out --idm.")
    if not (asked.uses("predictor") or asked.uses("features")):
        checkpoint = None
    if winograd and checkpoint is None:
        raise InputError("--winograd speeds up a checkpoint, and none is in use. Leave it out.")
    check_backbone(backbone, asked, checkpoint is not None)
    named, gaps = read_labels(labels, asked), check_sweep(sweep, asked)
    if out is None and (clips or distributed):
        raise InputError("Clips and distributed runs need a folder to write to. Give `out`.")
    sources = [
        replace(source, location=without_secrets(source.location))
        for source in find_sources(inputs, cursor)
    ]
    if out is not None:
        _refuse_overwriting(sources, labels, Path(out).expanduser())

    with ExitStack() as stack:
        team = stack.enter_context(joined(distributed))
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        folder = folder.expanduser()
        features = Path(cache).expanduser() if cache else folder / FEATURES_FOLDER
        predictor = viewer = None
        models: dict[str, dict[str, str]] = {}
        if checkpoint is not None:
            from craftzoo.inference.predictor import Predictor, predicting

            policy = stack.enter_context(predicting(checkpoint, model_file, device))
            predictor = Predictor(policy, features, precision, compile, workers, winograd)
            name = str(checkpoint) if isinstance(checkpoint, str | Path) else "in memory"
            models["checkpoint"] = {"name": name, "weights": predictor.weights}
        elif asked.uses("features"):
            viewer = find_backbone(backbone, team, features, device, precision, compile, workers)
            models |= {"backbone": viewer.identity} if viewer else {}
        cutter: Cutter
        if predictor and asked.needs_predictor:
            is_unset = gap is None and mean_length is None
            if is_unset and (predictor.is_openais or method == "sbd-upstream"):
                is_labelled = idm is not None or _all_labelled(sources)
                asked = replace(asked, gap=LABELLED_GAP if is_labelled else PAPER_GAP)
            cutter = PredictiveCutter(asked, folder, team, progress, predictor)
        else:
            reader = Reader(asked, predictor, viewer, named)
            cutter = TunedCutter(asked, folder, team, progress, reader)

        def claim() -> None:
            stack.enter_context(owning(folder))
            remove_partial_files(folder / RESULTS_FOLDER)
            remove_partial_files(features)

        team.on_first(claim)
        unlabelled: list[Failure] = []
        if idm is not None:
            from craftzoo.inference.labelling import LABELS_FOLDER, labelling, supply_actions

            with labelling(idm, idm_model_file, device, resample) as labeller:
                space = predictor.space if predictor else labeller.space
                sources, unlabelled = supply_actions(
                    sources, labeller, space, folder / LABELS_FOLDER, team, progress
                )
            name, weights = labeller.labelled_by["checkpoint"], labeller.labelled_by["weights"]
            models["idm"] = {"name": name, "weights": weights}
            del labeller  # The 4x IDM takes 2 GB.
        if sources:
            cutter.calibrate(sources)
        recordings, failures = cutter.cut(sources)
        failures += unlabelled
        if clips:
            mine = write_clips(recordings, team.mine(sources), folder / "clips", progress)
            failures += [failure for part in team.gather(mine) for failure in part]
        if not recordings:
            team.on_first(lambda: give_up(folder, failures))
        heads = predictor.space.heads if predictor else {}
        target = mean_length if gap is None and method != "fixed" else None
        summary = summarise(
            recordings, failures, cutter.method, heads, target, cutter.gap, cutter.findings
        )
        summary |= models
        summary["warnings"][:0] = cutter.warnings(sources)
        if sweep:
            summary["sweep"] = sweep_gaps(cutter, sources, gaps)
        if not clips and (folder / "clips").exists():
            summary["warnings"].append(
                f"{folder / 'clips'}: these are from an earlier run, and may show other segments. "
                "Add --clips to bring them up to date."
            )
        result = Segmentation(recordings, failures, without_secrets(summary))
        if out is not None:
            team.on_first(lambda: write_tables(folder, result))
        if out is not None and report:
            team.on_first(lambda: write_page(folder, result, sources))
        return result


def _refuse_overwriting(sources: Sequence[Source], labels: str | Path | None, out: Path) -> None:
    """The labels can have an output's name, and so can a log, as that of `segments.mp4` does."""
    logs = [Path(source.location).with_suffix(".jsonl") for source in sources]
    read = [log for log in logs if log.name in OUTPUT_NAMES]
    if labels is not None:
        read += [Path(labels), Path(labels, TABLE_NAME)]
    refuse_overwriting(read, [out / name for name in OUTPUT_NAMES])


def _all_labelled(sources: Sequence[Source]) -> bool:
    """Whether a model gave the actions of every recording that opens."""
    found = False
    for source in sources:
        with suppress(Exception):  # It fails again when it is cut, and is reported then.
            if not source.open().labelled_by:
                return False
            found = True
    return found
