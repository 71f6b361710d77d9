"""`craftzoo.segment`: from recordings to skill boundaries and a page that shows them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from craftzoo.corpus.inputs import Failure, Inputs, as_stored, find_sources, input_paths
from craftzoo.corpus.loop import CorpusJob, failures_if_none_opens
from craftzoo.corpus.process_group import joined
from craftzoo.errors import InputError
from craftzoo.inference.segmenting import teaching
from craftzoo.inference.segmenting.clips import ClipWriter
from craftzoo.inference.segmenting.cutter import Cutter
from craftzoo.inference.segmenting.models import Models
from craftzoo.inference.segmenting.output import Segmentation, give_up, protect_inputs, write_tables
from craftzoo.inference.segmenting.results import RESULTS_FOLDER, Recording
from craftzoo.inference.segmenting.signal_reader import SignalReader
from craftzoo.inference.segmenting.summary import check_sweep, summarise, sweep_gaps
from craftzoo.inference.segmenting.user_labels import UserLabels
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent
from craftzoo.segmentation.catalogue import WITH_LABELS, WITH_PREDICTOR, WITHOUT_PREDICTOR
from craftzoo.segmentation.corrections import warn_if_recut
from craftzoo.segmentation.detector import Detector
from craftzoo.segmentation.methods import make_detector, name_of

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
    model_class: "type[Policy] | str | None" = None,
    model_file: str | Path | None = None,
    idm: "str | Path | IDM | None" = None,
    idm_model_file: str | Path | None = None,
    resample: bool = True,
    method: str | Detector | None = None,
    backbone: str | None = None,
    labels: str | Path | None = None,
    examples: str | Path | None = None,
    learnt: str | Path | None = None,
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
    camera: str | None = None,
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
        inputs: Recordings, datasets, folders of them, folders of shards, or `Episode`s.
        out: The folder for the tables, the report and unfinished work. None writes nothing.
        checkpoint: The predictor: anything that `craftzoo.load` reads, or a loaded policy.
        model_class: The checkpoint's class, if it is your own, such as `"mine.Reflex"`.
        model_file: OpenAI's `.model` file, if it is named differently from the weights.
        idm: An inverse dynamics model, to infer the actions of videos that have none.
        idm_model_file: Its `.model` file, if it is named differently from the weights.
        resample: Whether to skip frames of a video that is faster than the IDM's `fps`.
        method: A name from `craftzoo list`, a class path such as `"mine.Pauses"`, or a `Detector`.
            The default is `sbd` with a checkpoint or an IDM, and otherwise `sbd-plus`.
        backbone: What gives features when there is no checkpoint: a pretrained model in `timm`,
            `pixels`, or `none`. A method that needs features has a ResNet-18 by default.
        labels: A segment table or a CSV file of timings, for a method that reads labels.
        examples: A segment table or a CSV file of timings for a few of the inputs. The method
            learns from them to cut and name the rest, and saves that as `out/learnt.safetensors`.
        learnt: Such a file or its folder, to cut new recordings in the same way.
        gap: The threshold. For `sbd`, how many nats above its running mean a loss must be to cut.
            By default it is twice the standard deviation of the losses. For OpenAI's predictors
            and for `sbd-upstream` it is 18, or 17 if the actions come from an IDM.
        mean_length: Find the gap that gives segments this many frames long. For `fixed`, the
            length, which is 128 by default.
        sweep: Other gaps to report the segment lengths for. True tries six around the one used.
        events: Whether events cut too.
        skip_idle: Whether steps without input are hidden from the predictor.
        gui_discount: What the loss is multiplied by while a menu is open.
        truncate_camera: Whether camera motion is cut to whole degrees before it is binned.
        min_length: Merge shorter segments into those that follow.
        max_length: Split longer segments.
        cursor: A PNG to draw as the mouse cursor in menus, in place of our own arrow.
        camera: Which video to read, in a dataset that has several for each episode.
        cache: The folder for cached features. The default is `out/features`.
        clips: Whether to write each segment as a video, under `out/clips`.
        report: Whether to write `out/report.html`.
        device: Where the predictor runs. The default is a GPU if there is one, and for a loaded
            policy, where it is.
        precision: The frame encoder's precision: `float32`, `float16` on a GPU, or `bfloat16`
            on a CPU that has it. The last two are faster, and can move a cut.
        compile: Whether to spend about half a minute compiling the encoder, on a GPU.
        winograd: It changes nothing. A wide IMPALA encoder on a CPU always uses Winograd's
            faster convolution.
        workers: Processes that decode. The default is none (one thread) for a predictor on the
            CPU, and the spare cores for one on a GPU.
        distributed: Whether to share the recordings among the ranks of the running process group.
            All of them must make this call, and see the same `out`.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: A setting or the checkpoint is unusable, or no recording could be segmented.
    """
    if learnt is not None:
        if examples or labels or method not in (None, WITHOUT_PREDICTOR):
            raise InputError(
                "`learnt` is a whole method. Leave out `method`, `examples` and `labels`."
            )
        method, learnt_with = teaching.load_learnt(learnt)
    if examples is not None and labels is not None:
        raise InputError("Give either `labels`, to cut by them, or `examples`, to learn from them.")
    if method is None:
        by_loss = examples is None and (checkpoint is not None or idm is not None)
        method = WITH_LABELS if labels else WITH_PREDICTOR if by_loss else WITHOUT_PREDICTOR
    detector = make_detector(
        method,
        gap=gap,
        mean_length=mean_length,
        events=events,
        skip_idle=skip_idle,
        gui_discount=gui_discount,
        truncate_camera=truncate_camera,
        min_length=min_length,
        max_length=max_length,
    )
    models = Models(
        checkpoint, model_class, model_file, backbone, device, precision, compile, workers
    )
    models.check(detector)
    gaps, name = check_sweep(sweep, detector), name_of(detector)
    if idm is None and (idm_model_file or not resample):
        raise InputError("`idm_model_file` and `resample` are settings of an IDM. Give `idm` too.")
    if idm is not None and not (detector.reads("actions") or detector.reads("predictor")):
        raise InputError(f"The method {name} does not use actions. Leave out `idm`.")
    if labels is None and "labels" in detector.needs:
        raise InputError(f"The method {name} needs labels. Give `labels`.")
    if labels is not None and "labels" not in detector.needs:
        other = "Give them as `examples`" if detector.reads("labels") else "Leave out `labels`"
        raise InputError(f"The method {name} does not use labels as its answer. {other}.")
    if examples is not None and "labels" not in detector.uses:
        raise InputError(f"The method {name} cannot learn from `examples`. Leave out `method`.")
    if out is None and (clips or distributed):
        raise InputError("Clips and distributed runs need a folder to write to. Give `out`.")
    found = find_sources(inputs, cursor, camera)
    sources = [replace(source, location=without_secrets(source.location)) for source in found]
    table = labels if examples is None else examples
    names = (source.name for source in sources)
    marked = None if table is None else UserLabels(table, names, as_examples=labels is None)
    if marked and examples is not None and not any(source.name in marked for source in sources):
        raise InputError(
            f"{examples}: none of the recordings that it marks is among the inputs, which have "
            f"names such as {sources[0].name}. Add the marked recordings to the inputs."
        )

    with ExitStack() as stack:
        group = stack.enter_context(joined(distributed))
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        protect_inputs(sources, table, folder := folder.expanduser())
        if models.loads_network(detector) and (unusable := failures_if_none_opens(sources)):
            with CorpusJob(folder, group, progress):
                group.on_first(lambda: give_up(folder, unusable))
        cache = Path(cache).expanduser() if cache else folder / FEATURES_FOLDER
        reader = stack.enter_context(models.serving(SignalReader(detector, marked), cache, group))
        if learnt is not None:
            teaching.check_same_models(learnt, learnt_with, reader.models)
        job = CorpusJob(folder, group, progress, tidy=[folder / RESULTS_FOLDER, cache])
        stack.enter_context(job)
        unlabelled: list[Failure] = []
        if idm is not None:
            from craftzoo.inference.labelling import labelling, supply_actions

            with labelling(idm, idm_model_file, device, resample) as labeller:
                space = reader.predictor.space if reader.predictor else labeller.space
                sources, unlabelled = supply_actions(sources, labeller, space, job)
            name, weights = labeller.labelled_by["checkpoint"], labeller.labelled_by["weights"]
            reader.models["idm"] = {"name": name, "weights": weights}
            del labeller  # The 4x IDM takes 2 GB.

        cutter = Cutter(reader, sources, job, inferred=idm is not None)
        outcome = job.run(cutter, sources)
        recordings, failures = list(outcome.results.values()), outcome.failures + unlabelled
        if not recordings:
            group.on_first(lambda: give_up(folder, failures))
        if clips:
            done = [source for source in sources if source.name in outcome.results]
            failures += job.run(ClipWriter(outcome.results, folder / "clips"), done).failures
        summary = summarise(recordings, len(failures), reader, cutter)
        read = {"camera": camera, "cursor": cursor and as_stored(cursor)}
        summary["inputs"] = {"paths": list(map(as_stored, input_paths(inputs))), **read}
        if examples is not None:
            summary["mark_next"], fitted = teaching.worth_marking(recordings), cutter.fitted()
            group.on_first(lambda: teaching.save_learnt(folder, fitted, reader.models))
        elif learnt is None:  # An earlier run's would not give these cuts.
            group.on_first(lambda: teaching.set_aside_learnt(folder))
        if sweep:
            summary["sweep"] = sweep_gaps(cutter, gaps)
        if not clips and (folder / "clips").exists():
            summary["warnings"].append(
                f"{folder / 'clips'}: these are from an earlier run, and may show other segments. "
                "Add `clips` to bring them up to date."
            )
        result = Segmentation(recordings, failures, without_secrets(summary))
        if out is not None:
            group.on_first(lambda: write_tables(folder, result))
            group.on_first(lambda: warn_if_recut(folder))
        if out is not None and report:
            from craftzoo.reports.previews import write_page

            group.on_first(lambda: write_page(folder, result, sources))
        return result
